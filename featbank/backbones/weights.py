"""Where weights come from: a download, a file, or a seed."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from featbank.errors import FeatbankError
from featbank.files import file_sha256

if TYPE_CHECKING:
    from featbank.backbones import Architecture, Normalisation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pretrained:
    url: str
    sha256: str
    normalisation: "Normalisation"

    def fetch(self) -> Path:
        """The file, downloaded into torch's cache unless it is there."""
        from torch.hub import download_url_to_file, get_dir

        path = Path(get_dir(), "featbank", self.sha256[:16] + PurePosixPath(self.url).suffix)
        if path.exists() and file_sha256(path) == self.sha256:
            return path
        log.info("Downloading %s", self.url)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            download_url_to_file(self.url, str(path), self.sha256, progress=os.isatty(2))
        except (OSError, RuntimeError) as error:
            raise FeatbankError(
                f"Could not download {self.url} ({error}). "
                "Fetch it on another machine, and pass it with --weights FILE."
            ) from None
        return path


@dataclass(frozen=True)
class Weights:
    identity: str  # the SHA-256 of the file, or 'random'
    normalisation: "Normalisation"
    source: Pretrained | Path | None = None  # None: random


def find_weights(architecture: "Architecture", weights: str | Path | None) -> Weights:
    """Identify weights, given by name, by path or as 'random', without loading them."""
    named = architecture.pretrained
    if weights is None:
        weights = next(iter(named), "random")
    if weights == "random":
        return Weights("random", architecture.normalisation)
    if isinstance(weights, str) and (found := named.get(weights)):
        return Weights(found.sha256, found.normalisation, found)
    path = Path(weights).expanduser()
    if not path.is_file():
        choices = ", ".join([*named, "random"])
        raise FeatbankError(f"{weights}: no such weights file. Give a file, or one of: {choices}.")
    sha256 = file_sha256(path)
    known = {found.sha256: found.normalisation for found in named.values()}
    return Weights(sha256, known.get(sha256, architecture.normalisation), path)
