"""Small studies whose right answers are known."""

import json
from pathlib import Path

import av
import numpy as np
from click.testing import CliRunner

from cli import main
from featbank.backbones.loading import load_backbone
from featbank.extraction.settings import resolve
from featbank.study.folder import Study

DATA = Path(__file__).parent / "data"
VIDEOS = DATA / "videos"
COLOURS = {"red": (200, 40, 40), "green": (40, 200, 40), "blue": (40, 40, 200)}
SIZES = {"dinov2": 42, "inception": 75}  # for backbones that do not take 32
TINY = {"weights": "random", "size": 32, "device": "cpu"}
TINY_FLAGS = ("--weights", "random", "--size", 32, "--device", "cpu")


def load(backbone, weights="random", **geometry):
    source = resolve(Study(DATA), backbone, weights=weights, **geometry)
    return load_backbone(source.spec, source.weights[0])


def write_video(path, frames, fps=5):
    """Lossless, so that equal frames decode equally whatever follows them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", rate=fps)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = "bgr0"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


def noise(seed, count, size=32):
    return np.random.default_rng(seed).integers(0, 256, (count, size, size, 3), dtype=np.uint8)


def colour_frames(seed, order, seconds=4):
    base = np.repeat([COLOURS[name] for name in order], 5 * seconds, axis=0)[:, None, None]
    return (base + noise(seed, len(base)) // 8).astype(np.uint8)


def add_trial(root, name, seed, seconds=4):
    """A video that shows each colour in turn, labelled with the colours' names."""
    order = list(np.random.default_rng(seed).permutation(list(COLOURS)))
    write_video(root / "videos" / f"{name}.mkv", colour_frames(seed, order, seconds))
    rows = [f"{n * seconds},{(n + 1) * seconds},{label}\n" for n, label in enumerate(order)]
    write(root / "labels" / f"{name}.csv", "start,end,label\n" + "".join(rows))


def make_study(root, subjects="ABC", trials=2, seconds=4):
    rows = ["video,subject,trial"]
    for subject in subjects:
        for trial in range(1, trials + 1):
            add_trial(root, f"{subject}{trial}", 100 * ord(subject) + trial, seconds)
            rows.append(f"{subject}{trial},{subject},{trial}")
    write(root / "trials.csv", "\n".join(rows) + "\n")
    return root


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    write(path, text.replace(old, new))


def run(program, *arguments, fails=False):
    """Run `featbank` or `heads`. An exception that would show a traceback fails the test."""
    arguments = list(map(str, arguments))
    result = CliRunner().invoke(getattr(main, program), arguments, catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result


def run_json(program, *arguments):
    return json.loads(run(program, *arguments, "--json").stdout)
