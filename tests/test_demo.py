import numpy as np

import featbank
import heads
from heads.demonstration import draw_study
from tests.helpers import TINY, run, write


def test_the_synthetic_study_can_be_learned_with_a_random_backbone(tmp_path):
    draw_study(tmp_path, operators=3, trials=1)
    found = featbank.check(tmp_path)
    assert (found.problems, len(found.gestures)) == ([], 5)
    orders = [[s.label for s in featbank.read_labels(path)] for path in tmp_path.glob("labels/*")]
    assert len(np.unique(orders, axis=0)) > 1
    featbank.extract("i3d", study=tmp_path, views=2, **TINY)
    assert (
        heads.train("mha", study=tmp_path, steps=60, batch=8).scores["frame"]["accuracy"] > 40
    )  # chance: 20


def test_the_demo_leaves_a_folder_in_use_alone(tmp_path):
    write(tmp_path / "study.toml", "fps = 5")
    assert "not empty" in run("heads", "demo", tmp_path, fails=True).stderr
    assert len(list(tmp_path.iterdir())) == 1
