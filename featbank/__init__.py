"""Stage 1 of surgical gesture recognition: from a study's videos to a bank of features."""

from typing import TYPE_CHECKING

from featbank.lazy import lazy_names

if TYPE_CHECKING:
    from featbank.backbones.download import download as download
    from featbank.bank import open_bank as open_bank
    from featbank.errors import FeatbankError as FeatbankError
    from featbank.exchange.exporting import export_features as export_features
    from featbank.exchange.importing import import_features as import_features
    from featbank.extraction import extract as extract
    from featbank.labels import read_labels as read_labels
    from featbank.labels.writing import write_labels as write_labels
    from featbank.study.checking import check as check
    from featbank.study.checking import verify as verify
    from featbank.study.create import init_study as init_study
    from featbank.tuning.command import tune as tune
    from featbank.video.sampling import sample_frames as sample_frames

__version__ = "0.1.0"

_MODULES = {
    "FeatbankError": "errors",
    "check": "study.checking",
    "download": "backbones.download",
    "export_features": "exchange.exporting",
    "extract": "extraction",
    "import_features": "exchange.importing",
    "init_study": "study.create",
    "open_bank": "bank",
    "read_labels": "labels",
    "sample_frames": "video.sampling",
    "tune": "tuning.command",
    "verify": "study.checking",
    "write_labels": "labels.writing",
}
__getattr__ = lazy_names(__name__, _MODULES)
__dir__ = _MODULES.keys
