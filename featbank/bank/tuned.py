"""A backbone for each fold, and the features of each."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from featbank.bank.feature_set import FeatureSet, Floats
from featbank.bank.nodes import read_set_record
from featbank.bank.spec import SetSpec
from featbank.errors import FeatbankError

MANIFEST = "tuning.json"


class TunedBackbones:
    """The folder bank/<name>.tuned: for each fold its weights, curve and checkpoint."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """`settings`, and `folds`: each fold's name and the hash of its inputs."""
        try:
            return dict(json.loads((self.path / MANIFEST).read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            raise FeatbankError(f"{self.path}: not ours, or damaged. Move it away.") from None

    def weights_path(self, fold: int) -> Path:
        return self.path / f"fold-{fold}.safetensors"


class TunedSet(Mapping[str, Floats]):
    """One feature set for each fold. With a single fold, it maps videos to rows as that does."""

    def __init__(self, path: Path) -> None:
        record = read_set_record(path)
        self.path, self.name = path, path.stem
        self.spec = SetSpec.from_json(record["spec"])
        self.tuning: dict[str, Any] = record["tuning"]

    @property
    def fold_numbers(self) -> list[int]:
        """Those that are there. After an interruption, some may not be."""
        numbered = (re.fullmatch(r"fold-(\d+)", path.name) for path in self.path.iterdir())
        return sorted(int(match[1]) for match in numbered if match)

    @cached_property
    def folds(self) -> list[FeatureSet]:
        return [self.fold(number) for number in self.fold_numbers]

    def fold(self, number: int) -> FeatureSet:
        """The features from the backbone of one fold, counted from 0."""
        if not self.fold_path(number).exists():
            raise FeatbankError(f"The set '{self.name}' has no fold {number}.")
        return FeatureSet(self.fold_path(number), self.name)

    def fold_path(self, number: int) -> Path:
        return self.path / f"fold-{number}"

    def lag(self) -> str | None:
        """What is wrong, unless there is a fold for each of its backbones as they are now."""
        backbones = TunedBackbones(self.path.with_name(f"{self.spec.tuned_from}.tuned"))
        if backbones.path.exists():
            is_whole = [f.inputs for f in self.folds] == [
                f["inputs"] for f in backbones.manifest["folds"]
            ]
        else:
            is_whole = bool(self.folds)
        if is_whole:
            return None
        return (
            f"The set '{self.name}' is unfinished, or older than its backbones. "
            "Run the command that made it again."
        )

    def __getitem__(self, video: str) -> Floats:
        if len(self.folds) != 1:
            raise FeatbankError(
                f"The set '{self.name}' has other rows for each fold. Use .fold(k)['{video}']."
            )
        return self.folds[0][video]

    def __iter__(self) -> Iterator[str]:
        return iter(self.folds[0] if self.folds else ())

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __contains__(self, video: object) -> bool:
        return video in list(iter(self))

    def __repr__(self) -> str:
        return f"<TunedSet '{self.name}': {len(self.folds)} folds, {len(self)} videos>"

    def summary(self) -> dict[str, Any]:
        first = self.folds[0].summary() if self.folds else {"videos": 0, "rows": 0}
        described = {"set": self.name, **self.spec.to_json(), "tuning": self.tuning}
        return first | described | {"folds": len(self.folds)}
