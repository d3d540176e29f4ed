"""Finding the weights that made a set, to embed other videos as it did."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from featbank.backbones import find_architecture
from featbank.backbones.weights import RANDOM, Weights, find_weights
from featbank.bank import Bank, SetSpec, TunedSet
from featbank.errors import FeatbankError
from featbank.files import file_sha256, replacing


def keep_weights(bank: Bank, name: str, weights: Weights) -> None:
    """Copy a user's file of weights beside its set: the original may move or change."""
    if isinstance(weights.source, Path) and name in bank:
        kept = bank.kept_weights(name) / (weights.identity[:16] + weights.source.suffix)
        if not kept.exists() or file_sha256(kept) != weights.identity:
            with replacing(kept) as draft:
                shutil.copyfile(weights.source, draft)


def weights_of(bank: Bank, name: str, spec: SetSpec) -> Weights:
    """`spec` is that of the set, or of one of its folds."""
    architecture, stored = find_architecture(spec.backbone), bank[name]
    places: Iterable[str | Path | None]
    if isinstance(stored, TunedSet):
        tuned = bank.backbones(str(stored.spec.tuned_from))
        numbers = [k for k in stored.fold_numbers if stored.fold(k).spec == spec]
        places = (path for path in map(tuned.weights_path, numbers) if path.exists())
    elif spec.weights in (RANDOM, architecture.own_weights):
        places = [RANDOM if spec.weights == RANDOM else None]
    else:
        named = architecture.pretrained.items()
        places = [
            *bank.kept_weights(name).glob(f"{spec.weights[:16]}*"),
            *(key for key, found in named if found.sha256 in (None, spec.weights)),
        ]
    for place in places:
        if (weights := find_weights(architecture, place)).identity == spec.weights:
            return weights
    raise FeatbankError(
        f"{stored.path}: the backbone that made this set is gone, or has changed since. "
        "Run the command that made the set again, with the same weights."
    )
