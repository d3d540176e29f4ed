"""Everything that a run depends on, gathered and checked before any training."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from featbank.bank import Bank, FeatureSet
from featbank.errors import FeatbankError, refuse
from featbank.files import digest
from featbank.splits import Split, make_split
from featbank.study.dataset import Dataset, Task, read_dataset
from featbank.study.folder import Study
from featbank.timeline import Segment, Timeline
from heads.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Plan:
    settings: Settings
    features: FeatureSet
    task: Task
    split: Split
    fps: Fraction  # of the feature set's rows
    grid_fps: Fraction  # of the scores
    background: str | None

    @property
    def truth(self) -> dict[str, tuple[Segment, ...]]:
        return {video: recording.segments for video, recording in self.task.recordings.items()}

    def grid(self, video: str) -> Timeline:
        return Timeline.covering(self.task.recordings[video].facts.duration_s, self.grid_fps)

    def inputs(self) -> dict[str, str]:
        """Hashes of what the run reads. When one changes, the run is stale."""
        files = {video: r.facts.fingerprint for video, r in self.task.recordings.items()}
        labels = {video: [s.to_json() for s in segments] for video, segments in self.truth.items()}
        return {
            "features": digest(self.features.spec.to_json(), files),
            "labels": digest(labels, self.grid_fps, self.background),
            "split": self.split.identity,
        }


class Planner:
    """Plans runs on one study, reading its labels and bank once for all of them."""

    def __init__(self, study: Study) -> None:
        self.study, self._bank = study, Bank(study.bank_path)
        self._sets: dict[str, FeatureSet] = {}
        self._datasets: dict[tuple[str, ...], Dataset] = {}

    def features(self, name: str | None) -> FeatureSet:
        """The named set, or the only one."""
        if name is None:
            if not self._bank:
                raise FeatbankError(f"{self._bank.path} holds no features. Run `featbank extract`.")
            name, *others = self._bank
            if others:
                raise FeatbankError(f"Choose a set with --features: {', '.join(self._bank)}.")
        if name not in self._sets:
            self._sets[name] = self._bank[name]
        return self._sets[name]

    def dataset(self, exclude: Iterable[str]) -> Dataset:
        if (key := tuple(exclude)) not in self._datasets:
            self._datasets[key] = read_dataset(self.study, banked=self._bank.facts(), exclude=key)
        return self._datasets[key]

    def plan(self, settings: Settings) -> Plan:
        features, dataset = self.features(settings.features), self.dataset(settings.exclude)
        (task,) = dataset.select(settings.task)
        refuse(filter(None, (features.gap(v, r.facts) for v, r in task.recordings.items())))
        split = make_split(
            self.study,
            dataset,
            task,
            settings.split,
            seed=settings.split_seed,
            annot=settings.annot,
        )
        # At each video's own rate, windows last longest in the slowest and look furthest there.
        fps = min(features.videos[video].timeline.fps for video in task.recordings)
        return Plan(
            settings=settings,
            features=features,
            task=task,
            split=split,
            fps=fps,
            grid_fps=self.study.config.fps,
            background=self.study.config.background,
        )
