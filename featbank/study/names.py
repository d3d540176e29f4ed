"""Finding files, naming them, and pairing the names of different folders."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from featbank.errors import FeatbankError, nearest

SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}
# Any other file among the videos is taken for one, so that none is passed over in silence.
NOT_VIDEOS = {
    *(".txt", ".md", ".csv", ".tsv", ".json", ".xml", ".toml", ".log", ".srt", ".vtt", ".ini"),
    *(".pdf", ".doc", ".docx", ".xls", ".xlsx", ".zip", ".ifo", ".bup", ".thm", ".lrv"),
    *(".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".wav", ".mp3", ".eaf", ".anvil"),
}


def find_videos(folders: Iterable[Path], suffix: str = "") -> dict[str, Path]:
    """Videos by name: the path under their folder, less the extension and `suffix`."""
    return _unique(
        (name.removesuffix(suffix), path)
        for name, path in _walk(folders)
        if path.suffix.lower() not in NOT_VIDEOS and name.endswith(suffix)
    )


def find_labels(folders: Iterable[Path]) -> dict[str, Path]:
    return _unique((n, path) for n, path in find_files(folders) if path.stem.lower() != "readme")


def find_files(folders: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """Every file but the hidden ones, named by its path under its folder less the extension."""
    return _walk(folders)


class Names:
    """Finds the video that another file means: by its path, then by a unique stem."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)
        self._by_path, self._by_stem = defaultdict(list), defaultdict(list)
        for name in self._names:
            self._by_path[_fold(name)].append(name)
            self._by_stem[_fold(PurePosixPath(name).name)].append(name)

    def find(self, name: str) -> str | None:
        if name in self._names:
            return name
        path = _fold(name.replace("\\", "/"))
        matches = self._by_path.get(path) or self._by_stem.get(PurePosixPath(path).name, [])
        if len(matches) > 1:
            raise FeatbankError(
                f"'{name}' could mean the video {matches[0]} or {matches[1]}. "
                "Give it the same path as its video."
            )
        return matches[0] if matches else None

    def find_written(self, name: str) -> str | None:
        """For a name that a person typed, perhaps with its extension."""
        return self.find(name) or self.find(name.removesuffix(PurePosixPath(name).suffix))

    def suggest(self, name: str) -> str:
        return nearest(name, self._names)


def natural_order(text: str) -> list[str | int]:
    """A sort key that puts G2 before G10."""
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _walk(folders: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    def visible(names: list[str]) -> list[str]:
        return [n for n in names if not n.startswith((".", "~$")) and n.lower() not in SYSTEM_FILES]

    for folder in folders:
        seen = set()
        for parent, children, files in os.walk(folder, followlinks=True):
            if (real := Path(parent).resolve()) in seen:  # a link back up the tree
                children.clear()
                continue
            seen.add(real)
            children[:] = sorted(visible(children))
            for file in visible(files):
                path = Path(parent, file)
                name = path.relative_to(folder).with_suffix("").as_posix()
                yield unicodedata.normalize("NFC", name), path  # macOS may decompose accents


def _unique(named: Iterable[tuple[str, Path]]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for name, path in sorted(named):
        if found.setdefault(name, path) != path:
            raise FeatbankError(f"{found[name]} and {path} are both named '{name}'. Rename one.")
    return found
