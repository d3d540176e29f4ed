import json
import shutil

import h5py
import numpy as np
import pytest

import featbank
import heads
from featbank import FeatbankError
from tests.helpers import add_trial, edit, make_study, noise, run, run_json, write, write_video
from tests.small import NAME, SMALL

UNKNOWN = ["features of unknown origin"]
KNOWN = {"fps": 5, "lookahead": 0}
QUICK = {"head": "linear", "steps": 40}


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "empty").mkdir()
    return tmp_path / "empty"


def lines(path):
    return path.read_text(encoding="utf-8").split("\n")[:-1]  # as MS-TCN reads them


def foreign(folder, counts=(30, 33, 36, 39), missing=0, width=12):
    """An MS-TCN folder whose features show the gesture. Gives each video's rows."""
    (folder / "features").mkdir(parents=True)
    videos = {}
    for number, count in enumerate(counts):
        classes = np.arange(count) * 3 // count
        rows = np.eye(width)[classes] + np.random.default_rng(number).normal(0, 0.1, (count, width))
        videos[f"v{number}"] = rows[: count - missing].astype(np.float32)
        np.save(folder / f"features/v{number}.npy", videos[f"v{number}"].T)
        words = np.array(["background", "cut", "tie"])[classes]
        write(folder / f"groundTruth/v{number}.txt", "\r\n".join(words))
        write(folder / f"splits/test.split{number + 1}.bundle", f"v{number}.txt\n")
    return videos


def test_the_mstcn_layout_is_what_that_code_reads(banked, tmp_path):
    write(banked / "labels/A1.csv", "start,end,label\n1,2,Tie a knot\n2,12,red\n")
    run("featbank", "export", out := tmp_path / "out", "--study", banked)
    rows = np.load(out / "features/A1.npy")
    assert np.array_equal(rows.T, featbank.open_bank(banked)["resnet18"]["A1"])
    assert (
        lines(out / "groundTruth/A1.txt") == ["background"] * 5 + ["Tie_a_knot"] * 5 + ["red"] * 50
    )
    mapping = ["0 Tie_a_knot", "1 blue", "2 green", "3 red", "4 background"]
    assert lines(out / "mapping.txt") == mapping
    assert lines(out / "splits/test.split2.bundle") == ["B1.txt", "B2.txt"]
    assert lines(out / "splits/train.split2.bundle") == ["A1.txt", "A2.txt", "C1.txt", "C2.txt"]
    with pytest.raises(FeatbankError, match="out is taken"):
        featbank.export_features(out, study=banked)


@pytest.mark.parametrize("out", ["x.h5", "x"])
def test_a_round_trip_gives_the_same_run_without_videos(study, empty, tmp_path, out):
    featbank.extract(NAME, study=study, grid=0, views=1)
    featbank.export_features(tmp_path / out, study=study)
    featbank.import_features(tmp_path / out, study=empty)
    ours, theirs = (heads.train(study=s, **QUICK).summary() for s in (study, empty))
    assert theirs["marks"] == UNKNOWN
    for key in ("split", "frame", "clip", "lookback_s", "lookahead_s"):
        assert theirs[key] == ours[key]


@pytest.mark.parametrize(("seed", "out"), list(enumerate(["x.h5", "x"] * 2)))
def test_any_names_rates_and_labels_round_trip(tmp_path, empty, seed, out):
    random, study = np.random.default_rng(seed), tmp_path / "study"
    names, gestures = ["a", "a/b", "a b", "a.b", "手術"], ["G 1", "G_1", "background", "=é"]
    for name in names:
        count = int(random.integers(9, 30))
        write_video(
            study / f"videos/{name}.mkv", noise(count, count, 16), random.choice([5, 10, 25])
        )
        edges = np.sort(random.choice(36, 6, replace=False)) / 100
        rows = [f"{a},{b},{random.choice(gestures)}\n" for a, b in edges.reshape(3, 2)]
        write(study / f"labels/{name}.csv", "start,end,label\n" + "".join(rows))
    ours = featbank.extract(NAME, study=study, fps=["native", "30000/1001"][seed // 2])
    featbank.export_features(tmp_path / out, study=study, split="none")
    theirs = featbank.import_features(tmp_path / out, study=empty)
    assert list(theirs) == list(ours)
    for name in names:
        timeline = ours.videos[name].timeline
        assert np.array_equal(theirs[name], ours[name])
        assert theirs.videos[name].timeline == timeline
        paths = (root / f"labels/{name}.csv" for root in (study, empty))
        before, after = (
            timeline.labels(featbank.read_labels(p) if p.exists() else []) for p in paths
        )
        assert before == after


def test_a_study_of_foreign_features_trains_and_reports(tmp_path, empty):
    foreign(tmp_path / "gtea", missing=5)
    flags = ("--study", empty, "--fps", 10, "--lookahead", 0.5)
    assert run_json("featbank", "import", tmp_path / "gtea", *flags)["videos"] == 4
    assert "Imported 0 of 4" in run("featbank", "import", tmp_path / "gtea", *flags).stderr
    assert lines(empty / "labels/v0.csv")[1:] == ["1.0,2.0,cut", "2.0,3.0,tie"]
    found = heads.train("mha", study=empty, split="splits/gtea.csv", lookahead=0.2, steps=40)
    assert [fold["test"] for fold in found.record["folds"]] == [["v0"], ["v1"], ["v2"], ["v3"]]
    assert found.predictions("v0").timeline.count == 15  # no label is trimmed
    (row,) = run_json("heads", "report", "--study", empty)
    assert (row["marks"], row["lookahead_s"], row["lookback_s"]) == (UNKNOWN, 0.7, None)
    assert row["frame"]["accuracy"] > 80
    assert "unknown origin" in run("heads", "report", "--study", empty).stdout
    for command in ("check", "verify", "list"):
        run("featbank", command, "--study", empty)


def test_changed_features_make_a_run_stale(study, tmp_path):
    for seed in (0, 1):
        with h5py.File(tmp_path / "x.h5", "w") as file:
            for path in (study / "videos").iterdir():
                file[path.stem] = np.random.default_rng(seed).normal(size=(7, 60))
        featbank.import_features(tmp_path / "x.h5", study=study, fps=5, lookahead="all")
        assert [row["stale"] for row in run_json("heads", "list", "--study", study)] == [
            True
        ] * seed
        assert heads.train("linear", study=study, steps=1).summary()["lookahead_s"] is None


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("counts", [(20, 30), (20, 20)])
def test_either_orientation_is_recognised(tmp_path, empty, transpose, counts):
    (tmp_path / "x").mkdir()
    for number, count in enumerate(counts):
        rows = np.arange(count * 25, dtype=np.float16).reshape(count, 25)
        np.save(tmp_path / f"x/v{number}.mp4.npy", rows.T if transpose else rows)
    if counts[0] == counts[1]:
        with pytest.raises(FeatbankError, match="Give --time-axis"):
            featbank.import_features(tmp_path / "x", study=empty, **KNOWN)
        write(empty / "labels/v0.csv", "start,end,label\n0,4,G1\n")
    assert np.array_equal(
        featbank.import_features(tmp_path / "x", study=empty, **KNOWN)["v1"], rows
    )


def test_two_imported_sets_serve_one_study(tmp_path, empty):
    for name, width in (("a", 12), ("b", 8)):
        foreign(tmp_path / name, width=width)
        featbank.import_features(tmp_path / name, study=empty, **KNOWN)
    for name in "ab":
        assert len(heads.train(study=empty, features=name, split="2fold", **QUICK).held_out) == 4


@pytest.mark.parametrize("against", ["ground truth", "labels", "video"])
def test_lengths_that_the_window_does_not_explain_are_refused(tmp_path, empty, against):
    foreign(tmp_path / "x", counts=(60, 63), missing=6)
    if against != "ground truth":
        shutil.rmtree(tmp_path / "x/groundTruth")
        add_trial(empty, "v0", seed=0)
        shutil.rmtree(empty / ("videos" if against == "labels" else "labels"))
    with pytest.raises(FeatbankError, match=f"v0.npy: 54 rows, but 60 samples.*{against}"):
        featbank.import_features(tmp_path / "x", study=empty, fps=5, lookahead=0.8)
    assert not (empty / "bank").exists()
    assert (
        len(featbank.import_features(tmp_path / "x", study=empty, fps=5, lookahead=1)["v0"]) == 54
    )


@pytest.mark.parametrize("ends_s", [(10, 10), (12, 6)])
def test_rows_far_beyond_their_labels_are_refused_unless_expected(tmp_path, empty, ends_s):
    foreign(tmp_path / "x", counts=(61, 62))
    for number, end_s in enumerate(ends_s):
        write(empty / f"labels/v{number}.csv", f"start,end,label\n0,{end_s},G1\n")
    command = ("import", tmp_path / "x/features", "--study", empty, "--fps", 5, "--lookahead", 0)
    assert "v1.npy: the labels end after" in run("featbank", *command, fails=True).stderr
    assert run_json("featbank", *command, "--partly-labelled")["rows"] == 123


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda p: np.save(p, np.full((12, 33), np.nan)), "v1.npy: row 0 holds NaN"),
        (lambda p: np.save(p, np.array([{}], object)), "v1.npy: not a whole array of numbers"),
        (lambda p: p.write_bytes(p.read_bytes()[:-9]), "v1.npy: not a whole array"),
        (lambda p: p.write_bytes(b""), "v1.npy: not a whole array"),
        (lambda p: np.save(p, np.zeros((11, 33))), "v1.npy has the shape.*same width"),
        (lambda p: np.save(p, np.zeros((12, 33, 2))), "v1.npy: holds float64 of shape"),
        (lambda p: np.save(p, np.zeros((12, 66))), "v1.npy: 66 rows, but 33"),
        (lambda p: p.unlink(), "v1.txt: these labels have no features"),
    ],
)
def test_bad_features_are_refused_before_anything_is_written(tmp_path, empty, harm, message):
    foreign(tmp_path / "x")
    harm(tmp_path / "x/features/v1.npy")
    with pytest.raises(FeatbankError, match=message):
        featbank.import_features(tmp_path / "x", study=empty, **KNOWN)
    assert not list(empty.iterdir())


def test_rate_and_lookahead_are_never_assumed(banked, tmp_path):
    (out,) = featbank.export_features(tmp_path / "x", study=banked)
    with pytest.raises(FeatbankError, match="exported at 5 fps"):
        featbank.import_features(out, study=banked, fps=15)
    np.save(out / "features/A1.npy", np.load(out / "features/A1.npy")[:, ::-1])
    with pytest.raises(FeatbankError, match=r"need --fps .* and --lookahead"):
        featbank.import_features(out, study=banked, fps=5)
    edit(out / "featbank.json", '"rows": 60', '"rows": 61')
    with pytest.raises(FeatbankError, match=r"featbank\.json: .*damaged"):
        featbank.import_features(out, study=banked, **KNOWN)


def test_a_studys_own_files_are_kept(tmp_path, empty):
    foreign(tmp_path / "x")
    mine = [write(empty / "labels/v0.txt", "not labels"), write(empty / "splits/x.csv", "mine")]
    featbank.import_features(tmp_path / "x", study=empty, **KNOWN)
    assert [path.read_text() for path in mine] == ["not labels", "mine"]
    assert sorted(p.name for p in (empty / "labels").iterdir())[:2] == ["v0.txt", "v1.csv"]


def test_each_task_is_exported_by_itself(banked, tmp_path):
    rows = "".join(f"{s}{t},{s},task{t}\n" for s in "ABC" for t in (1, 2))
    write(banked / "trials.csv", "video,subject,task\n" + rows)
    _, second = featbank.export_features(tmp_path / "x.h5", study=banked)
    with h5py.File(second) as file:
        assert (second.name, list(file["features"])) == ("x-task2.h5", ["A2", "B2", "C2"])


def test_a_tuned_set_cannot_leak_through_export_and_import(study, tmp_path):
    featbank.tune(study=study, objective="next-frame", **SMALL)
    with pytest.raises(FeatbankError, match="--fold 0 to --fold 2"):
        featbank.export_features(tmp_path / "x", study=study)
    with pytest.raises(FeatbankError, match="would leak"):
        featbank.export_features(tmp_path / "x", study=study, fold=1, split="loso")
    (out,) = featbank.export_features(tmp_path / "x", study=study, fold=1)
    assert [lines(path) for path in out.glob("splits/test.*")] == [["B1.txt", "B2.txt"]]
    videos = json.loads((out / "featbank.json").read_bytes())["videos"]
    assert [name for name in videos if not videos[name]["seen_by_backbone"]] == ["B1", "B2"]

    other = make_study(tmp_path / "other")  # the same names, but files with other fingerprints
    write(other / "trials.csv", "video\nA1\n")
    featbank.import_features(out / "features", study=other, name="x")
    with pytest.raises(FeatbankError, match="would leak"):
        heads.train(study=other, **QUICK)
    featbank.import_features(out, study=other)
    assert heads.train(study=other, split="splits/x.csv", **QUICK).held_out == ["B1", "B2"]


def test_labels_from_an_import_at_a_wrong_rate_do_not_stay_unnoticed(empty, tmp_path):
    foreign(source := tmp_path / "x")
    featbank.import_features(source, study=empty, fps=10, lookahead=0)
    heads.remove_set("x", empty)
    with pytest.raises(FeatbankError, match=r"differ from its ground truth.*--keep-labels"):
        featbank.import_features(source, study=empty, **KNOWN)
    run(
        "featbank",
        "import",
        source,
        "--study",
        empty,
        "--fps",
        5,
        "--lookahead",
        0,
        "--keep-labels",
    )
