"""How fast is I3D extraction? Every side of a ratio is timed in this one run.

    python benchmarks/extraction.py [--weights FILE] [--video FILE] [--seconds 120]

plain: float32, one volume at a time.
stock: batched and channels last, in float16 on a GPU.
"""

import argparse
import copy
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from videos import write_h264

import featbank
from featbank.backbones.base import volumes
from featbank.backbones.loading import load_backbone
from featbank.devices import find_device, full_precision
from featbank.extraction.embedder import Embedder
from featbank.extraction.settings import resolve
from featbank.study.folder import Study

FEATBANK = [sys.executable, "-c", "from cli.main import featbank; featbank()"]


def rates(work: dict[str, Callable[[], torch.Tensor]], rounds: int) -> dict[str, float]:
    """Median volumes a second. The sides take turns, so that a busy moment slows them alike."""
    found: dict[str, list[float]] = {name: [] for name in work}
    for _, (name, function) in itertools.product(range(rounds + 1), work.items()):
        started = time.perf_counter()
        count = len(function().cpu())
        found[name].append(count / (time.perf_counter() - started))
    return {name: statistics.median(values[1:]) for name, values in found.items()}


@torch.inference_mode()
def time_model(weights: str, video: Path) -> float:
    device = find_device(None)
    dtype = torch.float16 if device.type == "cuda" else torch.float32
    source = resolve(Study(), "i3d", weights=weights, views=1)
    network, geometry = (
        load_backbone(source.spec, source.weights[0]).to(device),
        source.spec.geometry,
    )
    batch = Embedder.load(source.spec, source.weights[0], None).batch
    frames = itertools.islice(itertools.cycle(featbank.sample_frames(video)), batch + 7)
    samples = torch.from_numpy(np.stack(list(frames))).to(device) / 127.5 - 1
    layout = torch.channels_last_3d
    stock = copy.deepcopy(network).to(dtype=dtype, memory_format=layout)
    plain, fast = network.plain(geometry), network.fast(geometry, device, dtype)

    def pooled(maps: torch.Tensor) -> torch.Tensor:
        return maps.mean((2, 3, 4), dtype=torch.float32)

    def run_stock() -> torch.Tensor:
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            return pooled(
                stock(volumes(samples.to(dtype), geometry).contiguous(memory_format=layout))
            )

    work = {
        "plain": lambda: torch.cat([pooled(plain(samples[k : k + 8])) for k in range(4)]),
        "stock": run_stock,
        "featbank": lambda: pooled(fast(samples)),
    }
    measured = rates(work, rounds=15 if device.type == "cuda" else 5)
    print(f"I3D, 8×224×224, {device}, batch {batch}, torch {torch.__version__}")
    for name, rate in measured.items():
        print(
            f"  {name:9}{rate:9.1f} volumes/s   featbank is {measured['featbank'] / rate:.2f}× this"
        )
    with full_precision():
        expected = work["plain"]()
    error = (work["featbank"]()[:4] - expected).norm() / expected.norm()
    print(f"  relative error against plain float32: {error:.1e}")
    return measured["featbank"]


def time_command(*arguments: object) -> float:
    started = time.perf_counter()
    subprocess.run([*FEATBANK, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", default="random")
    parser.add_argument("--video", type=Path, help="frames for the error; made up if not given")
    parser.add_argument("--seconds", type=int, default=120, help="of each made-up video")
    parser.add_argument("--videos", type=int, default=2, help="0 times the model alone")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as study:
        paths = [Path(study, f"videos/{number}.mp4") for number in range(max(options.videos, 1))]
        write_h264(paths[0], options.seconds)
        for path in paths[1:]:
            path.hardlink_to(paths[0])
        bare = time_model(options.weights, options.video or paths[0])
        if options.videos:
            command = ("extract", "--study", study, "--weights", options.weights, "--views", "1")
            rate = 5 * options.seconds * options.videos / time_command(*command)
            print(f"featbank extract, {options.videos} × {options.seconds} s of SD H.264, all told")
            print(f"  {rate:.1f} volumes/s: {rate / bare:.0%} of the bare model")
            print(f"  again, with nothing to do: {time_command(*command):.2f} s")
            print(f"  --help: {time_command('--help'):.2f} s")


if __name__ == "__main__":
    main()
