"""Is tuning bound by the network? A step through `featbank.tune`, against the bare step.

The bare step is the same network, loss and optimiser on volumes that lie ready on the device:
no reading, copying, augmenting or normalising. It runs right after the real ones.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

import featbank
from benchmarks.timing import Ratio
from benchmarks.videos import write_h264
from featbank.backbones.fast.layers import channels_last
from featbank.devices import find_device
from featbank.tuning.learner import Learner

WARM_UP = 2
ON_A_CPU = [("i3d", 112, 8, 5), ("resnet18", 160, 32, 5)]  # backbone, size, batch, steps
ON_A_GPU = [("i3d", 224, 32, 60), ("resnet18", 224, 32, 60)]


class Measured(Exception):
    pass


def now(device: torch.device) -> float:
    torch.zeros(1, device=device).item()  # waits for the device
    return time.perf_counter()


def bare_seconds(learner: Learner, frames: torch.Tensor, steps: int) -> float:
    network, device = learner.network, learner.network.device
    volumes = channels_last(torch.randn(frames.shape, device=device).movedim(-1, 1))
    targets = torch.zeros(len(frames), dtype=torch.long, device=device)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-5, fused=True)
    for step in range(WARM_UP + steps):
        if step == WARM_UP:
            started = now(device)
        with torch.autocast(device.type, network.low_precision, bool(network.low_precision)):
            logits = network.readout(network.backbone(volumes))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits, targets).backward()
        optimiser.step()
    return now(device) - started


def measure(folder: Path) -> Iterator[Ratio]:
    write_h264(folder / "videos/v.mp4", 120, width=320, height=240)
    (folder / "labels").mkdir()
    (folder / "labels/v.csv").write_text("start,end,label\n0,60,a\n60,120,b\n")
    is_cpu = find_device(None).type == "cpu"
    for backbone, size, batch, steps in ON_A_CPU if is_cpu else ON_A_GPU:
        real, bare = _rates(folder, steps, backbone=backbone, size=size, batch=batch)
        yield Ratio(f"`tune`, `{backbone}` at {size}", "samples/s", real, "the bare step", bare)


def _rates(study: Path, steps: int, **options: Any) -> tuple[float, float]:
    step, times = Learner.step, []

    def timed(learner: Learner, batch: tuple[torch.Tensor, torch.Tensor], *rest: object) -> object:
        is_edge = len(times) in (WARM_UP, WARM_UP + steps)
        times.append(now(learner.network.device) if is_edge else None)
        if len(times) <= WARM_UP + steps:
            return step(learner, batch, *rest)
        count = steps * options["batch"]
        real_s, bare_s = times[-1] - times[WARM_UP], bare_seconds(learner, batch[0], steps)
        raise Measured(count / real_s, count / bare_s)

    try:
        with patch.object(Learner, "step", timed):
            featbank.tune(study=study, weights="random", split="none", **options)
    except Measured as found:
        return found.args
    raise RuntimeError("The recipe has too few steps to time.")
