import shutil

import numpy as np
import pytest
import zarr

import featbank
import heads
from featbank import FeatbankError
from tests.helpers import TINY, add_trial, edit, noise, run, run_json, write, write_video


def test_zarr_reads_a_set_without_us(banked):
    ours, group = featbank.open_bank(banked)["resnet18"], zarr.open(banked / "bank/resnet18.zarr")
    assert group.attrs["featbank"]["format"] == 1
    videos = {video.attrs["featbank"]["name"]: video for _, video in group.groups()}
    assert videos.keys() == ours.keys()
    assert sorted(videos["A1"].array_keys()) == ["grid", "grid-view1", "rows", "rows-view1"]
    assert np.array_equal(videos["A1"]["rows"], ours["A1"])
    assert (ours["A1"].shape, ours["A1"].dtype) == ((60, 512), np.float32)
    assert ours.grid("A1", 1).shape == (60, 2, 2, 512)


def test_awkward_names_stay_apart(tmp_path):
    names = ["a/b", "a-b", "a b", "手術", "zarr.json", "[red]=1"]
    for seed, name in enumerate(names):
        write_video(tmp_path / f"videos/{name}.mkv", noise(seed, seed + 1))
    found = featbank.extract("resnet18", study=tmp_path, **TINY)
    assert [len(found[name]) for name in names] == [1, 2, 3, 4, 5, 6]
    assert found.get("other") is None


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[100] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("rows/c/0/0", flip_a_byte),
        ("grid-view1/c/0/0/0/0", lambda path: path.unlink()),
        ("rows/c/0/0", lambda path: path.write_bytes(b"")),
        ("rows/c/0/0", lambda path: shutil.copy(path.parents[3] / "rows-view1/c/0/0", path)),
        ("rows/zarr.json", lambda path: path.write_text("{")),
        ("zarr.json", lambda path: path.unlink()),
    ],
)
def test_damage_is_found_and_extract_repairs_it(banked, pattern, harm):
    before = featbank.open_bank(banked)["resnet18"]["A1"]
    run("featbank", "verify", "--study", banked)
    harm(*banked.glob(f"bank/resnet18.zarr/A1-*/{pattern}"))
    assert "damaged" in run("featbank", "verify", "--study", banked, fails=True).stderr
    repaired = featbank.extract("resnet18", study=banked, grid=2, views=2, **TINY)
    assert np.array_equal(repaired["A1"], before)
    assert featbank.verify(banked) == {"resnet18": []}


def test_verify_finds_stale_and_missing_videos(banked):
    add_trial(banked, "A1", seed=1)
    add_trial(banked, "D1", seed=2)
    stale, missing = featbank.verify(banked)["resnet18"]
    assert "'A1' is stale" in stale
    assert "'D1' is missing" in missing


def test_a_newer_format_is_refused(banked):
    edit(banked / "bank/resnet18.zarr/zarr.json", '"format": 1', '"format": 99')
    with pytest.raises(FeatbankError, match="format 99 is newer"):
        featbank.open_bank(banked)["resnet18"]


def test_a_folder_that_we_did_not_write_is_left_alone(study):
    theirs = write(study / "bank/i3d.zarr/notes.txt", "mine")
    for command in (["extract"], ["remove", "i3d"]):
        assert (
            "not a feature set of ours"
            in run("featbank", "--study", study, *command, fails=True).stderr
        )
    assert theirs.read_text() == "mine"


def test_remove_refuses_a_set_that_a_run_uses(banked):
    (listed,) = run_json("featbank", "list", "--study", banked)
    assert (listed["set"], listed["videos"], listed["rows"]) == ("resnet18", 6, 360)
    used = heads.train("argmax", study=banked, steps=1)
    assert used.name in run("featbank", "remove", "resnet18", "--study", banked, fails=True).stderr
    used.path.rename(banked / "elsewhere")
    run("featbank", "remove", "resnet18", "--study", banked)
    assert run_json("featbank", "list", "--study", banked) == []
