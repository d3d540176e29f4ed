"""Label Studio's JSON and JSON-MIN exports: frames counted from 1, with both ends included."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from featbank.labels.source import BadValue, Mark, Source, flawed, frame_number, seconds

UPLOAD_PREFIX = re.compile(r"(?<=/)[0-9a-f]{8}(-[0-9a-f]{4}){0,3}(-[0-9a-f]{12})?-(?=[^/]+$)")
Record = Mapping[str, Any]


def read(source: Source) -> Iterable[Mark] | None:
    tasks = source.json if isinstance(source.json, list) else [source.json]
    keys = {key for task in tasks if isinstance(task, dict) for key in task}
    if not ({"annotations", "data"} <= keys or "annotation_id" in keys):
        return None
    return (mark for number, task in enumerate(tasks, 1) for mark in _marks(task, number))


def _marks(task: Record, number: int) -> Iterator[Mark]:
    video, place = _video(task), f"task {task.get('id', number)}"
    for annotator, control, value in _values(task):
        tier = (control, f"annotator {annotator}")
        try:
            for label in value.get("timelinelabels", ()):
                for span in value["ranges"]:
                    first, last = frame_number(span["start"], 1), frame_number(span["end"], 1)
                    yield Mark(first, last + 1, label, place, 1, video, tier)
            for label in value.get("labels", ()) if "start" in value else ():  # on the audio track
                start, end = seconds(value["start"], "start"), seconds(value["end"], "end")
                yield Mark(start, end, label, place, 0, video, tier)
        except BadValue as error:
            yield flawed(error, place, video=video, tier=tier)


def _values(task: Record) -> Iterator[tuple[object, str, Record]]:
    """Who marked each region, with which control, and its value."""
    if "annotations" not in task:  # JSON-MIN
        for control, values in task.items():
            for value in values if isinstance(values, list) else ():
                if isinstance(value, dict):
                    yield task.get("annotator"), control, value
        return
    done = [found for found in task["annotations"] if not found.get("was_cancelled")]
    for annotation in [found for found in done if found.get("ground_truth")] or done:
        who = annotation.get("completed_by")
        who = who["id"] if isinstance(who, dict) else who
        for result in annotation["result"]:
            yield who, result.get("from_name", ""), result.get("value", {})


def _video(task: Record) -> str:
    texts = {k: v for k, v in task.get("data", task).items() if isinstance(v, str)}
    paths = (text for text in texts.values() if re.search(r"\.[A-Za-z]\w{1,3}($|\?)", text))
    address = texts.get("video") or texts.get("video_url") or next(paths, "")
    path = unquote(address.split("?d=")[-1].split("?")[0])  # ?d= leads to a local file
    is_upload = "upload/" in path or task.get("file_upload")
    return UPLOAD_PREFIX.sub("", f"/{path}")[1:] if is_upload else path
