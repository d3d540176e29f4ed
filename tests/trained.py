"""A small study with features, for tests of what a trained model does."""

import csv
import json
import shutil

import numpy as np
from torch import nn

import featbank
import heads
from tests import small
from tests.helpers import make_study, run, write

FLAT = f"{__name__}:flat"
PLAIN = {"grid": 0, "views": 1, "device": "cpu"}


def flat():
    """A frame backbone."""
    network = nn.Sequential(nn.Conv3d(3, 16, (1, 4, 4), stride=(1, 4, 4)), nn.ReLU())
    network.frames, network.size = 1, 20
    return network


def make_trained(root):
    """Videos A1, B1 and C1 of 30 samples; the sets 'frame' and 'volume'; the run 'run'."""
    make_study(root, trials=1, seconds=2)
    write(root / "study.toml", 'crop = { left = 0.25 }\n[gestures]\nred = "Reach"\n')
    write(root / "one.csv", "video,fold\nA1,test\nB1,train\nC1,train\n")
    featbank.extract(FLAT, study=root, name="frame", **PLAIN | {"grid": 2, "views": 2})
    featbank.extract(small.NAME, study=root, name="volume", stride=2, **PLAIN)
    train(root, name="run", features="volume", split="louo", lookahead=0.4)
    return root


def train(root, head="linear", **options):
    usual = {"split": "one.csv", "steps": 3, "batch": 4, "device": "cpu"}
    return heads.train(head, study=root, **usual | options)


def forget_rows(root, video="A1"):
    """So that `predict` has to embed the video."""
    for group in list(root.glob(f"bank/**/{video}-*")):
        shutil.rmtree(group)


def read_probabilities(path):
    header, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    assert header[0] == "time_s"
    return np.array(rows, float)[:, 1:]


def predicted(root, model, video, *flags):
    files = run("heads", "predict", model, video, "--study", root, "--out", root / "out", *flags)
    return read_probabilities(root / files.stdout.splitlines()[-1])


def followed(root, model, source, *flags):
    result = run("heads", "live", model, source, "--study", root, "--json", "--no-wait", *flags)
    lines = list(map(json.loads, result.stdout.splitlines()))
    assert [line["time_s"] for line in lines] == [k / 5 for k in range(len(lines))]
    for line in lines:
        assert line["gesture"] == max(line["probabilities"], key=line["probabilities"].get)
    return np.array([list(line["probabilities"].values()) for line in lines])


def assert_close(found, expected):
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, atol=1e-4)
