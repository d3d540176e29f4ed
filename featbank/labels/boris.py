"""BORIS: a project, or an export of aggregated or tabular events. Point events are left out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from featbank.labels.source import BadValue, Mark, Source, flawed, label_key, seconds
from featbank.text import Row, read_table, tidy

EARLY_S = Fraction(1, 1000)  # a state that the next one ends stops this much before it
AGGREGATED = {name: [name] for name in ("behavior", "behavior_type", "start_s", "stop_s")}
TABULAR = {"behavior": ["behavior"], "time": ["time"], "behavior_type": ["behavior_type", "status"]}
MEDIA = ("media_file_name", "media_file_path", "media_file")


@dataclass(frozen=True, kw_only=True)
class Event:
    """A state starts or stops. One whose `edge` is '' does whichever is due."""

    time: object
    edge: str
    subject: str
    code: str
    modifiers: str
    category: str
    place: str


@dataclass(frozen=True, kw_only=True)
class Observation:
    name: str
    media: list[str]  # played one after the other
    offset: object  # seconds that BORIS added to every time
    events: list[Event]


def read(source: Source) -> Iterable[Mark] | None:
    if source.json is not None:
        if "behaviors_conf" not in source.json:
            return None
        observations = _of_project(source.json)
    else:
        tables = (read_table(source.path, source.text, kind) for kind in (AGGREGATED, TABULAR))
        if (rows := next((table for table in tables if table is not None), None)) is None:
            return None
        observations = _of_export(source, rows)
    modified = "modifiers" in map(label_key, source.choices.attributes)
    return (mark for found in observations for mark in _closed(list(_states(found, modified))))


def _of_project(project: Mapping[str, Any]) -> Iterator[Observation]:
    behaviors = {behavior["code"]: behavior for behavior in project["behaviors_conf"].values()}
    for name, observation in project["observations"].items():
        events = [
            Event(
                time=time,
                edge="",
                subject=subject,
                code=code,
                modifiers=modifiers,
                category=behaviors[code].get("category") or "",
                place=f"event {number} of '{name}'",
            )
            for number, (time, subject, code, modifiers, *_) in enumerate(observation["events"], 1)
            if "state" in behaviors[code]["type"].lower()
        ]
        events.sort(key=lambda event: float(str(event.time)))
        media = (observation.get("file") or {}).get("1", [])
        yield Observation(
            name=name, media=media, offset=observation.get("time offset", 0), events=events
        )


def _of_export(source: Source, rows: list[Row]) -> Iterator[Observation]:
    def preamble(key: str) -> str:
        """Older tabular exports have these above the header."""
        found = re.search(rf'^"?{key}"?[,;\t]("[^"\n]*"|[^,;\t\n]*)', source.text[:10_000], re.M)
        return found[1].strip('"') if found else ""

    observations = defaultdict(list)
    for row in (row for row in rows if row.cells["behavior"] or row.cells["behavior_type"]):
        observations[row.cells.get("observation_id") or preamble("Observation id")].append(row)
    for name, found in observations.items():
        cells = found[0].cells
        column = next((column for column in MEDIA if column in cells), "")
        played = re.search(r"player #1:([^|]*)", cells.get("source", ""))
        media = played[1].split(";") if played else [row.cells.get(column, "") for row in found]
        yield Observation(
            name=name,
            media=[path for path in dict.fromkeys(media) if path not in ("", "NA")],
            offset=cells.get("time_offset_s") or preamble(r"Time offset \(s\)") or 0,
            events=[event for row in found for event in _events(row)],
        )


def _events(row: Row) -> Iterator[Event]:
    cells, kind = row.cells, row.cells["behavior_type"].upper()
    if kind == "POINT":
        return
    times = {kind: "time"} if "time" in cells else {"START": "start_s", "STOP": "stop_s"}
    for edge, column in times.items():
        yield Event(
            time=cells[column],
            edge=edge,
            subject=cells.get("subject", "").replace("No focal subject", ""),
            code=tidy(cells["behavior"]),
            modifiers="|".join(v for k, v in cells.items() if k.startswith("modifier") and v),
            category=cells.get("behavioral_category", ""),
            place=f"line {row.line}",
        )


def _states(observation: Observation, modified: bool) -> Iterator[Mark]:
    """`modified` makes the modifiers part of the label."""
    video = next(iter(observation.media), observation.name)
    if len(observation.media) > 1:
        problem = "it plays several videos in a row. Make an observation for each."
        yield flawed(problem, f"observation '{observation.name}'", video=observation.name)
        return
    offset_s = _signed(observation.offset, "time offset")
    started: dict[tuple[str, str, str], Mark] = {}
    for event in observation.events:
        key, tier = (event.subject, event.code, event.modifiers), (event.subject, observation.name)
        label = f"{event.code} ({event.modifiers})" if modified and event.modifiers else event.code
        mark = Mark(0, 0, label, event.place, 0, video, tier, (event.category,))
        try:
            if not event.code:
                raise BadValue("no behavior. Name one, or delete the row.")
            time_s = _signed(event.time, "time") - offset_s
            if event.edge not in ("", "STOP" if key in started else "START"):
                raise BadValue(f"'{event.code}' has a {event.edge} out of turn. Pair it in BORIS.")
        except BadValue as error:
            yield flawed(error, event.place, video=video, tier=tier, aliases=mark.aliases)
            continue
        if key in started:
            yield replace(started.pop(key), end=time_s)
        else:
            started[key] = replace(mark, start=time_s)
    for mark in started.values():
        yield replace(mark, flaw=f"'{mark.label}' starts and never stops. Stop it in BORIS.")


def _signed(time: object, role: str) -> Fraction:
    """A negative offset makes times negative."""
    text = str(time)
    return -seconds(text[1:], role) if text.startswith("-") else seconds(text, role)


def _closed(marks: list[Mark]) -> Iterator[Mark]:
    starts = {(mark.tier, mark.start) for mark in marks}
    for mark in marks:
        is_early = (mark.tier, mark.end + EARLY_S) in starts and (mark.tier, mark.end) not in starts
        yield replace(mark, end=mark.end + EARLY_S) if is_early else mark
