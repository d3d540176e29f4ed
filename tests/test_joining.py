"""Several sets as one input, several heads as one model, and looking ahead."""

import numpy as np
import pytest
import torch

import featbank
import heads
from featbank import FeatbankError
from tests.documents import document, models
from tests.helpers import run, run_json
from tests.small import NAME, SMALL
from tests.trained import FLAT, PLAIN, train

BOTH = "frame,volume"


def test_a_joined_run_reads_each_set_and_keeps_it(trained):
    found = train(trained, "tcn", features=["frame", "volume"], steps=None, batch=2)
    assert (found.summary()["features"], found.summary()["lookback_s"]) == (BOTH, None)
    assert found.scores["frame"]["accuracy"] > 80
    model, rows = found.model(0, 0), [torch.randn(9, 80), torch.randn(9, 16)]
    for changed in ([rows[0] + 1, rows[1]], [rows[0], rows[1] + 1]):
        assert not torch.allclose(model.predict(changed), model.predict(rows))
    assert "is used by" in run("featbank", "remove", "frame", "--study", trained, fails=True).stderr


def test_a_leak_in_any_joined_set_is_refused(trained):
    featbank.tune(study=trained, name="all", split="none", **SMALL | {"steps": 1})
    with pytest.raises(FeatbankError, match="The set 'all'"):
        train(trained, features="frame,all")


def test_sets_of_two_rates_are_not_joined(trained):
    featbank.extract(FLAT, study=trained, name="slow", fps=2, **PLAIN)
    with pytest.raises(FeatbankError, match="30 rows at 5 fps and 12 at 2 fps"):
        train(trained, features="frame,slow")


def test_an_average_is_the_mean_of_heads_that_differ(trained):
    found = train(trained, "gru,mha", features="volume", average=2, decoder=False)
    model, rows = found.model(0, 0), torch.randn(1, 32)
    each = torch.cat(
        [head(torch.cat([rows[:, :16], 0 * rows[:, :16]], 1)[None]) for head in model.heads]
    )
    assert len({tuple(logits.tolist()) for logits in each[:, 0]}) == 4
    model.projections, model.temperature = torch.nn.ModuleList(), torch.ones(())
    torch.testing.assert_close(model.predict([rows[:, :16]]), each.softmax(-1).mean(0).detach())


@pytest.mark.parametrize(("ahead", "rows"), [(0, 0), (0.2, 1), (3, 15), ("all", None)])
@pytest.mark.parametrize("head", ["tcn", "transformer"])
def test_a_model_looks_exactly_as_far_ahead_as_its_run_says(trained, head, ahead, rows):
    found = train(trained, head, features="volume", lookahead=ahead)
    assert found.summary()["lookahead_s"] == (None if rows is None else ahead)
    model, video = found.model(0, 0), torch.randn(40, 16)
    changed = torch.cat([video[:30], video[30:] + 1])
    differs = np.abs(model.scores([video]) - model.scores([changed])).max(1) > 0
    assert differs.argmax() == (0 if rows is None else 30 - rows)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--lookahead", "soon"), "0 to 60 seconds, or 'all'"),
        (("--lookahead", "nan"), "0 to 60 seconds, or 'all'"),
        (("--head", "gru,,tcn"), "Give each name once"),
        (("--head", "gru,tnc"), "Did you mean 'tcn'"),
        (("--average", 0), "--average from 1"),
        (("--head", "gru", "--recipe", "paper"), "reads whole videos"),
    ],
)
def test_bad_options_are_refused(banked, flags, message):
    assert message in run("heads", "train", "--study", banked, *flags, fails=True).stderr


def test_a_document_makes_the_sets_that_its_models_join(trained, undrawn):
    sets = f'[[set]]\nname = "mine"\nbackbone = "{NAME}"\ntune = "supervised"\ntune_steps = 2\n'
    joined = models('features = "frame, mine"\nlookahead = [0, "all"]\nhead = "gru"')
    path = document(trained, 'split = "one.csv"\nsteps = 2\n' + sets + joined)
    assert [step.step for step in heads.plan_report(path, study=trained)] == [
        "tune",
        *["train"] * 2,
    ]
    rows = run_json("heads", "report", path, "--study", trained)
    assert [row["lookahead_s"] for row in rows] == [0, None]
    assert all(step.cached for step in heads.plan_report(path, study=trained))
    methods = (trained / "reports/paper/methods.txt").read_text(encoding="utf-8")
    assert "joined with features from" in methods


@pytest.mark.parametrize(
    ("own", "model", "message"),
    [
        ("fps = 2", 'features = "frame,mine"', "line 9: sets at 5 and 2 fps cannot be joined"),
        ("", 'features = "all,mine"', "line 9: The set 'all'"),
        ("", 'features = "mien"', "line 9: .* Did you mean 'mine'"),
        ("", f'backbone = "{NAME}"', "line 4: no model has 'mine'"),
        ("", 'features = "mine"\nhead = "gru"\nrecipe = "paper"', "line 8: .* reads whole videos"),
    ],
)
def test_a_join_that_cannot_run_is_refused_before_any_work(trained, own, model, message):
    if "all" in model:
        featbank.tune(study=trained, name="all", split="none", **SMALL | {"steps": 1})
        model += '\nsplit = "louo"'
    path = document(trained, f'[[set]]\nname = "mine"\nbackbone = "flow"\n{own}\n' + models(model))
    with pytest.raises(FeatbankError, match=message):
        heads.plan_report(path, study=trained)


def test_a_frozen_set_takes_its_name_and_a_trial_keeps_the_rate_of_its_partner(trained, undrawn):
    joined = models('features = "frame,mine"\nhead = "linear"\nsplit = "one.csv"')
    path = document(trained, '[[set]]\nname = "mine"\nbackbone = "flow"\n' + joined)
    assert heads.plan_report(path, study=trained)[0].name == "mine"
    assert not heads.report(path, study=trained, quick=True).failed


@pytest.mark.parametrize("head", ["argmax", "tcn"])
def test_a_decoder_on_a_tuned_set_is_no_surer_than_it_should_be(trained, head):
    featbank.tune(study=trained, name="tuned", split="one.csv", **SMALL | {"steps": 1})
    plain, decoded = (
        train(trained, head, features="tuned", decoder=on).predictions("A1").probabilities
        for on in (False, True)
    )
    assert not np.allclose(plain, decoded)
    assert decoded.max(1).mean() < plain.max(1).mean() + 0.2
