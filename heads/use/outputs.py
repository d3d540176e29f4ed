"""A folder of predictions, in which we replace only our own files that nobody has edited."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from featbank.errors import FeatbankError, refuse
from featbank.files import file_sha256, replacing, write_whole
from featbank.study.folder import Study

MANIFEST = ".heads.json"
PROBABILITIES = ".probabilities.csv"


def probability_cells(time_s: float, probabilities: Iterable[float]) -> list[float]:
    return [round(float(value), 6) for value in (time_s, *probabilities)]


def check_folder(folder: Path, study: Study) -> None:
    """Among a study's labels, a prediction would be trained on and scored as the truth."""
    for theirs in (*study.label_folders, *study.video_folders):
        if folder.resolve().is_relative_to(theirs.resolve()):
            raise FeatbankError(
                f"{folder}: the study reads its labels or videos from there, and would take "
                "our files for them. Write somewhere else."
            )
    if folder.exists() and not folder.is_dir():
        raise FeatbankError(f"{folder} is a file. Give --out a folder.")


class Outputs:
    """A hidden file in the folder lists the hash of each file as we wrote it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def is_free(self, path: Path) -> bool:
        """Whether nothing is there, or a file as we left it."""
        ours = self._hashes().get(self._key(path), ())
        return not path.exists() or (path.is_file() and file_sha256(path) in ours)

    def check_free(self, paths: Iterable[Path]) -> None:
        refuse(
            f"{path} exists, and is not as we left it. Move it away, or choose another --out."
            for path in paths
            if not self.is_free(path)
        )

    def write(self, path: Path, text: str) -> None:
        with self.writing(path) as draft:
            draft.write_text(text, encoding="utf-8", newline="")

    def remove(self, paths: Iterable[Path]) -> None:
        """Those that are as we left them. Their names go from the list too."""
        listed = self._hashes()
        for path in filter(self.is_free, paths):
            path.unlink(missing_ok=True)
            listed.pop(self._key(path), None)
        self._list(listed)

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """A draft to fill, which then takes the place of `path`."""
        with replacing(path) as draft:
            yield draft
            self.check_free([path])
            # Both are listed, so that whichever an interruption leaves is known as ours.
            ours = [file_sha256(found) for found in (path, draft) if found.exists()]
            self._list(self._hashes() | {self._key(path): ours})

    def _list(self, hashes: dict[str, list[str]]) -> None:
        write_whole(self.folder / MANIFEST, json.dumps(hashes, indent=1))

    def _key(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _hashes(self) -> dict[str, list[str]]:
        try:
            return dict(json.loads((self.folder / MANIFEST).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):  # then no file is known as ours
            return {}
