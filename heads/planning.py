"""Everything that a run depends on, gathered and checked before any training."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from functools import reduce
from operator import or_
from typing import Any

from featbank.bank import AnySet, Bank, FeatureSet, SetSpec, TunedSet
from featbank.errors import FeatbankError, refuse
from featbank.files import digest
from featbank.plugins import source_hash
from featbank.splits import Split, make_split
from featbank.splits.leaks import Guard
from featbank.study.dataset import Dataset, Task, read_dataset
from featbank.study.folder import Study
from featbank.timeline import Timeline
from featbank.tuning.planning import Tuning
from heads.alignment import check_aligned
from heads.end_to_end.planning import plan_tunings
from heads.recipes import Recipe, find_recipe
from heads.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Plan:
    study: Study
    settings: Settings
    task: Task
    split: Split
    specs: Sequence[SetSpec]  # of each set that it joins, or of the backbone that it trains
    transductive: bool  # a backbone has seen frames of its fold's test videos
    tuned_from: Sequence[str]  # the weights in the bank that it starts from
    sets: Sequence[tuple[FeatureSet, ...]] = ()  # for each fold, in a run on the bank
    tunings: Sequence[Tuning] = ()  # for each seed, in an end-to-end run

    @property
    def spec(self) -> SetSpec:
        return self.specs[0]

    @property
    def recipe(self) -> Recipe:
        """Of a head on the bank."""
        asked = self.settings
        return find_recipe(asked.recipe, asked.heads[0], steps=asked.steps, batch=asked.batch)

    @property
    def fps(self) -> Fraction:
        """Of the rows. At each video's own rate: the slowest, where a window reaches furthest."""
        return self.spec.geometry.fps or min(r.facts.fps for r in self.task.recordings.values())

    @property
    def labels(self) -> Mapping[str, list[list[str]]]:
        return {v: [s.to_json() for s in r.segments] for v, r in self.task.recordings.items()}

    @property
    def uses(self) -> list[str]:
        """The sets and tuned weights in the bank that the run needs."""
        own = (tuning.folder.name for tuning in self.tunings)
        return [*self.settings.feature_sets, *own, *self.tuned_from]

    def reach_s(self, back: int | None, ahead: int | None) -> tuple[float | None, float | None]:
        """How far back and ahead a model sees, given its reach in rows. None is without limit."""

        def total(rows: int | None, sets_s: Sequence[Any]) -> float | None:
            if rows is None or None in sets_s:
                return None
            return round(float(max(sets_s) + rows / self.fps), 9)

        backs_s, aheads_s = zip(*(spec.reach_s(self.fps) for spec in self.specs), strict=True)
        ahead_s = total(ahead, aheads_s)
        return None if ahead_s is None else total(back, backs_s), ahead_s

    def grid(self, video: str) -> Timeline:
        """The samples at which a video is scored."""
        duration_s = self.task.recordings[video].facts.duration_s
        return Timeline.covering(duration_s, self.study.config.fps)

    def inputs(self) -> dict[str, str]:
        """Hashes of what the run reads. When one changes, the run is stale."""
        files = {video: r.facts.identity for video, r in self.task.recordings.items()}
        for found in self.sets[0] if self.sets else ():
            if found.spec.imported:  # nothing but the rows themselves says what they are
                files = {v: digest(files[v], found.videos[v].checksums) for v in files}
        specs = [found.spec.to_json() for joined in self.sets for found in joined]
        sources = list(map(source_hash, self.settings.heads))
        subjects = [recording.trial.subject for recording in self.task.recordings.values()]
        jobs = [job.inputs for tuning in self.tunings for job in tuning.jobs]
        config, trained = self.study.config, [list(fold.train) for fold in self.split.folds]
        return {
            "features": digest(files, specs, jobs),
            "labels": digest(self.labels, config.fps, config.background),
            "split": self.split.identity,
            "training": digest(asdict(self.recipe), sources, trained),
            "subjects": digest(self.split.by_subject, self.transductive, subjects),
        }


class Planner:
    """Plans runs on one study, reading its labels and bank once for all of them."""

    def __init__(self, study: Study) -> None:
        self.study, self._bank = study, Bank(study.bank_path)
        self._sets: dict[str, AnySet] = {}
        self._datasets: dict[tuple[str, ...], Dataset] = {}

    def features(self, name: str | None) -> AnySet:
        """The named set, or the only one."""
        name = self._bank.only() if name is None else name
        if name not in self._sets:
            self._sets[name] = self._bank[name]
        return self._sets[name]

    def tuning(self, names: Iterable[str]) -> dict[str, Any]:
        """The settings of the first of these sets that is tuned, by folds if any is."""
        tuned = [found.tuning for found in map(self.features, names) if isinstance(found, TunedSet)]
        return max(tuned, key=lambda found: (bool(found["split"]), -found["annot"]), default={})

    def dataset(self, exclude: Iterable[str]) -> Dataset:
        if (key := tuple(exclude)) not in self._datasets:
            self._datasets[key] = read_dataset(self.study, banked=self._bank.facts(), exclude=key)
        return self._datasets[key]

    def plan(self, settings: Settings, name: str) -> Plan:
        """Refuses a run that would leak, or read rows that are missing or stale."""
        dataset = self.dataset(settings.exclude)
        (task,) = dataset.select(settings.task)
        split = make_split(
            self.study,
            dataset,
            task,
            settings.split,
            seed=settings.split_seed,
            annot=settings.annot,
            validate=settings.validate,
        )
        guard, sets, tunings = Guard(dataset, task, split), [], []
        if settings.end_to_end:
            tunings = plan_tunings(self.study, guard, settings, name)
            specs = sources = [tunings[0].spec]
            exposures = [job.exposure for job in tunings[0].jobs]
        else:
            named = list(map(self.features, settings.feature_sets))
            sets = list(zip(*(_sets_by_fold(n, guard, settings) for n in named), strict=True))
            for video in task.recordings:
                check_aligned(video, {s.name: s.videos[video].timeline for s in sets[0]})
            specs, sources = [found.spec for found in sets[0]], [found.spec for found in named]
            exposures = [reduce(or_, (found.exposure for found in joined)) for joined in sets]
        return Plan(
            study=self.study,
            settings=settings,
            task=task,
            split=split,
            specs=specs,
            transductive=any(map(guard.frames_seen, exposures, split.folds)),
            tuned_from=[spec.tuned_from for spec in sources if spec.tuned_from],
            sets=sets,
            tunings=tunings,
        )


def _sets_by_fold(features: AnySet, guard: Guard, settings: Settings) -> list[FeatureSet]:
    if isinstance(features, TunedSet) and (lag := features.lag()):
        raise FeatbankError(lag)
    exposures, what = [found.exposure for found in features.folds], f"The set '{features.name}'"
    sets = [
        features.folds[guard.choose(exposures, number, what, transductive=settings.transductive)]
        for number in range(len(guard.split.folds))
    ]
    for found, fold in zip(sets, guard.split.folds, strict=True):
        if missed := guard.labels_missed(found.exposure, fold):
            raise FeatbankError(
                f"{what} was tuned without {missed} of the training labels of the fold "
                f"'{fold.name}', and the same labels must bind backbone and head. Tune again with "
                f"{guard.split.flags}, or use the settings that it was tuned with."
            )
    recordings = guard.task.recordings.items()
    gaps = (found.gap(video, r.facts) for found in sets for video, r in recordings)
    refuse(dict.fromkeys(filter(None, gaps)))
    return sets
