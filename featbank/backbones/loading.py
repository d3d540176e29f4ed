"""Building a backbone with its weights. Every key and shape must fit."""

import pickle
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from featbank.backbones import find_architecture
from featbank.backbones.base import Backbone, State
from featbank.backbones.keras import read_keras
from featbank.backbones.weights import RANDOM, Pretrained, Weights
from featbank.bank.spec import SetSpec
from featbank.devices import seeded
from featbank.errors import FeatbankError

CALIBRATION_VOLUMES = 16


def load_backbone(spec: SetSpec, weights: Weights) -> Backbone:
    """In evaluation mode, on the CPU."""
    architecture = find_architecture(spec.backbone)
    with seeded("random weights"):
        backbone = architecture.build(spec.geometry)
        if weights.identity == RANDOM:
            _calibrate(backbone, min(architecture.frames, 8), max(architecture.min_size, 64))
    if weights.source is not None:
        path = weights.source.fetch() if isinstance(weights.source, Pretrained) else weights.source
        state = tuned_part(weights, "backbone") if weights.history else backbone.adapt(_read(path))
        _load(backbone, state, path)
    return backbone.eval()


def tuned_part(weights: Weights, part: str) -> State:
    """The tensors of the 'backbone' or the 'readout' in weights that we tuned."""
    assert isinstance(weights.source, Path)
    state, prefix = load_file(weights.source), f"{part}."
    return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}


def _load(backbone: Backbone, state: State, path: Path) -> None:
    def sized(state: State) -> dict[str, tuple[int, ...]]:
        return {k: tuple(v.shape) for k, v in state.items() if not k.endswith("batches_tracked")}

    found, wanted = sized(state), sized(backbone.state_dict())
    problems = [
        *(f"{key} is missing" for key in wanted if key not in found),
        *(f"{key} is unexpected" for key in found if key not in wanted),
        *(f"{k} is {found[k]}, not {s}" for k, s in wanted.items() if found.get(k, s) != s),
        *(f"{key} is not finite" for key, values in state.items() if not values.isfinite().all()),
    ]
    if problems:
        more = f"; and {len(problems) - 3} more" if len(problems) > 3 else ""
        raise FeatbankError(
            f"{path}: these weights do not fit the backbone: {'; '.join(problems[:3])}{more}. "
            "Check --backbone and --weights."
        )
    backbone.load_state_dict(state, strict=False)  # BatchNorm's step counters may be absent


def _read(path: Path) -> State:
    """Tensors only: no code in the file is run."""
    try:
        if path.suffix.lower() in (".h5", ".hdf5"):
            return read_keras(path)
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        state = torch.load(path, map_location="cpu", weights_only=True)
        state = state.get("state_dict", state.get("model_state", state))
        if all(isinstance(values, Tensor) for values in state.values()):
            return {key.removeprefix("module."): values for key, values in state.items()}
    except (
        *(OSError, EOFError, RuntimeError, LookupError, AttributeError, ValueError),
        *(pickle.UnpicklingError, SafetensorError),
    ):
        pass
    raise FeatbankError(
        f"{path}: damaged, or not a file of plain weights. "
        "Give a PyTorch state dict, a .safetensors file or a Keras .h5 file."
    )


def _calibrate(backbone: Backbone, frames: int, side: int) -> None:
    """Set BatchNorm's statistics from made-up frames, so that a signal reaches the last layer."""
    norms = [m for m in backbone.modules() if isinstance(m, nn.BatchNorm2d | nn.BatchNorm3d)]
    if not norms:
        return
    size = (frames, side, side)
    made_up = sum(
        F.interpolate(torch.randn(CALIBRATION_VOLUMES, 3, 2, n, n), size, mode="trilinear")
        for n in (1, 4, 16)
    )
    momenta = [norm.momentum for norm in norms]
    for norm in norms:
        norm.momentum = 1.0
        nn.init.ones_(norm.weight)
        # With mostly open ReLUs, a deep random network does not amplify rounding errors.
        nn.init.constant_(norm.bias, 1.0)
    with torch.no_grad():
        backbone.train()(made_up * 0.5)
    for norm, momentum in zip(norms, momenta, strict=True):
        norm.momentum = momentum
