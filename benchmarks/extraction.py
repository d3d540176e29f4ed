"""The whole `featbank extract` on SD video, against a loop of OpenCV and the plain I3D.

The command's time includes its start. The loop's does not, and is taken on the first minute or
less, before the command and after it. A GPU gets sixty times the video.
"""

import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.processes import Growth, command_cost
from benchmarks.timing import Ratio
from benchmarks.videos import FPS, write_h264
from featbank.backbones.i3d.network import I3D
from featbank.devices import find_device

COMMAND = "featbank extract --backbone i3d --weights random --views 1"
SAMPLE_FPS, FRAMES, SIZE = 5, 8, 224


def measure(folder: Path) -> Iterator[Ratio | Growth]:
    device = find_device(None)
    lengths, count = ((1, 10), 40) if device.type == "cpu" else ((60, 600), 300)
    costs = []
    for minutes in lengths:
        write_h264(video := folder / f"{minutes}/videos/v.mp4", 60 * minutes)
        before = loop_rate(video, count, device)
        costs.append(command_cost(COMMAND, folder / str(minutes)))
        theirs = (before + loop_rate(video, count, device)) / 2
        ours = 60 * minutes * SAMPLE_FPS / costs[-1].command_s
        yield Ratio(f"`extract`, {minutes} min", "rows/s", ours, "OpenCV and plain", theirs)
    yield Growth(f"`extract`, {lengths[0]} min", *costs)


@torch.inference_mode()
def loop_rate(video: Path, count: int, device: torch.device) -> float:
    network, capture = I3D().eval().to(device), cv2.VideoCapture(str(video))
    network(torch.zeros(1, 3, FRAMES, SIZE, SIZE, device=device)).cpu()
    frames: deque[np.ndarray] = deque(maxlen=FRAMES)
    started, step = time.perf_counter(), FPS // SAMPLE_FPS
    for number in range(count * step):
        _, frame = capture.read()
        if number % step == 0:
            frame = cv2.cvtColor(cv2.resize(frame, (SIZE, SIZE)), cv2.COLOR_BGR2RGB)
            frames.extend([frame] * (1 if frames else FRAMES))
            volume = torch.from_numpy(np.stack(frames)).to(device).permute(3, 0, 1, 2)
            network(volume[None].contiguous() / 127.5 - 1).mean((2, 3, 4)).cpu()
    return count / (time.perf_counter() - started)
