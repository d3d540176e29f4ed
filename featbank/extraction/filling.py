"""Adding to a set what it lacks, as jobs that each take some of the videos."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from featbank.backbones.weights import Weights
from featbank.bank import AnySet, Bank, SetSpec, TunedSet
from featbank.errors import VideoError
from featbank.extraction.kept import keep_weights
from featbank.extraction.settings import Source
from featbank.extraction.shards import partition
from featbank.files import discard
from featbank.jobs.runner import Job, Runner
from featbank.study.folder import Study
from featbank.video.footage import Footage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Target:
    """A plain set, or one fold of a tuned set."""

    name: str
    fold: int
    spec: SetSpec
    weights: Weights

    def lacking(self, study: Study, videos: Collection[str]) -> list[Footage]:
        bank = Bank(study.bank_path)
        stored = bank[self.name].fold(self.fold) if self.name in bank else None
        return [
            study.footage(video, self.spec.geometry)
            for video, facts in study.facts.items()
            if video in videos and (stored is None or stored.gap(video, facts))
        ]


def check_set(study: Study, source: Source, name: str) -> None:
    """Refuse a name that a set with other settings has."""
    Bank(study.bank_path).matching(name, source.spec, source.tuning, **_facts(source.weights[0]))


def fill_set(
    runner: Runner, source: Source, name: str, shard: tuple[int, int] | None = None
) -> AnySet:
    """If some videos cannot be read, the others are extracted before the error is raised."""
    study, bank = runner.study, Bank(runner.study.bank_path)
    check_set(study, source, name)
    study.require_videos()
    videos = study.videos_of(source.tuning["task"] if source.tuning else "")
    problems = {video: text for video, text in study.unreadable.items() if video in videos}
    if shard:  # of all the videos, so that it is the same whatever other shards have done
        footage = (study.footage(v, source.spec.geometry) for v in videos - problems.keys())
        index, count = shard
        videos = set(partition({f.name: f.timeline.count for f in footage}, count)[index])

    targets, rows = _targets(bank, source, name), Counter[str]()
    for target in targets:
        rows.update({found.name: found.timeline.count for found in target.lacking(study, videos)})
    if rows:
        if not runner.is_here:
            source.weights[0].fetch()
        parts = partition(rows, min(len(rows), len(runner.devices)))
        jobs = [
            Job(f"{name}, part {number}", partial(_embed, study, targets, set(part)))
            for number, part in enumerate(parts, 1)
        ]
        for found in runner.run(f"Extracting {name}", jobs):
            problems |= found
    elif shard and not videos and not source.tuned:  # there are more shards than videos
        bank.create(name, source.spec, **_facts(source.weights[0]))
    log.info("Extracted %d of %d videos.", len(rows.keys() - problems.keys()), len(videos))
    if not source.tuned:
        keep_weights(bank, name, source.weights[0])
    if problems:
        raise VideoError("\n".join(problems.values()))
    return bank[name]


def _targets(bank: Bank, source: Source, name: str) -> list[_Target]:
    """Makes a tuned set's folds. A plain set is made only once its backbone has loaded."""
    if not source.tuned:
        return [_Target(name, 0, source.spec, source.weights[0])]
    tuned, targets = TunedSet(bank.create(name, source.spec, tuning=source.tuning)), []
    for surplus in set(tuned.fold_numbers) - set(range(len(source.weights))):
        discard(tuned.fold_path(surplus), bank.path)
    for number, weights in enumerate(source.weights):
        spec = replace(source.spec, weights=weights.identity)
        bank.create_fold(tuned.fold_path(number), spec, **_facts(weights))
        targets.append(_Target(name, number, spec, weights))
    return targets


def _facts(weights: Weights) -> dict[str, Any]:
    """What a set records of its weights' history."""
    return {"exposure": weights.exposure.to_json(), "gestures": weights.logit_gestures} | (
        {"inputs": weights.history.inputs} if weights.history else {}
    )


def _embed(
    study: Study, targets: Sequence[_Target], videos: Collection[str], device: str | None
) -> dict[str, str]:
    """Returns the problem of each video that failed."""
    from featbank.extraction.embedder import Embedder
    from featbank.extraction.pipeline import embed_videos

    bank = Bank(study.bank_path)
    problems: dict[str, str] = {}
    for target in targets:
        if needed := target.lacking(study, videos):
            embedder = Embedder.load(target.spec, target.weights, device)
            if target.name not in bank:
                bank.create(target.name, target.spec, **_facts(target.weights))
            path = bank[target.name].fold(target.fold).path
            problems |= embed_videos(needed, embedder, path, study)
    return problems
