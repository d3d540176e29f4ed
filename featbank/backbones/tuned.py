"""Weights that we tuned: one safetensors file, with its history in the header."""

import json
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
from featbank.files import replacing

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
    header = json.dumps({"format": FORMAT_VERSION} | record)
    arrays = {key: np.array(values, order="C") for key, values in state.items()}
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, {"featbank": header}))


def read_history(path: Path) -> History | None:
    """None for a file that we did not tune."""
    try:
        with safe_open(path, "numpy") as file:
            record = json.loads((file.metadata() or {})["featbank"])
    except (OSError, SafetensorError, KeyError):
        return None
    if record.pop("format") > FORMAT_VERSION:
        raise FeatbankError(f"{path}: made by a newer featbank. Upgrade to read it.")
    record["spec"] = SetSpec.from_json(record["spec"])
    record["exposure"] = Exposure.from_json(record["exposure"])
    record["gestures"] = tuple(record["gestures"])
    return History(**record)
