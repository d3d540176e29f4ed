"""MS-TCN: line k holds the label of frame k, and 'background' means unlabelled."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from featbank.errors import FeatbankError
from featbank.labels.source import MAX_LINES, Mark, Source, flawed, label_key, runs
from featbank.labels.target import Target
from featbank.text import check_rows
from featbank.timeline import ROUNDING_S, Segment, Timeline

BACKGROUND = "background"
FEW_LABELS = 50
RESULTS = "### Frame level recognition: ###"  # MS-TCN's predictions follow this, on one line


def read(source: Source) -> Iterable[Mark] | None:
    is_result = source.lines[0].strip() == RESULTS
    labels = " ".join(source.lines[1:]).split(maxsplit=MAX_LINES) if is_result else source.lines
    check_rows(source.path, len(labels), MAX_LINES, "frames")
    changes = sum(1 for _ in groupby(filter(None, labels)))
    repeats = 2 * changes <= len(labels) - labels.count("")
    if not (is_result or source.choices.format or repeats or _are_words(source)):
        return None
    check_rows(source.path, changes, unit="segments")
    names = {label: "" if label_key(label) == BACKGROUND else label for label in set(labels)}
    if blanks := [labels.index(label) for label in names if not label.strip()]:
        problem = f"an empty line may or may not be a frame. Write '{BACKGROUND}', or delete it."
        return [flawed(problem, f"line {min(blanks) + 1}")]
    rows = ((k, k + 1, names[x], 2 if is_result else k + 1) for k, x in enumerate(labels))
    return runs(rows, 1)


def write(segments: Sequence[Segment], target: Target) -> dict[str, str]:
    if target.fps is None:
        raise FeatbankError("MS-TCN files have a line for each frame. Give the rate with --fps.")
    end_s = max((segment.end_s for segment in segments), default=1 / target.fps)
    timeline = Timeline.covering(end_s - ROUNDING_S, target.fps)
    if timeline.count > MAX_LINES:
        raise FeatbankError(f"'{target.name}' would take over {MAX_LINES:,} lines. Lower --fps.")
    return {".txt": "".join(f"{label or BACKGROUND}\n" for label in timeline.labels(segments))}


def _are_words(source: Source) -> bool:
    is_text = source.path.suffix.lower() in ("", ".txt") and len(set(source.lines)) <= FEW_LABELS
    return is_text and all(re.fullmatch(r"[^\s,;|]+", line.strip()) for line in source.lines)
