"""Finding and reading the label files in folders."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from featbank.errors import FeatbankError
from featbank.labels import sar_rarp50
from featbank.labels.reading import MEDIA_EXTENSION, NotLabels, read_tracks
from featbank.labels.source import Choices
from featbank.labels.tracks import Track
from featbank.study.names import find_files

# What tools and data sets keep beside labels. Any other file is read, so that none goes unseen.
COMPANIONS = re.compile(
    r"(readme|licen[cs]e)(\..*)?|mapping\.txt|action_discrete\.txt|video\d+-(tool|timestamp)\.txt"
    r"|.*\.(probabilities\.csv|pfsx|eaf\.\d+|bak|bundle|md|pdf|png|jpe?g)|.*~",
    re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class LabelFile:
    path: Path
    written: str  # its path under the folder, less the extension
    tracks: list[Track]
    problem: str = ""  # why it has none

    @property
    def name(self) -> str:
        """That of its video. Data sets add to it, and CVAT and SAR-RARP50 give it to the folder."""
        path = PurePosixPath(self.written)
        if path.name.lower() in (sar_rarp50.FILE, "annotations") and path.parent.name:
            return str(path.parent)
        return self.written.removesuffix("-phase")


def read_folders(folders: Iterable[Path], choices: Choices) -> list[LabelFile]:
    files = []
    for name, path in sorted(find_files(folders)):
        if COMPANIONS.fullmatch(path.name) or MEDIA_EXTENSION.search(path.name):
            continue
        tracks, problem = [], ""
        try:
            tracks = read_tracks(path, choices)
        except NotLabels:
            continue
        except FeatbankError as error:
            problem = str(error)
        except OSError as error:
            problem = f"{path}: {error.strerror}."
        files.append(LabelFile(path=path, written=name, tracks=tracks, problem=problem))
    return files
