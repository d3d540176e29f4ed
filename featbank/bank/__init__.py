"""The feature bank: a folder of Zarr groups, one for each feature set."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from featbank.bank.feature_set import FeatureSet, StoredVideo, read_video
from featbank.bank.nodes import FORMAT_VERSION, read_record, read_set_record, write_record
from featbank.bank.spec import Imported, SetSpec
from featbank.bank.tuned import MANIFEST, TunedBackbones, TunedSet
from featbank.errors import FeatbankError, UnknownName, differences
from featbank.files import check_name, discard, publish, staging
from featbank.video.facts import VideoFacts

__all__ = [
    "AnySet",
    "Bank",
    "FeatureSet",
    "Imported",
    "SetSpec",
    "StoredVideo",
    "TunedSet",
    "open_bank",
]

AnySet = FeatureSet | TunedSet


class Bank(Mapping[str, AnySet]):
    """Maps a set's name to the set."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __getitem__(self, name: str) -> AnySet:
        if name not in self:
            raise UnknownName("feature set", name, self)
        return _open(self._place(name))

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(path.stem for path in self.path.glob("[!.]*.zarr")))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __contains__(self, name: object) -> bool:
        return name in list(iter(self))

    def __repr__(self) -> str:
        return f"<Bank {self.path}: {', '.join(self) or 'empty'}>"

    def only(self) -> str:
        """The name of the set, where a user need not say which."""
        if not self:
            raise FeatbankError(f"{self.path} holds no features. Run `featbank extract`.")
        name, *others = self
        if others:
            raise FeatbankError(f"Choose a set with --features: {', '.join(self)}.")
        return name

    def facts(self, without: str | None = None) -> dict[str, VideoFacts]:
        """Of every video in any set but the one named, even if the set's record is damaged."""
        facts: dict[str, VideoFacts] = {}
        for place in (self._place(name) for name in self if name != without):
            read_record(place)  # refuses a newer format
            groups = [*place.glob("*"), *place.glob("fold-0/*")]
            facts |= {video.name: video.facts for video in filter(None, map(read_video, groups))}
        return facts

    def backbones(self, name: str) -> TunedBackbones:
        """Where tuning under this name keeps its weights, whether it has any or not."""
        return TunedBackbones(self.path / f"{name}.tuned")

    def kept_weights(self, name: str) -> Path:
        """The folder for a copy of the weights file that a set was made with."""
        return self.path / f"{name}.weights"

    def matching(
        self, name: str, spec: SetSpec, tuning: Mapping[str, Any] | None = None, **facts: Any
    ) -> AnySet | None:
        """The set of this name, if there is one. Refuses one that has other settings.

        A damaged record is written anew, with `tuning` or else `facts`.
        """
        if not (place := self._place(check_name("feature set", name))).exists():
            return None
        if (tuning or facts) and read_record(place) is None and _was_made_with(place, spec):
            write_record(place, _record(spec, {"tuning": tuning} if tuning else facts))
        record = read_set_record(place)
        theirs = record["spec"] | record.get("tuning", {})
        if found := differences(theirs, spec.to_json() | dict(tuning or {})):
            raise FeatbankError(
                f"{place} was made with other settings: {found}. Use the same ones, "
                f"choose another --name, or run `featbank remove {name}`."
            )
        return _open(place)

    def create(self, name: str, spec: SetSpec, **facts: Any) -> Path:
        """Make an empty set, unless it is there already. `facts` join its record."""
        while self.matching(name, spec, **facts) is None:
            self._publish(self._place(name), spec, facts, replace=False)
        return self._place(name)

    def create_fold(self, path: Path, spec: SetSpec, **facts: Any) -> None:
        """Make an empty fold of a tuned set, in place of one from other weights."""

        def is_wanting() -> bool:
            record = read_record(path)
            return not record or record["spec"] != spec.to_json()

        if is_wanting():  # and asked again under the lock: another shard may be filling it by then
            self._publish(path, spec, facts, replace=is_wanting)

    def delete(self, name: str) -> None:
        """Delete a set and its tuned weights. `heads.remove_set` checks that no run uses it."""
        weights = self.backbones(name).path
        has_weights = (weights / MANIFEST).exists()
        if name in self or not has_weights:
            discard(self[name].path, self.path)
        if has_weights:
            discard(weights, self.path)
        if self.kept_weights(name).exists():
            discard(self.kept_weights(name), self.path)

    def _publish(
        self, path: Path, spec: SetSpec, facts: dict[str, Any], replace: bool | Callable[[], bool]
    ) -> None:
        with staging(self.path) as staged:
            write_record(staged, _record(spec, facts))
            publish(staged, path, replace=replace)

    def _place(self, name: str) -> Path:
        return self.path / f"{name}.zarr"


def open_bank(path: str | Path = ".") -> Bank:
    """Open a bank folder, or the bank of a study folder."""
    path = Path(path).expanduser()
    if not path.is_dir():
        raise FeatbankError(f"{path}: no such folder. Run `featbank extract` to make a bank.")
    return Bank(path / "bank" if (path / "bank").is_dir() else path)


def _record(spec: SetSpec, facts: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT_VERSION, "spec": spec.to_json()} | facts


def _was_made_with(place: Path, spec: SetSpec) -> bool:
    """By the word of a set's videos, or of its folds, which have weights of their own."""
    children = [record for child in place.glob("*") if (record := read_record(child))]
    wanted = spec.to_json()
    own = {"weights": spec.weights} if spec.tuned_from else {}
    return bool(children) and all(child.get("spec", {}) | own == wanted for child in children)


def _open(path: Path) -> AnySet:
    return TunedSet(path) if "tuning" in read_set_record(path) else FeatureSet(path, path.stem)
