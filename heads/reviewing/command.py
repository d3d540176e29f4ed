"""heads review: predict some videos, and write a folder that opens on any computer."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featbank.bank import Bank
from featbank.errors import FeatbankError
from featbank.files import digest, safe_key
from featbank.study.dataset import Recording, read_dataset
from featbank.study.folder import Study
from featbank.timeline import Segment
from featbank.video.playable import Playable
from heads.reviewing.findings import Findings, examine, format_figures
from heads.reviewing.pages import Pages
from heads.runs import Run
from heads.use.outputs import Outputs, check_folder
from heads.use.recogniser import Recogniser, open_recogniser
from heads.use.stretches import UNSURE_BELOW
from heads.use.videos import Video

log = logging.getLogger(__name__)
PAGE, TABLE, FILES = "index.html", "figures.csv", "review-files"


@dataclass(frozen=True)
class Review:
    path: Path  # the page to open
    table: Path
    videos: list[Findings]

    def summary(self) -> dict[str, Any]:
        """What `heads review --json` prints."""
        videos = [video.summary() for video in self.videos]
        return {"page": str(self.path), "table": str(self.table), "videos": videos}

    def __repr__(self) -> str:
        return f"<Review '{self.path}'>"


def review(
    run: str | Path | Run | Recogniser,
    videos: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    min_duration: float | None = None,
    min_confidence: float = UNSURE_BELOW,
    **model: Any,
) -> Review:
    """Write `out`/index.html with its videos, and `out`/figures.csv, in place of an earlier review.

    `run` is a run or a model file, opened with `model`: study, device, seed, fold, allow.
    A predicted gesture under `min_duration` seconds joins a neighbour. A stretch under
    `min_confidence` is marked as uncertain.
    """
    if not (0 <= min_confidence <= 1 and 0 <= (min_duration or 0) <= 60):
        raise FeatbankError("--min-confidence must be 0 to 1, and --min-duration 0 to 60 seconds.")
    recogniser, outputs = open_recogniser(run, **model), Outputs(Path(out).expanduser())
    context, folder = recogniser.context, outputs.folder
    check_folder(folder, recogniser.study)
    found = recogniser.find_all([videos] if isinstance(videos, str | Path) else videos)
    if not found:
        raise FeatbankError("Name at least one video to review.")
    media = {video.name: _media(video, recogniser) for video in found}
    own = {v.name: f"{FILES}/{safe_key(v.name)}.html" if found[1:] else PAGE for v in found}
    paths = [folder / name for name in {PAGE, TABLE, *own.values(), *media.values()}]
    outputs.check_free(paths)

    brief_s = context.brief_s if min_duration is None else min_duration
    limits = {"brief_s": brief_s, "unsure_below": min_confidence}
    labelled = _labelled(recogniser.study)
    findings = [
        examine(
            video.name,
            video.facts,
            recogniser.predict(video),
            context,
            labels=_labels(video, labelled, context.task),
            standing=recogniser.standing(video),
            **limits,
        )
        for video in found
    ]
    for video in found:
        if not (folder / media[video.name]).exists():
            copy = Playable.of(video.path, video.reading, recogniser.crop)
            with outputs.writing(folder / media[video.name]) as draft:
                copy.write(draft, copy.pictures())

    pages = Pages(model=recogniser.name, context=context, **limits)
    up, texts = "../" if found[1:] else "", {TABLE: format_figures(findings)}
    for each in findings:
        home = up + PAGE if up else None
        texts[own[each.video]] = pages.video(
            each, media=up + media[each.video], table=up + TABLE, home=home
        )
    if PAGE not in texts:
        texts[PAGE] = pages.overview(findings, own, TABLE)
    for name, text in texts.items():
        outputs.write(folder / name, text)
    # The folder gets passed on, so the videos of an earlier review must not stay in it unseen.
    outputs.remove(set((folder / FILES).iterdir()) - set(paths))
    return Review(folder / PAGE, folder / TABLE, findings)


def _media(video: Video, recogniser: Recogniser) -> str:
    """Named by what it shows, so that a second review need not encode it again."""
    return f"{FILES}/{digest(video.facts.identity, recogniser.crop)[:16]}.mp4"


def _labelled(study: Study) -> list[Recording]:
    if not study.videos:
        return []
    dataset = read_dataset(study, banked=Bank(study.bank_path).facts(), go_on=True)
    if dataset.problems:
        log.warning("No labels are shown until this is put right: %s", dataset.problems[0])
        return []
    return [recording for recording in dataset.recordings.values() if recording.segments]


def _labels(video: Video, labelled: Sequence[Recording], task: str) -> Sequence[Segment]:
    """Its own, or those of the study's video that it is a copy of."""
    same = [r for r in labelled if r.facts.identity == video.facts.identity]
    if (found := min(same, key=lambda r: r.name != video.name, default=None)) is None:
        return ()
    if task and found.trial.task and found.trial.task != task:
        log.warning("%s shows %s, but the model knows %s.", video.name, found.trial.task, task)
    return found.segments
