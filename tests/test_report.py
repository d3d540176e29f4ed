"""What a report says, in each of its formats."""

import csv
import html
import re

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

import featbank
import heads
from featbank.timeline import Segment
from heads.predictions import Predictions
from heads.reporting.measures import Truth, measure
from heads.runs import save_run
from heads.scoring import score_folds
from heads.scoring.metrics import COMPARABLE
from tests.documents import AWKWARD, TASK, VIDEOS, awkward_study
from tests.helpers import TINY, edit, make_study, run, run_json, write
from tests.small import NAME, SMALL


def train(study, head="linear", **options):
    return heads.train(head, study=study, **{"steps": 5} | options)


def table(report, name):
    with (report.path.parent / "tables" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def lagging(model, name, lags, **settings):
    """A copy of a run that is 80% sure, and answers each subject's number of samples late."""
    record, made = model.record, {}
    truth = {v: list(map(Segment.from_json, found)) for v, found in record["labels"].items()}
    for video in model.held_out:
        real, lag = model.predictions(video), lags[ord(video[0]) - ord("A")]
        labels = [real.gestures.index(label) for label in real.timeline.labels(truth[video])]
        late = (labels[:1] * lag + labels)[: len(labels)]
        made[video] = Predictions(
            real.timeline, real.gestures, 0.1 + 0.7 * np.eye(3, dtype="f")[late]
        )
    scores = score_folds([{v: made[v] for v in fold["test"]} for fold in record["folds"]], truth)
    record = record | {"scores": scores, "scores_by_seed": [scores]}
    record["settings"] = record["settings"] | settings
    probabilities = {f"0/{video}": found.probabilities for video, found in made.items()}
    save_run(model.path.with_name(name), record, probabilities, {})


def test_known_predictions_give_known_statistics(tmp_path, undrawn):
    make_study(tmp_path, "ABCDEFGH", trials=1)
    featbank.extract(NAME, study=tmp_path, **TINY)
    model = train(tmp_path, name="base")
    # A video has 60 samples and two changes, so each sample of lag costs 3⅓ points.
    lagging(model, "base-half", [9] * 8, annot=0.5)
    lagging(model, "good", [0] * 8, head="mha")
    lagging(model, "good-half", [3, 0] * 4, head="mha", annot=0.5)
    lagging(model, "base", [3] * 8)
    made = heads.report(study=tmp_path, baseline="base")
    tests = {
        (row["run"], found["kind"], found["against"]): (found["difference"], found["adjusted_p"])
        for row in made.rows
        for found in row["comparisons"]
    }
    expected = {
        ("good", "baseline", "base"): (10, 2 * 2 / 256),
        ("good-half", "baseline", "base-half"): (25, 2 * 2 / 256),
        ("base-half", "budget", "base"): (-20, 2 * 2 / 256),
        ("good-half", "budget", "good"): (-5, 2 / 16),
        ("good-half", "robustness", "base-half"): (15, 2 / 256),
    }
    assert tests == {key: pytest.approx(value) for key, value in expected.items()}
    said = " ".join(made.tables[0].notes)
    assert "good is better than base (+10.0 points" in said
    assert "good-half cannot be told apart from good (" in said
    assert "the drop of good-half is smaller than that of base-half" in said
    (timing,) = (row for row in table(made, "1-delay-and-calibration") if row["Model"] == "base")
    assert float(timing["Median delay (s)"]) == 3 / 5
    assert float(timing["Calibration error (points)"]) == pytest.approx(90 - 80, abs=1e-3)
    assert {row["Instances"] for row in table(made, "1-gestures")} == {"8"}
    methods = (made.path.parent / "methods.txt").read_text(encoding="utf-8")
    for fact in ("8 labelled videos of 8 subjects", "leave-one-subject-out", "5 steps", "torch 2"):
        assert fact in methods


@pytest.mark.parametrize("split", ["louo", "2fold", "instances"])
def test_intervals_are_about_the_scores_that_train_gives(banked, split):
    edit(banked / "labels/A1.csv", "0,4", "1,1.3")
    found = train(banked, split=split, seeds=2, steps=2)
    samples = measure(found, Truth(found, {video: video[0] for video in found.held_out})).samples
    for key, metric in COMPARABLE.items():
        assert samples[key].mean == pytest.approx(found.scores[metric.level][metric.score]), key


def test_few_subjects_are_said_to_be_too_few_and_videos_stand_in_for_unknown_ones(banked, undrawn):
    for head in ("linear", "mha"):
        train(banked, head, split="2fold", seeds=2)
    made = heads.report(study=banked)
    assert "too few subjects for any test to pass. With 3 subjects" in made.tables[0].notes[-1]
    by_seed = [
        s["frame"]["edit"] for s in heads.load(made.rows[0]["run"], banked).record["scores_by_seed"]
    ]
    assert made.rows[0]["seed_sd"]["frame.edit"] == pytest.approx(np.std(by_seed, ddof=1))
    (banked / "trials.csv").unlink()
    assert {row["unit"] for row in run_json("heads", "report", "--study", banked)} == {"video"}


def test_only_comparable_runs_are_ranked_together_and_stale_ones_are_marked(banked, undrawn):
    names = [train(banked, **o).name for o in ({"steps": 1}, {"steps": 30}, {"split": "2fold"})]
    made = heads.report(study=banked)
    assert [[row[0] for row in found.rows] for found in made.tables] == [names[2:], names[1::-1]]
    edit(banked / "labels/A1.csv", "0,4", "0,3")
    train(banked, steps=1)
    rows = run_json("heads", "report", "--study", banked)
    assert {row["run"] for row in rows if row["stale"]} == set(names[1:])
    assert not any(row["comparisons"] for row in rows)
    assert "Its labels changed" in run("heads", "list", "--study", banked).stdout


def test_no_file_is_overwritten(banked, undrawn):
    train(banked)
    folder = banked / "reports/runs"
    mine = [write(folder / name, "mine") for name in ("report.md", "notes.txt")]
    heads.report(study=banked)
    assert (folder / "earlier/1/report.md").read_text() == mine[1].read_text() == "mine"
    (folder / "index.html").unlink()
    assert heads.report(study=banked).path.exists()


def test_marks_show_in_every_table_of_models(tmp_path, undrawn):
    make_study(tmp_path, trials=4, seconds=1)
    train(tmp_path, end_to_end=True, split="instances", protocol="instance", **SMALL)
    tables = heads.report(study=tmp_path).path.parent.glob("tables/*")
    texts = [path.read_text(encoding="utf-8") for path in tables if path.stem != "1-gestures"]
    assert len(texts) == 10
    assert all("(test videos in training) (true boundaries)" in text for text in texts)


def test_names_stay_text_in_every_format(tmp_path, monkeypatch):
    def refuse(*_, **__):
        pytest.fail("A name was read as a formula.")

    monkeypatch.setattr("matplotlib.mathtext.MathTextParser.parse", refuse)
    printed = run("heads", "report", awkward_study(tmp_path), "--study", tmp_path).stdout
    assert all(name in printed for name in (*AWKWARD, TASK))
    assert TASK in run("heads", "list", "--study", tmp_path).stdout
    folder = tmp_path / "reports/paper"

    def read(name):
        return (folder / name).read_text(encoding="utf-8")

    for page in (read("index.html"), MarkdownIt().enable("table").render(read("report.md"))):
        cells = re.findall(r"<td[^>]*>(?:<i [^>]*></i>)?([^<]*)</td>", page)
        assert set(AWKWARD) <= set(map(html.unescape, cells))
        assert page.index("Before.") < page.index("<table") < page.index("After.")
    for name, expected in (("recall", AWKWARD), ("gestures", AWKWARD), ("by-video", VIDEOS)):
        rows = csv.reader(read(f"tables/1-{name}.csv").splitlines())
        assert {row[0] for row in rows} >= {f"'{n}" if n[0] == "=" else n for n in expected}
        latex = read(f"tables/1-{name}.tex")
        assert all(f"\n{s} & " in latex for s in ("=1+1", r"a\_b \& 50\%", r"\$x\$", "{[}red{]}"))
    assert r"\textless{}b\textgreater{} (quoted)" in read("tables/2-quoted.tex")
    pictures = re.findall(r"\]\((figures/.*\.png)\)", read("report.md"))
    assert len(pictures) == 8
    for picture in map(folder.joinpath, pictures):
        assert np.asarray(Image.open(picture)).std() > 10
        assert picture.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


def test_a_bad_spare_video_or_a_damaged_run_stops_no_other_row(study, undrawn):
    write(study / "videos/broken.mp4", "")
    block = 'backbone = "tests.small:build"\nhead = "linear"\nsteps = 1\n'
    block += 'lookahead = [0, 2]\n[[model]]\nname = "M"'
    path = write(study / "paper.md", f"```comparison\n{block}\n```\n")
    run("heads", "report", path, "--study", study)
    assert "ahead 2.0 s" in (study / "reports/paper/methods.txt").read_text(encoding="utf-8")
    next(study.glob("runs/*/probabilities.safetensors")).unlink()
    heads.report(study=study)
    assert "damaged" in (study / "reports/runs/report.md").read_text(encoding="utf-8")
