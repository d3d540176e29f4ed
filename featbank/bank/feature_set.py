"""Reading one feature set."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

from featbank.bank.chunks import ChunkedArray
from featbank.bank.chunks import Floats as Floats
from featbank.bank.nodes import array_name, read_record, read_set_record
from featbank.bank.spec import SetSpec
from featbank.errors import FeatbankError, UnknownName
from featbank.exposure import Exposure
from featbank.files import safe_key
from featbank.timeline import Timeline
from featbank.video.facts import VideoFacts

DAMAGED = "damaged"  # a file that a reader leaves in a video's group, for `extract` to see


@dataclass(frozen=True, kw_only=True)
class StoredVideo:
    name: str
    facts: VideoFacts
    timeline: Timeline
    precision: str  # of the arithmetic; rows are always stored as float32
    checksums: Mapping[str, int] = field(default_factory=dict)  # CRC-32 of each whole array

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "video": self.facts.to_json(),
            "fps": str(self.timeline.fps),
            "rows": self.timeline.count,
            "precision": self.precision,
            "checksums": dict(self.checksums),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(
            name=record["name"],
            facts=VideoFacts.from_json(record["video"]),
            timeline=Timeline(Fraction(record["fps"]), record["rows"]),
            precision=record["precision"],
            checksums=record.get("checksums", {}),
        )


def read_video(group: Path) -> StoredVideo | None:
    """None unless the group holds a whole video, as far as is known."""
    record = None if (group / DAMAGED).exists() else read_record(group)
    return StoredVideo.from_json(record) if record and "video" in record else None


class FeatureSet(Mapping[str, Floats]):
    """Maps a video's name to its rows, of shape (rows, width)."""

    def __init__(self, path: Path, name: str) -> None:
        record = read_set_record(path)
        self.path, self.name = path, name
        self.spec = SetSpec.from_json(record["spec"])
        self.inputs: str | None = record.get("inputs")  # of the tuning that made its weights
        self.exposure = Exposure.from_json(record["exposure"])
        self.gestures: tuple[str, ...] = tuple(record.get("gestures", ()))  # of the logits, if any
        self._checked: set[tuple[str, str]] = set()  # the arrays that matched their checksums

    @property
    def folds(self) -> list["FeatureSet"]:
        """As in a tuned set: one backbone serves every fold."""
        return [self]

    def fold(self, number: int) -> "FeatureSet":
        return self

    @cached_property
    def videos(self) -> dict[str, StoredVideo]:
        """The whole videos, as of the first look."""
        stored = filter(None, map(read_video, self.path.iterdir()))
        return {video.name: video for video in sorted(stored, key=lambda video: video.name)}

    def __getitem__(self, video: str) -> Floats:
        return self.rows(video)

    def __iter__(self) -> Iterator[str]:
        return iter(self.videos)

    def __len__(self) -> int:
        return len(self.videos)

    def __contains__(self, video: object) -> bool:
        return video in self.videos

    def __repr__(self) -> str:
        return f"<FeatureSet '{self.name}': {self.spec.backbone}, {len(self)} videos>"

    def rows(self, video: str, view: int = 0) -> Floats:
        """The pooled embeddings: (rows, width). View 0 is the plain video."""
        return self._read(video, "rows", view)

    def grid(self, video: str, view: int = 0) -> Floats:
        """The pooled cells: (rows, cells down, cells across, width)."""
        if not self.spec.grid:
            raise FeatbankError(f"The set '{self.name}' has no grid. Extract one with --grid.")
        return self._read(video, "grid", view)

    def logits(self, video: str, view: int = 0) -> Floats:
        """What a supervised backbone's own classifier says: (rows, gestures)."""
        if not self.gestures:
            raise FeatbankError(
                f"The set '{self.name}' was not tuned with labels: it has no logits."
            )
        return self._read(video, "logits", view)

    def summary(self) -> dict[str, Any]:
        rows = sum(video.timeline.count for video in self.videos.values())
        return {"set": self.name, **self.spec.to_json(), "videos": len(self), "rows": rows}

    def gap(self, video: str, facts: VideoFacts) -> str | None:
        """What is wrong, unless the set holds the rows of this very file."""
        if video in self and self.videos[video].facts.identity == facts.identity:
            return None
        return (
            f"'{video}' is {'stale in' if video in self else 'missing from'} the set "
            f"'{self.name}'. Run the command that made it again, or exclude the video by name."
        )

    def verify(self) -> list[str]:
        """Read everything against its checksums, and return the problems."""
        groups = [group for group in self.path.iterdir() if group.is_dir()]
        whole = {safe_key(video) for video in self}
        problems = [self._damage(g, "found earlier") for g in groups if g.name not in whole]
        self._checked.clear()
        kinds = ["rows", *["grid"] * bool(self.spec.grid), *["logits"] * bool(self.gestures)]
        for video in self:
            try:
                for kind, view in product(kinds, range(self.spec.views)):
                    self._read(video, kind, view)
            except FeatbankError as error:
                problems.append(str(error))
        return problems

    def blocks(
        self, video: str, kind: str, view: int, size: int | None, rows: range | None = None
    ) -> Iterator[Floats]:
        """A video's 'rows', 'grid' or 'logits', `size` rows at a time: all of them, or `rows`."""
        if video not in self:
            raise UnknownName(f"video in the set '{self.name}' named", video, self)
        if not 0 <= view < self.spec.views:
            raise FeatbankError(f"The set '{self.name}' has views 0 to {self.spec.views - 1}.")
        group, name = self.path / safe_key(video), array_name(kind, view)
        stored, checksum = self.videos[video], 0
        whole = range(stored.timeline.count)
        rows, size = rows or whole, size or len(whole)
        checks = rows == whole and name in stored.checksums and (video, name) not in self._checked
        try:
            array = ChunkedArray(group / name, len(whole))
            for start in range(0, len(rows), size):
                values = array.read(rows[start : start + size])
                checksum = zlib.crc32(values.data, checksum) if checks else 0
                yield values
            if checks and stored.checksums[name] != checksum:
                raise ValueError("the rows differ from their checksum")
        except (FileNotFoundError, ValueError, LookupError, TypeError, ArithmeticError) as error:
            self._refuse_replaced(group, stored)
            with suppress(OSError):
                (group / DAMAGED).touch()
            cause = "rows are missing" if isinstance(error, FileNotFoundError) else str(error)
            raise FeatbankError(self._damage(group, cause.split(".")[0])) from None
        if checks:  # from now on each chunk's own checksum will do, which is far cheaper
            self._checked.add((video, name))
        else:
            self._refuse_replaced(group, stored)

    def _read(self, video: str, kind: str, view: int) -> Floats:
        (values,) = self.blocks(video, kind, view, None)
        return values

    @staticmethod
    def _refuse_replaced(group: Path, stored: StoredVideo) -> None:
        if read_video(group) not in (None, stored):
            raise FeatbankError(
                f"{group}: another process has just replaced it. Run the command again."
            ) from None

    @staticmethod
    def _damage(group: Path, cause: str) -> str:
        return f"{group}: damaged ({cause}). Run the command that made it again to repair it."
