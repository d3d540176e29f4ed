"""Label files. Every format gives the same segments: frame numbering ends here."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from pathlib import Path

from featbank.errors import FeatbankError, refuse
from featbank.labels import jigsaws, spreadsheet
from featbank.labels.source import Entry, Source
from featbank.text import format_table, read_text
from featbank.timeline import Number, Segment, parse_fps

# Each reader gives None for a file that is not in its format.
FORMATS: dict[str, Callable[[Source], list[Entry] | None]] = {
    "csv": spreadsheet.read,
    "jigsaws": jigsaws.read,
}
NOISE_S = Fraction(1, 1000)  # an overlap up to this is noise from the annotation tool


def read_labels(path: str | Path, fps: Number | None = None) -> list[Segment]:
    """A label file's segments in time order. Formats that count frames need `fps`."""
    rate = None if fps is None else parse_fps(fps)
    return [entry.segment for entry in read_entries(Path(path), rate)]


def read_entries(
    path: Path, fps: Fraction | None, fps_remedy: str = "Give the frame rate with --fps."
) -> list[Entry]:
    """As `read_labels`, with the line of each segment."""
    source = Source(path, read_text(path), fps, fps_remedy)
    if not source.text.strip():
        raise FeatbankError(f"{path}: the file is empty. Add its labels, or remove it.")
    for read in FORMATS.values():
        if (entries := read(source)) is not None:
            return _in_order(source, entries)
    raise FeatbankError(
        f"{path}: not a label format that we know. Use a CSV file with the header "
        "start_s,end_s,label, or JIGSAWS lines such as '80 219 G1'."
    )


def label_key(label: str) -> str:
    """Labels that differ only in letter case or spacing are one gesture."""
    return label.casefold().replace(" ", "")


def format_labels(segments: Iterable[Segment]) -> str:
    """Segments as CSV, to the microsecond."""
    rows = [(round(float(s.start_s), 6), round(float(s.end_s), 6), s.label) for s in segments]
    return format_table([("start_s", "end_s", "label"), *rows])


def _in_order(source: Source, entries: list[Entry]) -> list[Entry]:
    ordered: list[Entry] = []
    problems = []
    for entry in sorted(entries, key=lambda entry: entry.segment):
        segment, where = entry.segment, source.at(entry.line)
        free_from_s = ordered[-1].segment.end_s if ordered else Fraction(0)
        if segment.end_s <= segment.start_s:
            problems.append(f"{where}: '{segment.label}' must end after it starts.")
        elif segment.start_s < free_from_s - NOISE_S or segment.end_s <= free_from_s:
            problems.append(
                f"{where}: '{segment.label}' starts at {float(segment.start_s):g} s and overlaps "
                f"'{ordered[-1].segment.label}' on line {ordered[-1].line}, which ends at "
                f"{float(free_from_s):g} s. Give each moment one gesture."
            )
        else:
            start_s = max(segment.start_s, free_from_s)
            ordered.append(Entry(Segment(start_s, segment.end_s, segment.label), entry.line))
    refuse(problems)
    return ordered
