"""Weights that we tuned: one safetensors file, with its history in the header."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from featbank.bank.spec import SetSpec
from featbank.errors import FeatbankError
from featbank.exposure import Exposure
from featbank.files import is_intact, replacing, sealed

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class History:
    spec: SetSpec  # the backbone and geometry that were trained
    objective: str
    map_shape: Sequence[int]  # (C, T, H, W), as the readout takes it
    gestures: tuple[str, ...]  # of the readout's logits
    exposure: Exposure  # over all the tuning that led here
    inputs: str  # a hash of all that training read
    settings: Mapping[str, Any]


def save_tuned(path: Path, state: Mapping[str, NDArray[Any]], history: History) -> None:
    record = vars(history) | {
        "spec": history.spec.to_json(),
        "exposure": history.exposure.to_json(),
    }
    arrays = {key: np.array(values, order="C") for key, values in state.items()}
    header = json.dumps(sealed({"format": FORMAT_VERSION, "tensors": checksums(arrays)} | record))
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, {"featbank": header}))


def is_whole(path: Path) -> bool:
    """Whether weights that we tuned are there, and as they were saved."""
    try:
        with safe_open(path, "numpy") as file:
            record, names = json.loads((file.metadata() or {})["featbank"]), file.keys()
            found = checksums({name: file.get_tensor(name) for name in names})
    except (OSError, SafetensorError, KeyError, ValueError):
        return False
    return is_intact(record) and record.get("tensors", found) == found


def checksums(arrays: Mapping[str, NDArray[Any]]) -> dict[str, int]:
    return {name: zlib.crc32(values.tobytes()) for name, values in arrays.items()}


def read_history(path: Path) -> History | None:
    """None for a file that we did not tune."""
    try:
        with safe_open(path, "numpy") as file:
            record = json.loads((file.metadata() or {})["featbank"])
    except (OSError, SafetensorError, KeyError):
        return None
    if record.pop("format") > FORMAT_VERSION:
        raise FeatbankError(f"{path}: made by a newer featbank. Upgrade to read it.")
    if not is_intact(record | {"format": FORMAT_VERSION}):
        raise FeatbankError(f"{path}: damaged. Copy it again, or tune it again.")
    record = {key: value for key, value in record.items() if key not in ("tensors", "checksum")}
    record["spec"] = SetSpec.from_json(record["spec"])
    record["exposure"] = Exposure.from_json(record["exposure"])
    record["gestures"] = tuple(record["gestures"])
    return History(**record)
