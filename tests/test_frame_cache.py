"""What extraction leaves in the frame cache, and what it takes from it."""

import errno
import os
import shutil
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

import featbank
from featbank.bank.writer import VideoWriter
from featbank.geometry import Geometry
from featbank.study.folder import Study
from featbank.video import frame_file, sampling
from tests.helpers import noise, write, write_video
from tests.small import NAME

VIDEO_BYTES = 20 * (16 * 16 * 3 + 4)


@pytest.fixture
def study(tmp_path):
    for number in range(3):
        write_video(tmp_path / f"videos/v{number}.mkv", noise(number, 20, 16))
    return tmp_path


@pytest.fixture
def decoded(monkeypatch):
    paths, samples = [], sampling.samples
    monkeypatch.setattr(sampling, "samples", lambda *a: paths.append(a[0]) or samples(*a))
    return paths


def extract(study, name, **options):
    found = featbank.extract(NAME, study=study, name=name, views=1, device="cpu", **options)
    return {video: found[video].tobytes() for video in found}


def cached(study):
    return set(study.glob("cache/frames/*.rgb"))


def cap(study, videos):
    write(study / "study.toml", f"cache_gb = {videos * VIDEO_BYTES / 1e9:.9f}")


def age(study):
    for path in cached(study):
        os.utime(path, (0, 0))


def test_a_second_set_of_the_same_size_and_rate_decodes_nothing(study, decoded):
    first = extract(study, "first")
    assert extract(study, "second") == first
    extract(study, "third", frames=6)
    assert len(decoded) == 3


def test_a_study_over_the_cap_keeps_the_videos_that_got_in(study, decoded):
    cap(study, 2.5)
    first, kept = extract(study, "first"), cached(study)
    age(study)
    assert extract(study, "second") == first
    assert (len(kept), cached(study), len(decoded)) == (2, kept, 4)


def test_frames_of_another_rate_give_way_once_they_lie_unused(study):
    cap(study, 3)
    extract(study, "first")
    before = cached(study)
    extract(study, "soon", fps=4)
    assert cached(study) == before
    age(study)
    extract(study, "later", fps=4)
    assert len(cached(study) - before) == 3
    assert sum(path.stat().st_size for path in cached(study)) <= 3 * VIDEO_BYTES


def test_writers_at_the_same_time_share_the_cap(study):
    cap(study, 2.5)
    geometry = Geometry(fps=Fraction(5), frames=1, stride=1, height=16, width=16)
    streams = [
        Study(study).frame_cache().stream(Study(study).footage(f"v{n}", geometry), keep=())
        for n in range(3)
    ]
    assert len(list(zip(*streams, strict=True))) == 20
    assert len(cached(study)) == 2


@pytest.mark.parametrize("harm", ["flip", "cut", "swap"])
def test_a_damaged_file_is_decoded_again_and_replaced(study, decoded, harm):
    first, path = extract(study, "first"), min(cached(study))
    whole = path.read_bytes()
    samples = np.frombuffer(whole, np.uint8).reshape(20, -1).copy()
    samples[12, 5] ^= harm == "flip"
    path.write_bytes(samples[{"cut": slice(15), "swap": np.r_[:18, 19, 18]}.get(harm, ...)].data)
    assert extract(study, "second") == first
    assert (len(decoded), path.read_bytes()) == (4, whole)


def test_a_fault_of_the_caches_disk_stops_nothing(study, monkeypatch):
    def checksum(index, frame):
        if index == 7:
            raise OSError(errno.EIO, "broken")
        return b"1234"

    with monkeypatch.context() as patch:
        patch.setattr(frame_file, "_checksum", checksum)
        first = extract(study, "first")
    assert not [path for kind in ("rgb", "draft") for path in study.rglob(f"*.{kind}")]
    assert extract(study, "second") == first


def test_the_cache_leaves_the_last_of_the_disk_free(study, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**8))
    assert len(extract(study, "first")) == 3
    assert not cached(study)


def test_the_cache_gives_its_room_to_the_bank(study, monkeypatch):
    first, commit = extract(study, "first"), VideoWriter.commit

    def within_quota(*arguments, **options):
        if cached(study):
            raise OSError(errno.EDQUOT, "over quota")
        commit(*arguments, **options)

    monkeypatch.setattr(VideoWriter, "commit", within_quota)
    assert extract(study, "second") == first


def test_footage_that_the_study_hides_or_drops_does_not_stay(study):
    extract(study, "a")
    if os.name == "posix":
        assert (study / "cache/frames").stat().st_mode & 0o077 == 0
    (study / "videos/v0.mkv").unlink()
    age(study)
    extract(study, "b")
    assert len(whole := cached(study)) == 2
    write(study / "study.toml", "[crop]\nleft = 0.25")
    extract(study, "c")
    assert len(cached(study)) == 2
    assert not cached(study) & whole
