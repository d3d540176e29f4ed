"""VIA 3: a project, or either CSV export. Only temporal segments are read."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from featbank.labels.documents import parse_json
from featbank.labels.source import BadValue, Mark, Source, flawed, seconds
from featbank.text import Row, read_table

COLUMNS = {name: [name] for name in ("metadata_id", "file_list", "metadata")}


def read(source: Source) -> Iterable[Mark] | None:
    if source.json is not None:
        is_via = all(key in source.json for key in ("metadata", "attribute", "file"))
        return _of_project(source.json) if is_via else None
    if "metadata_id" not in source.text[:100_000].lower().replace(" ", "_"):
        return None
    table = re.sub(r'(?im)^("?)#(?: *CSV_HEADER *= *|.*)', _uncommented, source.text)
    rows = read_table(source.path, table, COLUMNS)
    return None if rows is None else _of_export(source, rows)


def _uncommented(comment: re.Match[str]) -> str:
    """The header stands inside a comment."""
    return comment[1] if "CSV_HEADER" in comment[0].upper() else ""


def _of_project(project: Mapping[str, Any]) -> Iterator[Mark]:
    for key, entry in project["metadata"].items():
        file = project["file"][str(project["view"][str(entry["vid"])]["fid_list"][0])]
        video, place = file["fname"] or file["src"], f"entry {key}"
        yield from _marks(entry["z"], entry["av"], project["attribute"], video, place)


def _of_export(source: Source, rows: list[Row]) -> Iterator[Mark]:
    legend = re.search(r"(?m)^# *ATTRIBUTE *= *(\{.*\})", source.text)
    attributes = parse_json(source.path, legend[1]) if legend else {}
    for row in rows:
        cells = row.cells
        values, files = (parse_json(source.path, cells[key]) for key in ("metadata", "file_list"))
        if "temporal_coordinates" in cells:
            times, known = parse_json(source.path, cells["temporal_coordinates"]), attributes
        else:
            times = [cells["temporal_segment_start"], cells["temporal_segment_end"]]
            known = {name: {"aname": name} for name in values}
        yield from _marks(times, values, known, files[0], f"line {row.line}")


def _marks(
    times: Sequence[object],
    values: Mapping[str, object],
    attributes: Mapping[str, Any],
    video: str,
    place: str,
) -> Iterator[Mark]:
    """One time is a still frame, and none is the whole file."""
    for key, value in values.items() if len(times) > 1 else ():
        name, options = attributes[key]["aname"], attributes[key].get("options") or {}
        ids = str(value).split(",")  # several, for check boxes
        label = "+".join(options[i] for i in ids) if set(ids) <= options.keys() else str(value)
        try:
            start, end = seconds(times[0], "start"), seconds(times[-1], "end")
            yield Mark(start, end, label, place, video=video, attribute=name)
        except BadValue as error:
            yield flawed(error, place, video=video, attribute=name)
