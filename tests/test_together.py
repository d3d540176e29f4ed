"""Fits that train together, and folds that train a part at a time."""

import signal
import sys
import threading
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch
from torch import nn

import featbank
import heads
from benchmarks.banks import SET, make_bank
from featbank.study.folder import Study
from heads import features, fitting, material, on_bank, replaying
from heads.models import HEADS, find_head
from heads.planning import Planner
from heads.recipes import DEFAULT
from tests.helpers import edit, write

CPU, RUNS = torch.device("cpu"), count()


class Dropping(heads.WindowHead):
    """It draws on torch's global random state, and has buffers that training changes."""

    look_back = 0

    def __init__(self, **shape):
        super().__init__(**shape)
        self.embed = nn.Sequential(nn.Dropout(0.5), nn.Linear(self.feature_dim, self.num_gestures))
        self.classify = nn.Sequential(nn.Flatten(), nn.BatchNorm1d(self.num_gestures))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = make_bank(tmp_path_factory.mktemp("made-up"), videos=3, rows=700, width=6)
    write(root / "one.csv", "video,fold\nvideo0,test\nvideo1,train\nvideo2,train")
    return root


@pytest.fixture
def cores(monkeypatch):
    def set_cores(number):
        monkeypatch.setattr(on_bank, "usable_cores", lambda: number)
        monkeypatch.setattr(torch, "get_num_threads", lambda: number)

    before = torch.get_num_threads()
    yield set_cores
    torch.set_num_threads(before)


@pytest.fixture
def in_parts(monkeypatch):
    """No fold fits in memory, and each video is cut."""
    monkeypatch.setattr(material, "HELD_BYTES", 50_000)
    monkeypatch.setattr(material, "PART_BYTES", 50_000)
    monkeypatch.setattr(material, "MARGIN_ROWS", 16)
    monkeypatch.setattr(features, "NARROW_BLOCK_ROWS", 100)
    for module in (material, features):
        monkeypatch.setattr(module, "STRETCH_ROWS", 200)


def train(root, head="linear", **options):
    usual = {"steps": 4, "batch": 2, "device": "cpu", "name": f"run{next(RUNS)}"}
    return heads.train(head, study=root, **usual | options)


def held_out(run, seed=None):
    return np.stack([run.predictions(video, seed).probabilities for video in run.held_out])


def material_of(root, whole=False):
    stored = featbank.open_bank(root)[SET]
    labels = {v: r.segments for v, r in Planner(Study(root)).dataset(()).recordings.items()}
    sets = [features.Features(stored, CPU, "all", "video0")]
    return material.Material(sets, labels, DEFAULT, "name", whole=whole)


def fits_of(found, name, seeds):
    def one(seed):
        torch.manual_seed(seed)
        head = find_head(name)(feature_dim=2 * found.width, num_gestures=len(found.gestures))
        return fitting.Fit(head=head.to(found.device), material=found, steps=3, seed=seed)

    return list(map(one, seeds))


def trained(fits):
    recipe = replace(DEFAULT, batch=2)
    stacks = fitting.stacks(fits, recipe)
    for stack in stacks:
        fitting.fit(stack, recipe)
    return len(stacks), [[point["loss"] for point in one.curve] for one in fits]


@pytest.mark.parametrize("head", ["tcn", f"{__name__}:Dropping"])
def test_a_seed_alone_on_one_core_equals_itself_among_others_on_four(root, cores, head):
    state = torch.get_rng_state()
    cores(1)
    alone = train(root, head, seed=1)
    cores(4)
    together = train(root, head, seeds=2)
    assert np.array_equal(held_out(together, 1), held_out(alone))
    torch.testing.assert_close(*(run.model(1, 2).state_dict() for run in (together, alone)))
    assert torch.equal(state, torch.get_rng_state())


def test_a_transposed_weight_learns_as_any_other(root):
    usual, turned = (fits_of(material_of(root), "tcn", [0]) for _ in range(2))
    for weight in turned[0].head.parameters():
        weight.data = weight.data.t().contiguous().t()
    np.testing.assert_allclose(trained(turned)[1], trained(usual)[1], rtol=1e-4)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("name", [*HEADS, f"{__name__}:Dropping"])
def test_a_stack_trains_each_head_as_if_alone_and_keeps_a_nan_to_itself(root, name, monkeypatch):
    found = material_of(root)
    alone, together = fits_of(found, name, [0, 1]), fits_of(found, name, [2, 0, 1])
    _, expected = trained(alone)
    next(together[0].head.parameters()).data.fill_(torch.nan)
    monkeypatch.setattr(fitting, "STACKED_ON", {"cpu"})
    stacks, (broken, *losses) = trained(together)
    assert stacks == (3 if name in ("lstm", "gru") or ":" in name else 1)
    assert np.isnan(broken).all()
    np.testing.assert_allclose(losses, expected, rtol=1e-4)
    rows = torch.randn(1, 20, 2 * found.width)
    torch.testing.assert_close(together[1].head(rows), alone[0].head(rows), atol=1e-3, rtol=0)


def test_folds_that_differ_in_gestures_stack_apart(tmp_path, monkeypatch):
    root = make_bank(tmp_path, videos=3, rows=90, width=6)
    edit(root / "labels/video0.csv", ",G", ",rare")
    expected = train(root, seeds=2)
    assert len({tuple(fold["gestures"]) for fold in expected.record["folds"]}) > 1
    monkeypatch.setattr(fitting, "STACKED_ON", {"cpu"})
    np.testing.assert_allclose(held_out(train(root, seeds=2), 1), held_out(expected, 1), atol=1e-3)


def refusing(function, example):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize(
    ("capture", "falls_back"),
    [
        (lambda function, example: function, False),
        (lambda function, example: lambda draws: 2 * function(draws), True),
        (lambda function, example: lambda draws: function(example), True),
        (refusing, True),
    ],
)
def test_a_graph_that_fails_or_differs_changes_nothing(
    root, capture, falls_back, monkeypatch, caplog
):
    found = material_of(root)
    expected = trained(fits_of(found, "mha", [0]))
    monkeypatch.setattr(fitting, "GRAPHED_ON", {"cpu"})
    monkeypatch.setattr(replaying, "_capture", capture)
    with caplog.at_level("INFO", replaying.log.name):
        assert trained(fits_of(found, "mha", [0])) == expected
    assert ("without a CUDA graph" in caplog.text) == falls_back


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("head", HEADS)
def test_a_gpu_trains_as_the_cpu_does(root, head):
    ours, theirs = (train(root, head, seeds=2, device=device) for device in ("cuda", "cpu"))
    losses = [[p["loss"] for p in run.record["folds"][0]["curve"]] for run in (ours, theirs)]
    np.testing.assert_allclose(*losses, rtol=0.05)


@pytest.mark.skipif(sys.platform == "win32", reason="signals a thread")
def test_ctrl_c_stops_every_worker_and_leaves_no_run(root, cores, monkeypatch):
    steps, threads = count(), threading.active_count()

    def annealed(step, _):
        if next(steps) == 5:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return 1

    cores(2)
    monkeypatch.setattr(fitting, "annealed", annealed)
    with pytest.raises(KeyboardInterrupt):
        train(root, steps=10**6, name="endless")
    assert threading.active_count() <= threads
    assert not (root / "runs/endless").exists()


@pytest.mark.parametrize("whole", [False, True])
def test_parts_hold_every_target_once_with_the_mean_of_its_whole_video(root, in_parts, whole):
    found, stored = material_of(root, whole), featbank.open_bank(root)[SET]
    rows = [found.projections[0](torch.from_numpy(stored[video])) for video in stored]
    means = [r.cumsum(0) / torch.arange(1, 701)[:, None] for r in rows]
    expected = torch.cat(
        [torch.cat(rows), torch.cat([m[[-1] * 700] if whole else m for m in means])], 1
    )
    parts, shares = zip(*found.rounds(100, (), np.random.default_rng(0)), strict=True)
    seen = torch.cat([torch.cat([p.rows[0], p.means[0]], -1)[0, p.labelled(())] for p in parts])
    assert len(parts) > 2
    assert sum(shares) == 100
    torch.testing.assert_close(seen.sort(0).values, expected.sort(0).values, atol=1e-4, rtol=0)


@pytest.mark.parametrize("options", [{"steps": 60, "batch": 4}, {"recipe": "paper", "steps": 7}])
def test_a_fold_in_parts_trains_as_well_as_a_whole_one(root, options, request):
    whole = train(root, split="one.csv", **options)
    request.getfixturevalue("in_parts")
    parted = train(root, split="one.csv", **options)
    assert parted.record["folds"][0]["curve"][-1]["step"] == options["steps"]
    assert not np.array_equal(held_out(parted), held_out(whole))
    assert parted.scores["frame"]["accuracy"] > whole.scores["frame"]["accuracy"] - 10
    rows = torch.from_numpy(featbank.open_bank(root)[SET]["video0"])
    np.testing.assert_allclose(parted.model(0, 0).predict([rows]), held_out(parted)[0], atol=1e-4)


def test_steps_grow_with_a_study_beyond_the_size_of_jigsaws():
    rows = 600, 3000, 6000, 26_000, 120_000, 153_600_000
    assert list(map(DEFAULT.steps, rows)) == [100, 250, 500, 500, 1000, 100_000]
