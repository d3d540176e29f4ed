"""A model in one safetensors file: tensors, and in its header a JSON record of all else."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from torch import nn

from featbank import __version__
from featbank.backbones import find_architecture
from featbank.backbones.base import State
from featbank.backbones.tuned import checksums
from featbank.bank import SetSpec
from featbank.devices import seeded
from featbank.errors import FeatbankError
from featbank.files import replacing, sealed
from heads.model import Model
from heads.use.context import Context
from heads.use.parts import Layers, Member, Network, Parts, ReadoutShape, Softmax, takers_of

FORMAT_VERSION = 1
KEY = "featbank-model"  # of the record, among the header's metadata
Record = dict[str, Any]
Arrays = dict[str, NDArray[Any]]


def write_model(path: Path, parts: Parts) -> None:
    if path.exists() and not _is_ours(path):
        raise FeatbankError(f"{path} exists, and is not a model file. Choose another name.")
    networks = list(takers_of(parts.members))
    layers = [network.layers() for network in networks]
    modules: dict[str, object] = {f"folds/{m.number}": m.model for m in parts.members}
    for index, found in enumerate(layers):
        modules |= {f"backbones/{index}": found.backbone, f"readouts/{index}": found.readout}
    arrays = {
        f"{prefix}/{key}": values.cpu().contiguous().numpy()
        for prefix, module in modules.items()
        if isinstance(module, nn.Module)
        for key, values in module.state_dict().items()
    }
    record = {
        "format": FORMAT_VERSION,
        "featbank": __version__,
        "name": parts.name,
        "gestures": parts.gestures,
        "fps": str(parts.fps),
        "backbones": [
            {"spec": n.spec.to_json(), "readout": own.readout_shape and asdict(own.readout_shape)}
            for n, own in zip(networks, layers, strict=True)
        ],
        "folds": [
            {
                "number": member.number,
                "backbones": list(map(networks.index, member.networks)),
                "gestures": member.model.gestures,
                "model": member.model.describe() if isinstance(member.model, Model) else None,
                "held_out": sorted(member.held_out),
                "trained_on": sorted(member.trained_on),
            }
            for member in parts.members
        ],
        "context": parts.context().to_json(),
        "tensors": checksums(arrays),
    }
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, {KEY: json.dumps(sealed(record))}))


def read_model(path: Path, allow: Collection[str] = ()) -> Parts:
    """Imports no backbone or head of a user's own, unless its 'module:name' is in `allow`."""
    with _refusing_damage(path), seeded("built to be overwritten"):
        record, arrays = _read(path)
        if strangers := [name for name in _own_code(record) if name not in allow]:
            raise FeatbankError(
                f"{path}: it needs Python code from outside featbank: {strangers[0]!r}. If you "
                f"have that module and trust it, name it with --allow (in Python, allow=[...])."
            )
        networks = [_network(own, arrays, index) for index, own in enumerate(record["backbones"])]
        context = Context.from_json(record["context"])
        return Parts(
            name=record["name"],
            gestures=tuple(record["gestures"]),
            descriptions=context.descriptions,
            fps=Fraction(record["fps"]),
            members=[_member(fold, networks, arrays) for fold in record["folds"]],
            context=lambda: context,
        )


def _is_ours(path: Path) -> bool:
    try:
        with safe_open(path, "numpy") as file:
            return KEY in (file.metadata() or {})
    except (OSError, SafetensorError):
        return False


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except FeatbankError:  # some are KeyErrors too
        raise
    except (SafetensorError, LookupError, TypeError, ValueError, AttributeError, RuntimeError):
        raise FeatbankError(
            f"{path}: damaged, or not a model file. Copy it again, or make it with `heads export`."
        ) from None


def _read(path: Path) -> tuple[Record, Arrays]:
    with safe_open(path, "numpy") as file:
        record, names = json.loads(file.metadata()[KEY]), file.keys()
        if record["format"] > FORMAT_VERSION:
            raise FeatbankError(
                f"{path}: model format {record['format']} is newer than this featbank reads "
                f"({FORMAT_VERSION}). Upgrade featbank."
            )
        arrays = {name: file.get_tensor(name) for name in names}
    if record["checksum"] != sealed(record)["checksum"] or record["tensors"] != checksums(arrays):
        raise ValueError("it differs from its checksums")
    return record, arrays


def _own_code(record: Record) -> list[str]:
    """The 'module:name' of each backbone and head that building the model would import."""
    backbones = [found["spec"]["backbone"] for found in record["backbones"]]
    heads = [found["readout"]["head"] or "" for found in record["backbones"] if found["readout"]]
    heads += [head for fold in record["folds"] if fold["model"] for head in fold["model"]["heads"]]
    names = [name for name in backbones if not name.startswith("timm:")] + heads
    return [name for name in names if ":" in name]


def _network(record: Record, arrays: Arrays, index: int) -> Network:
    spec = SetSpec.from_json(record["spec"])
    backbone = find_architecture(spec.backbone).build(spec.geometry)
    backbone.load_state_dict(_state(arrays, f"backbones/{index}/"))
    shape = ReadoutShape(**record["readout"]) if record["readout"] else None
    readout = shape.restore(_state(arrays, f"readouts/{index}/")) if shape else None
    return Network(spec, lambda: Layers(backbone.eval(), readout, shape))


def _member(fold: Record, networks: list[Network], arrays: Arrays) -> Member:
    state = _state(arrays, f"folds/{fold['number']}/")
    return Member(
        number=fold["number"],
        networks=tuple(networks[index] for index in fold["backbones"]),
        model=Model.restore(fold["model"], state) if fold["model"] else Softmax(fold["gestures"]),
        held_out=frozenset(fold["held_out"]),
        trained_on=frozenset(fold["trained_on"]),
    )


def _state(arrays: Arrays, prefix: str) -> State:
    own = (name for name in arrays if name.startswith(prefix))
    return {name.removeprefix(prefix): torch.from_numpy(arrays[name]) for name in own}
