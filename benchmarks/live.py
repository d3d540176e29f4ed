"""How long from a frame to its prediction?

python -m benchmarks.live RUN [--study DIR] [--device cuda] [--fold 0] [--samples 500]

RUN is a run or a model file. Decoded frames come one for each sample, at the model's own pace.
The time covers scaling, the backbones, and every fold's heads.
"""

import argparse
import time

import av
import numpy as np
import torch

import heads
from featbank.geometry import parse_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--study", default=".")
    parser.add_argument("--device")
    parser.add_argument("--fold", type=int)
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--size", default="480x640", help="of the source's frames")
    parser.add_argument("--no-wait", action="store_true", help="no pause between frames")
    asked = parser.parse_args()
    model = heads.open_recogniser(
        asked.run, study=asked.study, device=asked.device, fold=asked.fold
    )
    stream = model.stream(fps=30)
    stream.rehearse()
    shape = (8, *parse_size(asked.size), 3)
    noise = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    frames = [av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format="yuv420p") for rgb in noise]
    took_ms, origin = [], time.perf_counter()
    for sample in range(asked.samples):
        time_s = float(sample / stream.sample_fps)
        if not asked.no_wait:
            time.sleep(max(origin + time_s - time.perf_counter(), 0))
        started = time.perf_counter()
        stream.push(frames[sample % len(frames)], time_s)
        took_ms.append(1000 * (time.perf_counter() - started))
    p50, p99 = np.percentile(took_ms, [50, 99])
    print(
        f"{model.name}, {torch.get_num_threads()} threads, {len(took_ms)} samples of {asked.size}: "
        f"p50 {p50:.1f} ms, p99 {p99:.1f} ms, max {max(took_ms):.1f} ms. "
        f"A sample comes every {float(1000 / stream.sample_fps):.0f} ms; "
        f"the look-ahead adds {stream.lookahead_s:g} s."
    )


if __name__ == "__main__":
    main()
