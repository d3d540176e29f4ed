"""The scores that reports show, each with the way in which it is averaged."""

from dataclasses import dataclass

OVER_VIDEOS, OVER_FOLDS = "mean over videos", "mean over folds"


@dataclass(frozen=True)
class Metric:
    level: str  # with `score`, its place in a run's scores
    score: str
    title: str
    averaging: str

    @property
    def key(self) -> str:
        return f"{self.level}.{self.score}"


def _classification(level: str) -> tuple[Metric, ...]:
    scores = {
        "accuracy": "accuracy",
        "macro_precision": "macro precision",
        "macro_recall": "macro recall",
        "macro_f1": "macro F1",
    }
    return tuple(
        Metric(level, score, f"{level.capitalize()} {words}", OVER_FOLDS)
        for score, words in scores.items()
    )


FRAME = (
    Metric("frame", "accuracy", "Frame accuracy", OVER_VIDEOS),
    Metric("frame", "macro_f1", "Frame macro F1", OVER_VIDEOS),
    Metric("frame", "edit", "Edit score", OVER_VIDEOS),
    *(Metric("frame", f"f1@{k}", f"F1@{k}", OVER_VIDEOS) for k in (10, 25, 50)),
)
CLIP, GESTURE = _classification("clip"), _classification("gesture")
POOLED = Metric("frame_pooled", "accuracy", "Frame accuracy", "pooled over videos")
MEN = Metric("men", "accuracy", "Men's accuracy", OVER_VIDEOS)
# Those that are known for each video, and so have intervals and tests.
COMPARABLE = {metric.key: metric for metric in (*FRAME, POOLED, *CLIP, *GESTURE)}
