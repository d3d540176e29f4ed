"""The feature bank: a folder of Zarr groups, one for each feature set."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from featbank.bank.feature_set import FeatureSet, StoredVideo
from featbank.bank.nodes import FORMAT_VERSION, write_record
from featbank.bank.spec import SetSpec
from featbank.errors import FeatbankError, UnknownName
from featbank.exposure import Exposure
from featbank.files import check_name, discard, publish, staging
from featbank.video.facts import VideoFacts

__all__ = ["Bank", "FeatureSet", "SetSpec", "StoredVideo", "open_bank"]


class Bank(Mapping[str, FeatureSet]):
    """Maps a set's name to the set."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __getitem__(self, name: str) -> FeatureSet:
        if name not in self:
            raise UnknownName("feature set", name, self)
        return FeatureSet(self._place(name))

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(path.stem for path in self.path.glob("[!.]*.zarr")))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __contains__(self, name: object) -> bool:
        return name in list(iter(self))

    def __repr__(self) -> str:
        return f"<Bank {self.path}: {', '.join(self) or 'empty'}>"

    def facts(self) -> dict[str, VideoFacts]:
        """Of every video in any set."""
        return {name: v.facts for found in self.values() for name, v in found.videos.items()}

    def matching(self, name: str, spec: SetSpec) -> FeatureSet | None:
        """The set of this name, if there is one. Refuses one that has other settings."""
        if not self._place(check_name("feature set", name)).exists():
            return None
        found = FeatureSet(self._place(name))
        if differences := found.spec.differences(spec):
            raise FeatbankError(
                f"{found.path} was made with other settings: {'; '.join(differences)}. Use the "
                f"same ones, choose another --name, or run `featbank remove {name}`."
            )
        return found

    def create(self, name: str, spec: SetSpec, exposure: Exposure) -> FeatureSet:
        """Make an empty set, unless it is there already."""
        record = {"format": FORMAT_VERSION, "spec": spec.to_json(), "exposure": exposure.to_json()}
        while (found := self.matching(name, spec)) is None:
            with staging(self.path) as staged:
                write_record(staged, record)
                publish(staged, self._place(name), replace=False)
        return found

    def delete(self, name: str) -> None:
        """Delete a set, whether runs use it or not. `heads.remove_set` checks that first."""
        discard(self[name].path, self.path)

    def _place(self, name: str) -> Path:
        return self.path / f"{name}.zarr"


def open_bank(path: str | Path = ".") -> Bank:
    """Open a bank folder, or the bank of a study folder."""
    path = Path(path).expanduser()
    if not path.is_dir():
        raise FeatbankError(f"{path}: no such folder. Run `featbank extract` to make a bank.")
    return Bank(path / "bank" if (path / "bank").is_dir() else path)
