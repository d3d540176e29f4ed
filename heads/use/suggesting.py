"""heads suggest: which videos to label next, with the model's draft of each to correct."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featbank.bank import Bank
from featbank.errors import FeatbankError, UnknownName, refuse
from featbank.labels.formats import FORMATS
from featbank.labels.writing import render
from featbank.study.dataset import read_dataset
from featbank.study.folder import Study
from featbank.timeline import Segment
from heads.runs import Run
from heads.use.outputs import Outputs, check_folder
from heads.use.recogniser import Recogniser, open_recogniser
from heads.use.stretches import stretches_of

DRAFTS = "drafts"
DRAFT_FORMATS = ("csv", "elan", "anvil")  # those with a place to say who labelled


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    video: str
    uncertainty: float  # 100 less the mean confidence, in percent
    duration_s: float
    uncertain: list[tuple[float, float]]  # the stretches to look at first, in seconds
    draft: Path | None
    corrected: bool  # the draft is not as we left it, so it was kept

    def summary(self) -> dict[str, Any]:
        """What `heads suggest --json` prints."""
        return vars(self) | {"draft": self.draft and str(self.draft)}


def suggest(
    run: str | Path | Run | Recogniser,
    *,
    out: str | Path | None = None,
    to: str | None = None,
    top: int | None = None,
    **model: Any,
) -> list[Suggestion]:
    """The study's unlabelled videos, from the one that the model is least sure of.

    The first `top`, or all, get a draft in the format `to`, in `out` or the study's drafts/.
    `run` is a run or a model file, opened with `model`: study, device, seed, fold, allow.
    """
    recogniser = open_recogniser(run, **model)
    study, context = recogniser.study, recogniser.context
    usual = study.config.label_format
    to = (to or (usual if usual and usual in DRAFT_FORMATS else "csv")).lower()
    if to not in DRAFT_FORMATS:
        raise UnknownName("format for drafts", to, DRAFT_FORMATS)
    if top is not None and top < 0:
        raise FeatbankError("--top must be 0 or more.")
    outputs = Outputs(study.root / DRAFTS if out is None else Path(out).expanduser())
    check_folder(outputs.folder, study)

    ranked = []
    for name in _unlabelled(study, context.task):
        video = recogniser.find(study.videos[name])
        predictions, duration_s = recogniser.predict(video), video.facts.duration_s
        found = stretches_of(predictions, duration_s, context.brief_s)
        ranked.append((predictions.uncertainty, name, duration_s, found))
    ranked.sort(key=lambda row: -row[0])

    suggestions = []
    for place, (uncertainty, name, duration_s, found) in enumerate(ranked):
        path = outputs.folder / (name + FORMATS[to].extension)
        segments = [span for span in found.gestures if span.label != context.background]
        files = _draft(path, segments, to, study, name, recogniser.name)
        corrected = not all(map(outputs.is_free, files))
        if not corrected and (top is None or place < top):
            for file, text in files.items():
                outputs.write(file, text)
        suggestions.append(
            Suggestion(
                video=name,
                uncertainty=uncertainty,
                duration_s=float(duration_s),
                uncertain=[(float(s.start_s), float(s.end_s)) for s in found.uncertain],
                draft=path if path.exists() else None,
                corrected=corrected,
            )
        )
    return suggestions


def _unlabelled(study: Study, task: str) -> list[str]:
    """Refuses a study with problems, in which a video may only seem to have no labels."""
    study.require_videos()
    dataset = read_dataset(study, banked=Bank(study.bank_path).facts())
    # A model file from another study may call the task something else.
    wanted = study.videos_of(task if task in study.tasks else "")
    refuse([*dataset.problems, *(text for v, text in study.unreadable.items() if v in wanted)])
    labelled = {r.facts.identity for r in dataset.recordings.values() if r.segments}
    recordings = dataset.recordings.items()
    return [name for name, r in recordings if name in wanted and r.facts.identity not in labelled]


def _draft(
    path: Path, segments: Sequence[Segment], to: str, study: Study, video: str, model: str
) -> dict[Path, str]:
    """On the tier that the study reads, so that the corrected file can move to labels/."""
    return render(
        path,
        segments,
        to,
        media=study.videos[video],
        tier=next(iter(study.config.tier), None),
        attribute=next(iter(study.config.attribute), None),
        origin=f"model-labelled by {model}",
    )
