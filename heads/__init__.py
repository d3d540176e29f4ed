"""Stage 2 of surgical gesture recognition: train, score and compare heads on a bank."""

from typing import TYPE_CHECKING

from featbank.lazy import lazy_names

if TYPE_CHECKING:
    from heads.comparison.document import copy_document as copy_document
    from heads.demonstration import demo as demo
    from heads.models.base import Head as Head
    from heads.models.window import WindowHead as WindowHead
    from heads.reporting.command import plan_report as plan_report
    from heads.reporting.command import report as report
    from heads.reviewing.command import review as review
    from heads.runs import list_runs as list_runs
    from heads.runs import load as load
    from heads.runs import remove_set as remove_set
    from heads.scoring.folders import score as score
    from heads.training import train as train
    from heads.use.predicting import predict as predict
    from heads.use.recogniser import open_recogniser as open_recogniser
    from heads.use.suggesting import suggest as suggest

_MODULES = {
    "Head": "models.base",
    "WindowHead": "models.window",
    "copy_document": "comparison.document",
    "demo": "demonstration",
    "list_runs": "runs",
    "load": "runs",
    "open_recogniser": "use.recogniser",
    "plan_report": "reporting.command",
    "predict": "use.predicting",
    "remove_set": "runs",
    "report": "reporting.command",
    "review": "reviewing.command",
    "score": "scoring.folders",
    "suggest": "use.suggesting",
    "train": "training",
}
__getattr__ = lazy_names(__name__, _MODULES)
__dir__ = _MODULES.keys
