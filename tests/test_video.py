import json
import math
import shutil
from fractions import Fraction

import numpy as np
import pytest

import featbank
from featbank import FeatbankError
from featbank.video.probe import probe
from tests.data.videos.barcode import read_index, read_patch
from tests.helpers import VIDEOS, write_video

MANIFEST = json.loads((VIDEOS / "manifest.json").read_text(encoding="utf-8"))
GOOD = {name: want for name, want in MANIFEST["files"].items() if "frames" in want}
BAD = {name: want["refuse"] for name, want in MANIFEST["files"].items() if "refuse" in want}


@pytest.mark.parametrize("name", GOOD)
def test_awkward_videos_give_the_right_frames(name):
    frames = list(featbank.sample_frames(VIDEOS / name))
    assert [read_index(frame) for frame in frames] == GOOD[name]["frames"]
    errors = [np.subtract(read_patch(frame), GOOD[name]["patch_rgb"]) for frame in frames]
    assert np.abs(errors).max() <= MANIFEST["patch_tolerance"]
    assert math.ceil(probe(VIDEOS / name).duration_s * 5) == len(frames)


@pytest.mark.parametrize("name", BAD)
@pytest.mark.parametrize("read", [probe, lambda path: list(featbank.sample_frames(path))])
def test_bad_videos_are_refused_with_their_cause(name, read, tmp_path):
    path = shutil.copy(VIDEOS / name, tmp_path / f"clip{(VIDEOS / name).suffix}")
    with pytest.raises(FeatbankError, match=f"clip.*{BAD[name]}"):
        read(path)


@pytest.mark.parametrize("seed", range(10))
def test_any_rate_follows_the_sampling_rule(seed, tmp_path):
    random = np.random.default_rng(seed)
    source, count = int(random.choice([2, 10, 25, 50])), int(random.integers(1, 60))
    fps = Fraction(int(random.integers(1, 90)), int(random.integers(1, 4)))
    frames = [np.full((16, 16, 3), 4 * index, np.uint8) for index in range(count)]
    write_video(tmp_path / "v.mkv", frames, source)
    times = [k / fps for k in range(5000) if k / fps < Fraction(count, source)]
    expected = [min(int((time + Fraction(1, 1000)) * source), count - 1) for time in times]
    sampled = featbank.sample_frames(tmp_path / "v.mkv", fps, size=16)
    assert [round(frame.mean() / 4) for frame in sampled] == expected


def test_native_rate_gives_every_frame_at_the_size_asked_for():
    frames = list(featbank.sample_frames(VIDEOS / "phone_rotate_90.mp4", "native", "128x171"))
    assert [read_index(frame) for frame in frames] == list(range(100))
    assert (frames[0].shape, frames[0].dtype) == ((128, 171, 3), np.uint8)


@pytest.mark.parametrize("options", [{"fps": 0}, {"fps": "fast"}, {"size": 0}, {"size": "2x"}])
def test_bad_rates_and_sizes_are_refused(options):
    with pytest.raises(FeatbankError, match=r"is not a (frame rate|size)"):
        next(featbank.sample_frames(VIDEOS / "short.mp4", **options))
