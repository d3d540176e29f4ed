"""From a user's options to a set's spec and weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featbank.backbones import find_architecture
from featbank.backbones.tuned import is_whole, read_history
from featbank.backbones.weights import Weights, find_weights
from featbank.bank import Bank, SetSpec
from featbank.bank.tuned import TunedBackbones
from featbank.errors import FeatbankError
from featbank.geometry import Geometry, Size, parse_size
from featbank.study.folder import Study
from featbank.timeline import Number, parse_fps

VIEWS = 3
LIMITS = {"frames": (1, 256), "stride": (1, 256), "grid": (0, 16), "views": (1, 64)}


@dataclass(frozen=True)
class Source:
    """What makes a set: one set of weights, or a tuned one for each fold."""

    spec: SetSpec
    weights: tuple[Weights, ...]
    tuned: TunedBackbones | None = None

    @property
    def tuning(self) -> dict[str, Any]:
        """The settings that the weights were tuned with, if they are tuned ones of the bank."""
        return dict(self.tuned.manifest["settings"]) if self.tuned else {}


def resolve(
    study: Study,
    backbone: str | None = None,
    *,
    weights: str | Path | None = None,
    fps: Number | None = None,
    frames: int | None = None,
    stride: int | None = None,
    size: Size | None = None,
    grid: int | None = None,
    views: int | None = None,
) -> Source:
    """Options that are left out follow tuned weights, or else the backbone and the study."""
    tuned = Bank(study.bank_path).backbones(str(weights))
    is_tuned = isinstance(weights, str) and tuned.path.exists() and not Path(weights).is_file()
    paths = _tuned_paths(tuned) if is_tuned else [weights]
    history = read_history(Path(paths[0]).expanduser()) if paths[0] else None
    backbone = backbone or (history.spec.backbone if history else "i3d")
    if history and history.spec.backbone != backbone:
        raise FeatbankError(f"{weights} holds weights for {history.spec.backbone}, not {backbone}.")
    architecture = find_architecture(backbone)
    usual = history.spec.geometry if history else architecture.geometry(study.config.fps)
    height, width = (usual.height, usual.width) if size is None else parse_size(size)
    geometry = Geometry(
        fps=usual.fps if fps is None else None if fps == "native" else parse_fps(fps),
        frames=usual.frames if frames is None else frames,
        stride=usual.stride if stride is None else stride,
        height=height,
        width=width,
        crop=study.config.crop,
    )
    if grid is None:
        grid = history.spec.grid if history else architecture.grid
    if views is None:
        views = history.spec.views if history else VIEWS
    counts = {"frames": geometry.frames, "stride": geometry.stride, "grid": grid, "views": views}
    for option, (low, high) in LIMITS.items():
        if not low <= counts[option] <= high:
            raise FeatbankError(f"--{option} must be from {low} to {high}, not {counts[option]}.")
    architecture.check(backbone, geometry)
    found = tuple(find_weights(architecture, path) for path in paths)
    spec = SetSpec(
        backbone=backbone,
        weights=f"tuned:{tuned.name}" if is_tuned else found[0].identity,
        geometry=geometry,
        mean=found[0].normalisation[0],
        std=found[0].normalisation[1],
        grid=grid,
        views=views,
    )
    return Source(spec, found, tuned if is_tuned else None)


def _tuned_paths(tuned: TunedBackbones) -> list[str | Path | None]:
    paths: list[str | Path | None] = []
    for number, fold in enumerate(tuned.manifest["folds"]):
        if (path := tuned.weights_path(number)).exists() and not is_whole(path):
            raise FeatbankError(f"{path}: damaged. Run the command that tuned it again.")
        history = read_history(path)
        if history is None or history.inputs != fold["inputs"]:
            raise FeatbankError(
                f"{tuned.path}: the fold '{fold['name']}' is not tuned yet. "
                "Run the command that began it again."
            )
        paths.append(path)
    return paths
