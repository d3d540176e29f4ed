"""Each mishap ends in right data or a clear error, and the same command then repairs it."""

import shutil
import signal
import sys
from itertools import islice

import numpy as np
import pytest

import featbank
import heads
from featbank import FeatbankError
from featbank.geometry import Geometry
from featbank.study.folder import Study
from featbank.video import sampling
from tests.helpers import add_trial, make_study, run, write
from tests.processes import arrays, die_at_step, extract, finish, kill_loop, start
from tests.small import NAME, SMALL

posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and limits")
EXTRACT = (
    "extract",
    "--backbone",
    NAME,
    "--name",
    "set",
    "--grid",
    2,
    "--views",
    1,
    "--device",
    "cpu",
)
TRAIN = ("train", "--head", "linear", "--name", "run", "--steps", 2, "--device", "cpu")


def train(study):
    return heads.train("linear", study=study, name="run", steps=2, device="cpu")


def predictions(found):
    return {video: found.predictions(video).probabilities.tobytes() for video in found.held_out}


def cached_frames(study):
    folder, geometry = Study(study), Geometry(fps=None, frames=1, stride=1, height=8, width=8)
    cache, videos = folder.frame_cache(), [folder.footage(v, geometry) for v in folder.videos]
    cache.fill(videos, workers=1)
    return [cache.read(video, np.arange(30)).tobytes() for video in videos]


# By its folder: what fills a store, and then reads it.
STORES = {
    "bank": lambda study: arrays(extract(study)),
    "runs": lambda study: predictions(train(study)),
    "cache": cached_frames,
}


def fill(store, study):
    return STORES[store](study)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = make_study(tmp_path_factory.mktemp("whole"), subjects="AB", trials=1, seconds=2)
    return root, {store: fill(store, root) for store in STORES}


@pytest.fixture
def study(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "study")


@pytest.fixture
def right(original):
    return original[1]


def flip(path, place, bit=0):
    data = bytearray(path.read_bytes())
    data[place] ^= 1 << bit
    path.write_bytes(data)


def visible_files(folder):
    hidden = {".staging", ".gitignore"}
    return sorted(p for p in folder.rglob("*") if p.is_file() and not hidden & set(p.parts))


@posix
def test_random_kills_leave_no_wrong_row(tmp_path):
    assert kill_loop(tmp_path, kills=4).total() == 4


@posix
@pytest.mark.parametrize(("store", "steps"), [("runs", (5, 9)), ("cache", (5, 7))])
def test_a_kill_while_writing_is_repaired(study, right, store, steps):
    for step in steps:
        shutil.rmtree(study / store)
        assert finish(start(die_at_step, step, fill, store, study)) == [-signal.SIGKILL]
        assert all(predictions(found) == right["runs"] for found in heads.list_runs(study))
        assert fill(store, study) == right[store]


@posix
@pytest.mark.parametrize("store", STORES)
def test_two_writers_agree(study, right, store):
    shutil.rmtree(study / store)
    assert finish(start(fill, store, study), start(fill, store, study)) == [0, 0]
    assert fill(store, study) == right[store]
    assert featbank.verify(study) == {"set": []}


@pytest.fixture
def file_limit(capsys):  # which keeps our own output off the disk
    """Past the limit, the system fails a write halfway, as it does on a full disk."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limited(size, work, *arguments, **options):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            return work(*arguments, **options)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited


@posix
@pytest.mark.parametrize("size", [100, 1500])
def test_a_full_disk_is_named_and_loses_nothing(study, right, file_limit, size, tmp_path):
    for out in ("x", "x.h5"):
        result = file_limit(
            size, run, "featbank", "export", tmp_path / out, "--study", study, fails=True
        )
        assert "Make room" in result.stderr
        assert list(tmp_path.iterdir()) == [study]
    for store, program, command in (("runs", "heads", TRAIN), ("bank", "featbank", EXTRACT)):
        shutil.rmtree(study / store)
        result = file_limit(size, run, program, *command, "--study", study, fails=True)
        assert "Make room" in result.stderr
        assert fill(store, study) == right[store]
    shutil.rmtree(study / "cache")
    assert file_limit(size, cached_frames, study) == right["cache"]
    assert not list(study.glob("cache/frames/*.rgb"))


@pytest.mark.parametrize("store", ["bank", "cache"])
def test_a_decoder_that_dies_quietly_stores_nothing(study, right, store, monkeypatch):
    for folder in {store, "cache"}:
        shutil.rmtree(study / folder)
    whole = sampling.shown_frames
    with monkeypatch.context() as patch:
        patch.setattr(sampling, "shown_frames", lambda *a, **k: islice(whole(*a, **k), 20))
        with pytest.raises(FeatbankError, match=r"A1.mkv: decoding ended after 4.0 s of 6.0 s"):
            fill(store, study)
    assert fill(store, study) == right[store]


@pytest.mark.parametrize("store", STORES)
def test_a_flipped_bit_or_a_lost_file_never_gives_wrong_data(study, right, store):
    random = np.random.default_rng(0)
    for path in visible_files(study / store):
        digits = [n for n, byte in enumerate(path.read_bytes()) if chr(byte).isdigit()]
        for place in (random.choice(digits), random.integers(path.stat().st_size), None):
            path.unlink() if place is None else flip(path, place)
            try:
                found = fill(store, study)
            except FeatbankError as error:
                assert "damaged" in str(error) or "newer" in str(error)
                found = fill(store, study)
            assert found == right[store], (path, place)


def test_a_damaged_run_is_named_by_those_that_read_it(study):
    flip(study / "runs/run/probabilities.safetensors", -3)
    with pytest.raises(FeatbankError, match=r"probabilities\.safetensors: damaged"):
        heads.load("run", study).predictions("A1")
    record = study / "runs/run/run.json"
    flip(record, record.read_bytes().index(b'"accuracy": ') + 12)
    assert "run.json: damaged" in run("heads", "report", "--study", study, fails=True).stderr


def test_a_damaged_set_is_not_mended_with_other_settings(study):
    write(study / "bank/set.zarr/zarr.json", "")
    with pytest.raises(FeatbankError, match="damaged"):
        featbank.extract(NAME, study=study, name="set", size=20, grid=2, views=1)


def test_damaged_tuned_weights_are_named_and_tuned_again(study):
    def tune():
        return featbank.tune(study=study, name="tuned", split="none", **SMALL)["A1"]

    before = tune()
    flip(study / "bank/tuned.tuned/fold-0.safetensors", -999)
    with pytest.raises(FeatbankError, match=r"fold-0\.safetensors: damaged"):
        featbank.extract(study=study, weights="tuned")
    for group in ("tuned.zarr", "tuned.zarr/fold-0"):
        write(study / "bank" / group / "zarr.json", "")
        assert np.array_equal(tune(), before)


def test_training_again_keeps_a_users_files(study):
    notes = write(study / "runs/run/notes/run.json", "mine")
    before = train(study).record["inputs"]
    add_trial(study, "A1", seed=1, seconds=2)
    extract(study)
    assert train(study).record["inputs"] != before
    assert notes.read_text() == "mine"


def test_a_moved_study_needs_no_work(study, tmp_path):
    moved = study.rename(tmp_path / "elsewhere")
    shutil.rmtree(moved / "cache")
    assert "Extracted 0 of 2" in run("featbank", *EXTRACT, "--study", moved).stderr
    assert "is up to date" in run("heads", *TRAIN, "--study", moved).stderr


def test_training_writes_nothing_to_the_bank(study, right):
    def state():
        return {path: path.stat().st_mtime_ns for path in (study / "bank").rglob("*")}

    for folder in ("runs", "videos", "bank/.staging"):
        shutil.rmtree(study / folder)
    before = state()
    assert fill("runs", study) == right["runs"]
    assert state() == before
