"""The leak guard: what weights must not have seen, if they are to be scored on a fold."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from featbank.errors import FeatbankError
from featbank.exposure import Exposure
from featbank.splits import Fold, Split
from featbank.study.dataset import Dataset, Task
from featbank.study.trials import canonical
from featbank.timeline import Segment


@dataclass(frozen=True)
class Guard:
    """Videos are known by their fingerprints, so a renamed copy is the same video."""

    dataset: Dataset
    task: Task
    split: Split

    def off_limits(self, held_out: Collection[str]) -> dict[str, str]:
        """Why, for each fingerprint whose frames must stay unseen if these videos are held out."""
        if self.split.shares_videos:
            return {}
        subjects, recordings = self._subjects(held_out), self.dataset.recordings
        reasons = {
            r.facts.fingerprint: f"'{r.name}', a video of the test subject {r.trial.subject}"
            for r in recordings.values()
            if canonical(r.trial.subject) in subjects
        }
        tests = {recordings[v].facts.fingerprint: f"the test video '{v}'" for v in held_out}
        return reasons | tests

    def frames_seen(self, exposure: Exposure, fold: Fold) -> str | None:
        """What the weights saw of the fold's test videos and subjects, if anything."""
        exposure, reasons = self._here(exposure), self.off_limits(fold.test)
        if seen := sorted(reasons[video] for video in exposure.videos & reasons.keys()):
            return seen[-1]  # a test video, if one is among them
        subjects = self._subjects(fold.test)
        known = sorted(name for name in exposure.subjects if canonical(name) in subjects)
        return f"videos of the test subject {known[0]}" if known else None

    def labels_seen(self, exposure: Exposure, fold: Fold) -> str | None:
        """What labels the weights saw that the fold may not learn from, if any."""
        files = {name: r.facts.fingerprint for name, r in self.task.recordings.items()}
        names = self.off_limits(fold.test) | {file: f"'{name}'" for name, file in files.items()}
        outside = sorted(
            label
            for label in self._here(exposure).labels - self._allowed(fold)
            if label[0] in names
        )
        if not outside:
            return None
        file, segment = outside[0]
        return (
            f"{len(outside)} labels that are not among this fold's training labels, such as "
            f"'{segment.label}' at {float(segment.start_s):.1f} s of {names[file]}"
        )

    def labels_missed(self, exposure: Exposure, fold: Fold) -> int:
        """The fold's training labels that weights lack, if they learned from this task at all."""
        seen, allowed = self._here(exposure).labels, self._allowed(fold)
        return len(allowed - seen) if allowed & seen else 0

    def choose(
        self, exposures: Sequence[Exposure], number: int, what: str, *, transductive: bool
    ) -> int:
        """Which of some backbones serves a fold: its own, or else any that does not leak."""
        fold, own = self.split.folds[number], min(number, len(exposures) - 1)
        for lenient in (False, transductive):  # never lean on --transductive without need
            for index in (own, *range(len(exposures))):
                if not self._leak(exposures[index], fold, transductive=lenient):
                    return index
        leak = self._leak(exposures[own], fold, transductive=transductive)
        raise FeatbankError(f"{what} would leak: {leak}")

    def _leak(self, exposure: Exposure, fold: Fold, *, transductive: bool) -> str | None:
        """What makes a score on this fold dishonest, with the remedy."""
        frames = None
        if not transductive:
            frames = self.frames_seen(exposure, fold) or self._validation_seen(exposure, fold)
        if not (seen := frames or self.labels_seen(exposure, fold)):
            return None
        remedy = f"Tune again with {self.split.flags}, or use the settings that it was tuned with."
        if frames and not self.labels_seen(exposure, fold):
            remedy += " Or pass --transductive, which every table will show."
        return f"for the fold '{fold.name}', the backbone has seen {seen}. {remedy}"

    def _validation_seen(self, exposure: Exposure, fold: Fold) -> str | None:
        seen, recordings = self._here(exposure).videos, self.task.recordings
        found = [v for v in fold.validation if recordings[v].facts.fingerprint in seen]
        return (
            f"the validation video '{found[0]}'" if found and not self.split.shares_videos else None
        )

    def _here(self, exposure: Exposure) -> Exposure:
        return exposure.with_resaved({name: r.facts for name, r in self.dataset.recordings.items()})

    def _allowed(self, fold: Fold) -> set[tuple[str, Segment]]:
        recordings = self.task.recordings
        return {(recordings[v].facts.fingerprint, s) for v in fold.train for s in fold.train[v]}

    def _subjects(self, videos: Collection[str]) -> set[str]:
        if not self.split.by_subject:
            return set()
        return {canonical(self.task.recordings[video].trial.subject) for video in videos}
