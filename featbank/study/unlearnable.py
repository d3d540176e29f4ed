"""Gestures on which a fold is tested and never trained."""

import copy
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from featbank.errors import FeatbankError
from featbank.splits import Split, make_split
from featbank.study.dataset import Dataset, Task
from featbank.study.folder import Study


def unlearnable(study: Study, dataset: Dataset, task: Task, split: str | None) -> Iterator[str]:
    found = _preview(study, dataset, task, split)
    folds = defaultdict(list)
    for fold in found.folds:
        trained = {segment.label for segments in fold.train.values() for segment in segments}
        for gesture in {s.label for segments in fold.test.values() for s in segments} - trained:
            folds[gesture].append(fold.name)
    for gesture in filter(folds.__contains__, task.gestures):
        yield (
            f"'{gesture}'{f' of {task.name}' if task.name else ''} is missing from the training "
            f"set of fold '{folds[gesture][0]}' (--split {found.name}), which is tested on it. "
            "Label it in more videos, or merge it under [label_map] in study.toml."
        )


def _preview(study: Study, dataset: Dataset, task: Task, split: str | None) -> Split:
    """The folds that training would use now. They are not saved: videos may still come."""
    if split and (study.root / split).is_file():
        split = str((study.root / split).absolute())
    with TemporaryDirectory() as scratch:
        stand_in = copy.copy(study)
        stand_in.root = Path(scratch)
        if (study.root / "splits").is_dir():
            shutil.copytree(
                study.root / "splits", stand_in.root / "splits", copy_function=shutil.copyfile
            )
            for folder in (stand_in.root / "splits").glob("**/"):
                folder.chmod(0o700)  # the study may be read-only
        try:
            return make_split(stand_in, dataset, task, split)
        except FeatbankError as error:
            raise FeatbankError(str(error).replace(scratch, str(study.root))) from None
