"""Stage 1 of surgical gesture recognition: from a study's videos to a bank of features."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from featbank.bank import open_bank
    from featbank.errors import FeatbankError
    from featbank.extraction import extract
    from featbank.labels import read_labels
    from featbank.study.checking import check
    from featbank.study.create import init_study
    from featbank.video.sampling import sample_frames

__all__ = [
    "FeatbankError",
    "check",
    "extract",
    "init_study",
    "open_bank",
    "read_labels",
    "sample_frames",
]

# Imported on first use, so that a command pays only for what it runs.
_HOMES = {
    "FeatbankError": "errors",
    "check": "study.checking",
    "extract": "extraction",
    "init_study": "study.create",
    "open_bank": "bank",
    "read_labels": "labels",
    "sample_frames": "video.sampling",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'featbank' has no attribute '{name}'")
    return resolve_name(f"featbank.{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
