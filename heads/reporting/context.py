"""What a report reads of the study besides its runs."""

import csv
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from featbank.bank import Bank, FeatureSet, TunedSet
from featbank.study.folder import Study
from featbank.study.names import Names
from featbank.study.trials import read_trials
from heads.reporting.rows import Row


class Context:
    def __init__(self, study: Study) -> None:
        self.study, self._bank = study, Bank(study.bank_path)

    def subjects(self, rows: Sequence[Row]) -> dict[str, str]:
        """Of the rows' videos, as trials.csv has them now."""
        videos = {video for row in rows if row.run for video in row.record["labels"]}
        trials = read_trials(self.study.trials_path, Names({*videos, *self.study.videos}))
        return {video: trial.subject for video, trial in trials.items()}

    def tuning(self, name: str) -> dict[str, Any]:
        """How a set was tuned. Empty if it was not, or is gone."""
        return self._tunings.get(name, {})

    def tuning_curves(self, name: str) -> list[list[dict[str, float]]]:
        if not self.tuning(name):
            return []
        paths = sorted(self._bank.backbones(name).path.glob("fold-*.csv"))
        tables = (csv.DictReader(path.read_text(encoding="utf-8").splitlines()) for path in paths)
        return [[{k: float(v) for k, v in point.items()} for point in table] for table in tables]

    def features(self, row: Row) -> FeatureSet | None:
        """The first set that a head read, if it is still there: of a tuned one, its first fold."""
        name = next(iter(row.settings.feature_sets), None)
        return self._bank[name].folds[0] if name and name in self._bank and not row.stale else None

    @cached_property
    def _tunings(self) -> dict[str, dict[str, Any]]:
        sets = self._bank.items()
        return {name: found.tuning for name, found in sets if isinstance(found, TunedSet)}
