"""Options that several commands take."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from click import option

Command = Callable[..., None]
BACKBONES = (
    "i3d (the default), r3d, r3d-softplus, r2plus1d, c3d, slowfast, vivit, vjepa2, resnet18, "
    "resnet18-layer3, inception, dinov2, flow, timm:NAME or module:function."
)
GRID = "Also store N×N pooled cells, or 0.  [default: the backbone's, 3 or 4; 0 if tuned]"
VIEWS = "Also store N-1 augmented passes.  [default: 3; 2 if tuned]"
SPLITS = (
    "louo, loso, 5fold, 5fold-subject, holdout, instances, none, or a CSV file.  "
    "[default: by subject where known]"
)


def given(settings: dict[str, Any]) -> dict[str, Any]:
    """Leave the rest to the Python API's defaults."""
    return {key: value for key, value in settings.items() if value is not None}


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, add: add(inner), reversed(options), command)


study = option(
    "--study", default=".", metavar="DIR", help="The study folder.  [default: the current one]"
)
as_json = option("--json", "as_json", is_flag=True, help="Print one JSON value.")
device = option("--device", help="cpu, cuda, cuda:N or mps.  [default: the best one here]")
devices = _together(
    option("--device", help="cpu, cuda:N or mps, or several with commas.  [default: every GPU]"),
    option("--slurm", is_flag=True, help="Run as Slurm jobs, as [slurm] in study.toml says."),
)
task = option("--task", help="Only this task.  [default: each]")
backbone = _together(
    option("--backbone", help=BACKBONES),
    option("--weights", help="A named or tuned set, a file, or random.  [default: pretrained]"),
    option("--fps", help="Samples a second, or native.  [default: the study's, 5]"),
    option("--frames", type=int, help="Frames in a volume.  [default: the backbone's]"),
    option("--stride", type=int, help="Samples between a volume's frames.  [default: 1]"),
    option("--size", help="N or HxW pixels.  [default: the backbone's]"),
)
feature_set = _together(
    option("--name", metavar="SET", help="The feature set.  [default: from the settings]"),
    option("--grid", type=int, metavar="N", help=GRID),
    option("--views", type=int, metavar="N", help=VIEWS),
)
folds = _together(
    task,
    option("--split", help=SPLITS),
    option("--split-seed", type=int, help="Fixes folds and label budgets.  [default: 0]"),
    option("--annot", type=float, help="The share of labels to train with.  [default: 1]"),
    option("--validate", is_flag=True, help="Withhold some training videos, for the curves."),
    option("--transductive", is_flag=True, help="Allow self-supervision on test videos."),
)
schedule = _together(
    option("--recipe", default="default", help="default (ours), or paper."),
    option("--steps", type=int, help="Training steps for each fold.  [default: the recipe's]"),
    option("--batch", type=int, help="Examples in a step.  [default: the recipe's]"),
    option("--seed", default=0, show_default=True, help="Changes only training."),
)
model = _together(
    option("--seed", type=int, help="Of a run with several.  [default: its first]"),
    option("--fold", type=int, metavar="K", help="Use only this fold, counted from 0."),
    option(
        "--allow", multiple=True, metavar="MODULE:NAME", help="Code that a model file may import."
    ),
)
