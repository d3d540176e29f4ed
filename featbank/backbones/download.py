"""Fetching pretrained weights ahead of their use, for machines that cannot."""

import logging
from pathlib import Path

from featbank.backbones import find_architecture
from featbank.errors import UnknownName

log = logging.getLogger(__name__)


def download(*backbones: str, weights: str | None = None) -> dict[str, Path]:
    """Put the pretrained weights of these backbones (or of I3D) in the cache, and say where.

    `weights` names a set of them, if not the default one. A file that is there is only checked.
    """
    wanted = {}
    for backbone in backbones or ("i3d",):
        named = find_architecture(backbone).pretrained
        if weights is not None and weights not in named:
            raise UnknownName(f"set of weights for {backbone} named", weights, named)
        if named:
            wanted[backbone] = named[weights or next(iter(named))]
        else:
            log.info("%s has no pretrained weights to download.", backbone)
    return {backbone: found.fetch() for backbone, found in wanted.items()}
