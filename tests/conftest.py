import os
import shutil

import pytest
import torch

import featbank
from tests.helpers import TINY, make_study
from tests.trained import make_trained

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is first imported


@pytest.fixture
def study(tmp_path):
    """Six labelled videos of three subjects."""
    return make_study(tmp_path / "study")


@pytest.fixture(scope="session")
def _banked(tmp_path_factory):
    root = make_study(tmp_path_factory.mktemp("banked"))
    featbank.extract("resnet18", study=root, grid=2, views=2, **TINY)
    return root


@pytest.fixture
def banked(_banked, tmp_path):
    """The same study, with the set 'resnet18'."""
    return shutil.copytree(_banked, tmp_path / "study")


@pytest.fixture
def undrawn(monkeypatch):
    """Reports leave their figures empty, for tests that look at none. Drawing takes seconds."""

    def save(figure, folder):
        (folder / f"{figure.name}.png").touch()

    monkeypatch.setattr("heads.reporting.figures.canvas.save", save)


@pytest.fixture(scope="session")
def _trained(tmp_path_factory):
    return make_trained(tmp_path_factory.mktemp("trained"))


@pytest.fixture
def trained(_trained, tmp_path):
    return shutil.copytree(_trained, tmp_path / "study")
