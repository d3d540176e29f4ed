"""The built-ins, tried on the demo study. It takes minutes: pytest tests/check_built_ins.py"""

import shutil

import pytest

import heads
from heads.demonstration import draw_study
from tests.helpers import run_json

GAZIS = {(name, annot) for name in ("C3Dargmx", "C3DTrans", "SSC3DTrans") for annot in (1, 0.6)}
MEN = ("R(2+1)D", "C3D", "SlowFast", "ViViT", "I3D", "R3D", "R3D-MHA")
OURS = {("Online", 1), ("Whole video", 1)}
MODELS = {  # in an order that gives each of two workers one paper
    "gazis2022": GAZIS | {("I2D+LSTM", 1), ("I3D+LSTM", 1)},
    "best": OURS,
    "men2024": {(name, 1) for name in MEN},
    "laptop": OURS,
}


@pytest.mark.parametrize("name", MODELS)
def test_a_quick_trial_scores_every_model(tmp_path, name):
    draw_study(tmp_path)
    rows = run_json("heads", "report", name, "--quick", "--device", "cpu", "--study", tmp_path)
    ours = [row for row in rows if not row["quoted"]]
    assert {(row["name"], row["annot"]) for row in ours} == MODELS[name]
    assert all(row["gesture"] and "quick trial" in row["marks"] for row in ours)
    assert all(step.cached for step in heads.plan_report(name, study=tmp_path, quick=True))
    shutil.rmtree(tmp_path / "bank")  # gigabytes, which pytest would keep
