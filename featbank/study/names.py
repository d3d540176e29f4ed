"""Finding files, naming them, and pairing the names of different folders."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from featbank.errors import FeatbankError, nearest
from featbank.video.parts import (
    DVD_FOLDER,
    DVD_MENU,
    IMAGE_SUFFIXES,
    VOB,
    dvd_titles,
    is_numbered_image,
)

SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "jacket_p"}
# Any other file among the videos is taken for one, so that none is passed over in silence.
NOT_VIDEOS = {
    *(".txt", ".md", ".csv", ".tsv", ".json", ".xml", ".toml", ".log", ".srt", ".vtt", ".ini"),
    *(".pdf", ".doc", ".docx", ".xls", ".xlsx", ".zip", ".ifo", ".bup", ".thm", ".lrv"),
    *(".wav", ".mp3", ".eaf", ".anvil", ".npy", ".lnk", ".url", *IMAGE_SUFFIXES),
    *(".bdm", ".bdmv", ".cpi", ".clpi", ".mpl", ".mpls"),  # the indexes of a camcorder's card
}


def find_videos(folders: Iterable[Path], suffix: str = "") -> dict[str, Path]:
    """Videos by name: the path under their folder, less the extension and `suffix`."""
    return _unique(
        (name.removesuffix(suffix), path)
        for folder in folders
        for parent, files in _walk(folder)
        for name, path in _videos_in(folder, parent, files)
        if name.endswith(suffix)
    )


def find_files(folders: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """Every file but the hidden ones, named by its path under its folder less the extension."""
    for folder in folders:
        for _, files in _walk(folder):
            yield from ((_name(folder, path.with_suffix("")), path) for path in files)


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


def in_other_folder(written: str, video: str) -> bool:
    """Whether two names share only their stem, as knots/a and suturing/a do."""
    ours, theirs = (_fold(name.replace("\\", "/")).split("/")[-2::-1] for name in (written, video))
    return any(a != b for a, b in zip(ours, theirs, strict=False))


def natural_order(text: str) -> list[str | int]:
    """A sort key that puts G2 before G10."""
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _name(folder: Path, path: Path) -> str:
    return unicodedata.normalize("NFC", path.relative_to(folder).as_posix())  # macOS may decompose


def _videos_in(root: Path, parent: Path, files: list[Path]) -> Iterator[tuple[str, Path]]:
    """Each video file, each DVD title, or else the folder itself if it holds numbered images."""
    candidates = [path for path in files if path.suffix.lower() not in NOT_VIDEOS]
    for path in candidates:
        if not VOB.fullmatch(path.name) and not DVD_MENU.fullmatch(path.name):
            yield _name(root, path.with_suffix("")), path
    titles = dvd_titles(candidates)
    disc = parent.parent if parent.name.upper() == DVD_FOLDER and parent != root else parent
    for title, path in titles.items():
        yield _name(root, disc if len(titles) == 1 and disc != root else disc / title), path
    # Pictures beside videos are their thumbnails.
    if parent != root and not candidates and sum(map(is_numbered_image, files)) > 1:
        yield _name(root, parent), parent


def _walk(folder: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder at or under this one, with its files."""

    def visible(names: list[str]) -> list[str]:
        return [n for n in names if not n.startswith((".", "~$")) and n.lower() not in SYSTEM_FILES]

    seen = set()
    for parent, children, files in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:  # a link back up the tree
            children.clear()
            continue
        seen.add(real)
        children[:] = sorted(visible(children))
        yield Path(parent), [Path(parent, file) for file in visible(files)]


def _unique(named: Iterable[tuple[str, Path]]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for name, path in sorted(named):
        if found.setdefault(name, path) != path:
            raise FeatbankError(f"{found[name]} and {path} are both named '{name}'. Rename one.")
    return found
