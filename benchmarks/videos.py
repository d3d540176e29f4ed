"""Made-up videos to time."""

import tempfile
from pathlib import Path

import av
import numpy as np

LOOP_S, FPS = 10, 25
OPTIONS = {"libx264": {"preset": "veryfast"}, "mpeg2video": {"bf": "2", "g": "12"}}


def write_h264(path: Path, seconds: int, width: int = 720, height: int = 576) -> None:
    """A drifting texture at 2 Mbit/s, with B-frames. Ten seconds are encoded, then repeated."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        write_loop(loop := Path(folder, "loop.mp4"), width, height)
        repeat(loop, path, seconds)


def write_loop(path: Path, width: int, height: int, fps: int = FPS, codec: str = "libx264") -> None:
    coarse = np.random.default_rng(0).integers(0, 256, (height // 12, width // 12, 3), np.uint8)
    texture = av.VideoFrame.from_ndarray(coarse).to_ndarray(width=width, height=height)
    with av.open(str(path), "w") as out:
        stream = out.add_stream(codec, fps, dict(OPTIONS[codec]))
        stream.width, stream.height, stream.bit_rate = width, height, 2_000_000
        for index in range(LOOP_S * fps):
            picture = np.roll(texture, (index, 2 * index), axis=(0, 1))
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        out.mux(stream.encode())


def repeat(loop: Path, path: Path, seconds: int) -> None:
    with av.open(str(path), "w") as out:
        with av.open(str(loop)) as source:
            stream = out.add_stream_from_template(source.streams.video[0])
        for start_s in range(0, seconds, LOOP_S):
            with av.open(str(loop)) as source:
                for packet in (p for p in source.demux(video=0) if p.size):
                    shift = int(start_s / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    out.mux(packet)
