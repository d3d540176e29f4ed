"""Comparison documents: checking, planning and running them."""

import subprocess
import sys

import pytest

import featbank
import heads
from featbank import FeatbankError
from tests.documents import HEAD, document, models
from tests.helpers import add_trial, edit, run, run_json, write
from tests.small import NAME

pytestmark = pytest.mark.usefixtures("undrawn")
SMALL = f'backbone = "{NAME}"\nhead = "linear"\nsteps = 2\ntune_steps = 2\ntune_batch = 4\n'


def to_do(path, **options):
    plan = heads.plan_report(path, study=path.parent, **options)
    return [(step.step, step.name) for step in plan if not step.cached]


def records(study):
    return {found.name: found.record for found in heads.list_runs(study)}


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("splt = 3", "line 4, 'splt': There is no key 'splt'. Did you mean 'split'"),
        (HEAD + models("", 'head = "lsmt"'), "line 9, 'head': .* Did you mean 'lstm'"),
        (models('backbone = "i3D"'), "line 5, 'backbone': .* Did you mean 'i3d'"),
        ('\nfeatures = "resnet"\n[[model]]', "line 5: .* Did you mean 'resnet18'"),
        (HEAD + models('split = "lolo"'), "line 7: There is no split 'lolo'"),
        (HEAD + models("annot = [1, 60]"), "line 7, 'annot': expected a share"),
        (HEAD + models("seeds = true"), "line 7, 'seeds': expected a whole number"),
        (HEAD + models("head = []"), "line 7, 'head': expected a value"),
        (HEAD + models("head = lstm"), r"at line 7, column 8.*straight quotes"),
        (HEAD + models("size = 64"), "line 7: 'size' does not go with 'features'"),
        (HEAD + models('baseline = "x"'), "line 7, 'baseline': it must stand at the top"),
        (HEAD + 'baseline = "Ourz"\n' + models('name = "Ours"'), "line 6: .* you mean 'Ours'"),
        (HEAD + models('name = "A"', 'name = "A"\nseed = 1'), "line 9: 'A' also names .* line 6"),
        (HEAD + "[model]", r"line 6: start each model with \[\[model\]\]"),
        (models('head = "mha"'), "line 4: this model needs a 'backbone'"),
        (models('backbone = "inception"\nsize = 32'), "line 4: inception needs a --size"),
        (HEAD + '[[set]]\nname = "x"\n' + models(""), "line 6: a .* needs a 'backbone'"),
        (HEAD + "[[set]]\nsize = [1, 2]\n" + models(""), "line 7, 'size': expected a value"),
        ('[[published]]\nname = "Theirs"', "line 4: a .* row needs a 'source'"),
        ("```\n```comparision\n", "line 5: .* Did you mean 'comparison'"),
    ],
)
def test_an_error_names_its_line(banked, toml, message):
    with pytest.raises(FeatbankError, match=f"paper.md.*{message}"):
        heads.report(document(banked, toml), study=banked)


def test_the_whole_document_is_checked_before_any_work(banked):
    blocks = [HEAD + models(""), HEAD + models('hed = "mha"'), HEAD + models('recipe = "papr"')]
    path = document(banked, "```\n```comparison\n".join(blocks))
    assert run("heads", "report", path, "--study", banked, fails=True).stderr.count(", line") == 2
    assert records(banked) == {}


def test_lists_make_a_grid_whose_models_share_backbones(study):
    tuned = 'tune = ["none", "next-frame", "supervised"]\nannot = [1, 0.5]\nseed = 0'
    path = document(study, SMALL + models(tuned, 'name = "Other"\nhead = ["mha", "lstm"]'))
    plan = run_json("heads", "report", path, "--dry-run", "--study", study)
    kinds = [step["step"] for step in plan]
    assert [kinds.count(kind) for kind in ("extract", "tune", "train")] == [1, 3, 8]
    assert all(step["estimate_s"] > 0 for step in plan)
    assert not any((study / made).exists() for made in ("bank", "runs", "reports"))


def test_work_from_the_command_line_counts_as_cached(banked):
    heads.train("mha", study=banked, steps=5)
    same = 'backbone = "resnet18"\nweights = "random"\nsize = 32\ngrid = 2\nviews = 2\nsteps = 5\n'
    path = document(banked, same + models('head = ["mha", "lstm"]'))
    ((step, name),) = to_do(path)
    assert step == "train" and name.startswith("resnet18-lstm")


def test_a_changed_label_file_redoes_exactly_what_depends_on_it(study):
    rows = [f"{s}{t},{s},{task}" for s in "ABC" for t, task in ((1, "knots"), (2, "pegs"))]
    write(study / "trials.csv", "\n".join(["video,subject,task", *rows]))
    path = document(study, SMALL + models('tune = ["none", "next-frame", "supervised"]'))
    first = heads.report(path, study=study)
    before, page = records(study), first.path.read_bytes()
    weights = {file: file.stat().st_mtime_ns for file in study.glob("bank/*/*.safetensors")}
    assert (len(before), to_do(path)) == (6, [])
    assert heads.report(path, study=study).rows == first.rows
    assert records(study) == before
    assert not (first.path.parent / "earlier").exists()

    edit(study / "labels/A1.csv", "0,4", "0,3")
    assert [step for step, _ in to_do(path)] == ["train", "train", "tune", "train"]
    shown = heads.report(path, study=study, train=False)
    assert {row["task"]: row["stale"] for row in shown.rows} == {"knots": True, "pegs": False}
    assert records(study) == before
    assert (first.path.parent / "earlier/1/index.html").read_bytes() == page

    assert heads.report(path, study=study).stale == {}
    redone = {name for name, record in records(study).items() if record != before[name]}
    assert redone == {name for name in before if name.startswith("knots")}
    tuned = sorted(file for file, then in weights.items() if file.stat().st_mtime_ns != then)
    # The fold that tests subject A never learned from that file.
    assert [file.stem for file in tuned] == ["fold-1", "fold-2"]
    assert all("knots" in file.parent.name and "supervised" in file.parent.name for file in tuned)


def test_a_cached_report_imports_neither_torch_nor_matplotlib(banked):
    path = document(banked, HEAD + models('head = "linear"'))
    heads.report(path, study=banked)
    code = "import heads, sys; heads.report('paper.md', study=sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, banked], text=True).split()
    assert "heads.reporting.command" in modules
    assert not {"torch", "matplotlib"} & set(modules)


class Broken(heads.Head):
    def __init__(self, **shape):
        raise ValueError("out of luck")


def test_a_failed_model_is_shown_and_stops_no_other(banked):
    broken = f'name = "Bad"\nhead = "{__name__}:Broken"'
    path = document(banked, HEAD + models(broken, 'name = "Good"\nhead = "linear"'))
    printed = run("heads", "report", path, "--study", banked, fails=True).stdout
    assert "Bad (failed): ValueError: out of luck" in printed
    assert [found.settings.head for found in heads.list_runs(banked)] == ["linear"]
    table = (banked / "reports/paper/tables/1-frame-scores.csv").read_text(encoding="utf-8")
    assert [line.split(",")[0] for line in table.splitlines()] == ["Model", "Good", "Bad (failed)"]


def test_an_interrupted_report_goes_on_where_it_stopped(banked, monkeypatch):
    def train(head, **options):
        if head == "mha":
            raise KeyboardInterrupt
        return heads.train(head, **options)

    path = document(banked, HEAD + models('head = ["linear", "mha"]'))
    with monkeypatch.context() as patched:
        patched.setattr("heads.comparison.steps.train", train)
        assert run("heads", "report", path, "--study", banked, fails=True).exit_code == 130
    before = records(banked)
    partly = run_json("heads", "report", path, "--no-train", "--study", banked)
    assert [row["marks"] for row in partly] == [[], ["not run"]]
    assert len(heads.report(path, study=banked).runs) == 2
    assert len(before) == 1 and before.items() <= records(banked).items()


def test_a_run_whose_features_fell_behind_is_stale_and_no_error(banked):
    path = document(banked, HEAD + models('head = "linear"'))
    heads.report(path, study=banked)
    add_trial(banked, "A1", seed=7)
    (why,) = heads.report(path, study=banked, train=False).stale.values()
    assert "'A1' is stale in the set" in why


def test_a_quick_trial_has_its_own_names_and_stamps_every_table(study):
    path = document(study, models('backbone = "resnet18"\nhead = ["linear", "mha"]'))
    made = heads.report(path, study=study, quick=True)
    (stored,) = featbank.open_bank(study).values()
    assert all(found.name.startswith("quick.") for found in (stored, *made.runs))
    assert (stored.spec.weights, made.path.parent.name) == ("random", "paper-quick")
    assert len(to_do(path)) == 3
    for found in (made, heads.report(study=study)):
        tables = list(found.path.parent.glob("tables/*"))
        assert tables and all("quick trial" in t.read_text(encoding="utf-8") for t in tables)
        assert all("quick trial" in row["marks"] for row in found.rows)


@pytest.mark.parametrize(("name", "runs"), [("gazis2022", 9), ("men2024", 17)])
def test_a_built_in_can_be_copied_and_planned(study, monkeypatch, name, runs):
    monkeypatch.chdir(study)
    run("heads", "report", "--copy", name)
    rows = heads.report(f"{name}.md", train=False).rows
    assert [row["marks"] for row in rows] == [["not run"]] * runs + [["quoted"]] * 9
    write(study / f"{name}.md", "mine")
    assert "exists already" in run("heads", "report", "--copy", name, fails=True).stderr
    assert (study / f"{name}.md").read_text() == "mine"
