"""Is tuning bound by the network? A step through `featbank.tune`, against the bare step.

The bare step is the same network, loss and optimiser on volumes that lie ready on the device:
no reading, copying, augmenting or normalising. It runs right after the real ones.
"""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import torch
from videos import write_h264

import featbank
from featbank.backbones.base import channels_last
from featbank.tuning.learner import Learner

WARM_UP = 3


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbone", default="i3d")
    parser.add_argument("--size", default="224")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--steps", type=int, default=60)
    options = parser.parse_args()
    step, times = Learner.step, []

    def timed(learner: Learner, batch: tuple[torch.Tensor, torch.Tensor], *rest: object) -> object:
        is_edge = len(times) in (WARM_UP, WARM_UP + options.steps)
        times.append(now(learner.network.device) if is_edge else None)
        if len(times) <= WARM_UP + options.steps:
            return step(learner, batch, *rest)
        count = options.steps * options.batch
        real = count / (times[-1] - times[WARM_UP])
        bare = count / bare_seconds(learner, batch[0], options.steps)
        print(
            f"{options.backbone} at {options.size}, batch {options.batch}, {learner.network.device}"
        )
        print(f"  bare {bare:.1f}, featbank tune {real:.1f} samples/s: {real / bare:.0%}")
        raise Measured

    with tempfile.TemporaryDirectory() as study, patch.object(Learner, "step", timed):
        write_h264(Path(study, "videos/v.mp4"), 120, width=320, height=240)
        Path(study, "labels").mkdir()
        Path(study, "labels/v.csv").write_text("start,end,label\n0,60,a\n60,120,b\n")
        with contextlib.suppress(Measured):
            featbank.tune(
                options.backbone,
                study=study,
                weights="random",
                split="none",
                size=options.size,
                batch=options.batch,
            )


if __name__ == "__main__":
    main()
