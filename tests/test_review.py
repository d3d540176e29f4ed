"""heads review and heads suggest, from a run and from a model file."""

import csv
import json
import shutil

import av
import pytest

import featbank
import heads
from featbank import FeatbankError
from heads.use.context import Context
from tests.helpers import (
    VIDEOS,
    add_trial,
    colour_frames,
    edit,
    make_study,
    run,
    run_json,
    write,
    write_video,
)
from tests.trained import FLAT, PLAIN

RUN = "model"
SKILLS = {"A": "Novice", "B": "expert", "C": "novice "}


@pytest.fixture(scope="module")
def _ready(tmp_path_factory):
    """In A1 the labels give red 2 s. Every other gesture of every video lasts 4 s."""
    root = make_study(tmp_path_factory.mktemp("ready"))
    featbank.extract(FLAT, study=root, **PLAIN)
    rows = [f"{s}{n},{s},{skill}\n" for s, skill in SKILLS.items() for n in (1, 2)]
    write(root / "trials.csv", "video,subject,skill\n" + "".join(rows))
    write(root / "study.toml", 'ideal = ["red", "green", "blue"]')
    red = next(s for s in featbank.read_labels(root / "labels/A1.csv") if s.label == "red")
    edit(root / "labels/A1.csv", f"{red.end_s},red", f"{red.end_s - 2},red")
    heads.train("linear", study=root, name=RUN, steps=40)
    return root


@pytest.fixture
def ready(_ready, tmp_path):
    return shutil.copytree(_ready, tmp_path / "study")


def film(path, *order):
    write_video(path, colour_frames(7, order, 3))
    return path


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_video_and_one_of_the_study_are_described(ready, tmp_path):
    new, out = film(tmp_path / "=new.mkv", "red", "blue"), tmp_path / "out"
    done = run_json("heads", "review", RUN, new, "A1", "--out", out, "--study", ready)
    fresh, known = done["videos"]
    (skip,) = fresh["departures"]["model"]
    assert (skip["kind"], skip["gesture"], skip["after"]) == ("skipped", "green", "red")
    assert skip["time_s"] == pytest.approx(3, abs=1)
    assert (fresh["standing"], fresh["agreement"], known["standing"]) == ("new", None, "held out")
    assert known["agreement"] > 80

    first, second = rows_of(out / "figures.csv")
    assert (first["video"], first["model_skipped"], first["labels_count"]) == ("'=new", "1", "")
    assert [float(first[f"model_count:{g}"]) for g in ("red", "green", "blue")] == [1, 0, 1]
    assert (float(first["model_time_s"]), float(second["labels_time_s:red"])) == (6, 2)

    def red(video):
        return [(r["skill"], r["videos"], r["time_s"]["red"][0]) for r in video["ranges"]]

    assert red(fresh) == [(None, 6, 2), ("Novice", 4, 2), ("expert", 2, 4)]
    assert red(known) == [(None, 5, 4), ("Novice", 3, 4), ("expert", 2, 4)]  # without itself


def test_a_model_file_needs_no_study_and_says_what_it_cannot_leave_out(
    ready, tmp_path, monkeypatch
):
    run("heads", "export", RUN, tmp_path / "model.safetensors", "--study", ready)
    shutil.copy(ready / "videos/A1.mkv", tmp_path / "copy.mkv")
    with_study = heads.review(RUN, tmp_path / "copy.mkv", tmp_path / "here", study=ready)
    shutil.rmtree(ready)
    monkeypatch.chdir(tmp_path)
    alone = heads.review("model.safetensors", "copy.mkv", "away", allow=[FLAT])
    assert alone.videos[0].accounts["model"] == with_study.videos[0].accounts["model"]
    assert "left out of these ranges" in with_study.path.read_text(encoding="utf-8")
    assert "itself part of these ranges" in alone.path.read_text(encoding="utf-8")


def test_a_model_trained_on_everything_says_so_and_quotes_its_twin(ready, tmp_path):
    final = heads.train("linear", study=ready, name="final", split="none", steps=40)
    page = heads.review("final", "A1", tmp_path / "out", study=ready).path.read_text("utf-8")
    accuracy = heads.load(RUN, ready).scores["frame"]["accuracy"]
    assert "The model was trained on this video" in page
    assert f"trained in the same way named the right gesture {accuracy:.0f}%" in page
    other = heads.train("linear", study=ready, name="other", split="none", steps=2)
    assert Context.of_run(other, ready).score is None
    context = Context.of_run(final, ready)
    text = json.dumps(context.to_json())
    assert Context.from_json(json.loads(text)) == context
    assert "A1" not in text and '"A"' not in text


def test_the_folder_carries_no_sound_path_or_earlier_video(ready, tmp_path):
    out = tmp_path / "out"
    heads.review(RUN, ["A1", "B1"], out, study=ready)
    notes = write(out / "review-files/notes.txt", "mine")
    heads.review(RUN, VIDEOS / "audio_first.mp4", out, study=ready)
    (media,) = out.rglob("*.mp4")
    with av.open(media) as container:
        assert [stream.type for stream in container.streams] == ["video"]
    assert list(out.rglob("*.html")) == [out / "index.html"] and notes.exists()
    for path, data in files_in(out).items():
        assert tmp_path.name.encode() not in data and b"tests/data" not in data
        assert path == media or not (b"A1-" in data or b"B1-" in data)


def test_an_edited_file_is_never_overwritten(ready, tmp_path):
    table = heads.review(RUN, "A1", tmp_path / "out", study=ready).table
    edit(table, "A1", "my own row")
    before = files_in(table.parent)
    with pytest.raises(FeatbankError, match=r"figures\.csv exists"):
        heads.review(RUN, "B1", table.parent, study=ready)
    assert files_in(table.parent) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["A1", VIDEOS / "truncated_no_moov.mp4"], "truncated_no_moov.mp4: the video is truncated"),
        (["A1", "--min-confidence", 60], "must be 0 to 1"),
        (["A1", "--out", "videos/review"], "Write somewhere else"),
    ],
)
def test_bad_input_writes_nothing(arguments, message, ready, monkeypatch):
    monkeypatch.chdir(ready)
    assert message in run("heads", "review", RUN, "--out", "out", *arguments, fails=True).stderr
    assert not list(ready.rglob("*.html"))


@pytest.fixture
def unlabelled(ready):
    """One video like the study's, and one of a colour that lies between two gestures."""
    add_trial(ready, "clear", 5)
    (ready / "labels/clear.csv").rename(ready / "clear.csv")
    between = colour_frames(1, ["red"], 3) // 2 + colour_frames(2, ["green"], 3) // 2
    write_video(ready / "videos/new/murky.mkv", between)
    write(ready / "trials.csv", (ready / "trials.csv").read_text() + "clear,D\nnew/murky,D\n")
    return ready


@pytest.mark.parametrize("to", ["csv", "elan", "anvil"])
def test_drafts_are_marked_lie_apart_and_can_become_labels(to, unlabelled):
    labels = files_in(unlabelled / "labels")
    murky, clear = heads.suggest(RUN, study=unlabelled, to=to)
    assert (murky.video, clear.video) == ("new/murky", "clear")
    assert murky.uncertainty > clear.uncertainty
    assert "model-labelled by model" in clear.draft.read_text(encoding="utf-8")
    truth, draft = map(featbank.read_labels, (unlabelled / "clear.csv", clear.draft))
    assert [s.label for s in draft] == [s.label for s in truth]
    assert files_in(unlabelled / "labels") == labels
    shutil.move(clear.draft, unlabelled / "labels")
    assert [found.video for found in heads.suggest(RUN, study=unlabelled)] == ["new/murky"]


def test_a_corrected_draft_is_kept(unlabelled, monkeypatch):
    monkeypatch.chdir(unlabelled)
    murky, clear = run_json("heads", "suggest", RUN, "--top", 1)
    assert clear["draft"] is None
    corrected = write(unlabelled / murky["draft"], "start_s,end_s,label\n0,3,blue\n")
    assert "corrected" in run("heads", "suggest", RUN).stdout
    assert (
        corrected.read_text().endswith("0,3,blue\n") and (unlabelled / "drafts/clear.csv").exists()
    )
    refusal = run("heads", "suggest", RUN, "--out", "labels/drafts", fails=True)
    assert "Write somewhere else" in refusal.stderr
