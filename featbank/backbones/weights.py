"""Where weights come from: a download, a file, our own tuning, or a seed."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from threading import Lock
from typing import TYPE_CHECKING

from featbank.backbones.tuned import History, read_history
from featbank.errors import FeatbankError
from featbank.exposure import Exposure
from featbank.files import digest, file_sha256

if TYPE_CHECKING:
    from featbank.backbones.architecture import Architecture, Normalisation

log = logging.getLogger(__name__)
RANDOM = "random"
_downloading = Lock()


@dataclass(frozen=True)
class Pretrained:
    url: str
    sha256: str | None  # None where upstream publishes none
    normalisation: "Normalisation"

    def fetch(self) -> Path:
        """The file, downloaded into torch's cache unless it is there."""
        from torch.hub import download_url_to_file, get_dir

        stem = (self.sha256 or digest(self.url))[:16]
        path = Path(get_dir(), "featbank", stem + PurePosixPath(self.url).suffix)
        if path.exists() and (self.sha256 is None or file_sha256(path) == self.sha256):
            return path
        log.info("Downloading %s", self.url)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            download_url_to_file(self.url, str(path), self.sha256, progress=os.isatty(2))
        except (OSError, RuntimeError) as error:
            raise FeatbankError(
                f"Could not download {self.url} ({error}). "
                "Run `featbank download` on a machine that is online and shares this cache, "
                "or fetch it elsewhere and pass it with --weights FILE."
            ) from None
        return path


@dataclass(frozen=True)
class Weights:
    identity: str  # a SHA-256, or 'random'
    normalisation: "Normalisation"
    source: Pretrained | Path | None = None  # None: as the network is built
    history: History | None = None

    @property
    def exposure(self) -> Exposure:
        return self.history.exposure if self.history else Exposure()

    @property
    def logit_gestures(self) -> tuple[str, ...]:
        """The gestures of the linear classifier that supervised tuning leaves, if there is one."""
        history = self.history
        return history.gestures if history and history.objective == "supervised" else ()

    def fetch(self) -> None:
        """Download them now, if at all: a job's node may be offline."""
        if isinstance(self.source, Pretrained):
            with _downloading:
                self.source.fetch()


def on_hub(model: str, revision: str = "main", file: str = "model.safetensors") -> str:
    return f"https://huggingface.co/{model}/resolve/{revision}/{file}"


def find_weights(architecture: "Architecture", weights: str | Path | None) -> Weights:
    """Identify weights, given by name, by path or as 'random', without loading them."""
    named = architecture.pretrained
    if weights is None and architecture.own_weights:
        return Weights(architecture.own_weights, architecture.normalisation)
    if weights is None:
        weights = next(iter(named), RANDOM)
    if weights == RANDOM:
        return Weights(RANDOM, architecture.normalisation)
    if isinstance(weights, str) and (found := named.get(weights)):
        return Weights(found.sha256 or file_sha256(found.fetch()), found.normalisation, found)
    path = Path(weights).expanduser()
    if not path.is_file():
        choices = ", ".join([*named, RANDOM])
        raise FeatbankError(
            f"{weights}: no such weights file. Give a file, a tuned set, or one of: {choices}."
        )
    sha256 = file_sha256(path)
    if history := read_history(path):
        return Weights(sha256, (history.spec.mean, history.spec.std), path, history)
    known = {found.sha256: found.normalisation for found in named.values()}
    return Weights(sha256, known.get(sha256, architecture.normalisation), path)
