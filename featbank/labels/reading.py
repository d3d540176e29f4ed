"""Recognising a label file, and parting it by video."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from featbank.errors import FeatbankError, UnknownName
from featbank.labels import anvil
from featbank.labels.archives import read_archive
from featbank.labels.documents import EXPORT_AGAIN
from featbank.labels.formats import FORMATS
from featbank.labels.source import BadValue, Choices, Mark, Source, label_key
from featbank.labels.tracks import Track
from featbank.text import MAX_ROWS, check_rows, read_text

MEDIA_EXTENSION = re.compile(
    r"\.(mp4|m4v|mov|avi|mkv|webm|wmv|mpe?g|m2?ts|ts|vob|flv|ogv|mxf|wav|mp3)$", re.IGNORECASE
)


class NotLabels(FeatbankError):
    """A file that an annotation tool keeps beside its labels."""


def read_tracks(path: Path, choices: Choices) -> list[Track]:
    """A track for each video in the file; one, for a file that holds no labels."""
    if choices.format is not None and choices.format not in FORMATS:
        raise UnknownName("label format", choices.format, FORMATS)
    with path.open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
    texts = read_archive(path) if is_zip else {"": read_text(path)}
    texts = {sheet: text for sheet, text in texts.items() if text.strip()}
    if not texts:
        raise FeatbankError(f"{path}: the file is empty. Add its labels, or remove it.")
    if named := [s for s in texts if label_key(s) in map(label_key, choices.tiers)]:
        texts = {named[0]: texts[named[0]]}
    found = {sheet: _recognise(Source(path, text, choices)) for sheet, text in texts.items()}
    if not (sheets := {sheet: result for sheet, result in found.items() if result}):
        raise _unknown(path, choices)
    name = next(iter(sheets.values()))[0]
    filled = {sheet: marks for sheet, (_, marks) in sheets.items() if marks}
    videos = defaultdict(list)
    key = cache(lambda video: video_name(video).casefold())
    for sheet, marks in filled.items():
        for mark in marks if len(filled) == 1 else (_on_sheet(mark, sheet) for mark in marks):
            videos[key(mark.video)].append(mark)
    return [
        Track(path=path, format=name, video=m[0].video if m else "", marks=m, choices=choices)
        for m in list(videos.values()) or [[]]
    ]


def video_name(written: str) -> str:
    """A video's path as another program wrote it, less its extension."""
    return MEDIA_EXTENSION.sub("", written.strip().replace("\\", "/"))


def _on_sheet(mark: Mark, sheet: str) -> Mark:
    """In a workbook of several tables, a sheet is named after its video."""
    return replace(mark, video=mark.video or sheet, place=f"sheet '{sheet}', {mark.place}")


def _recognise(source: Source) -> tuple[str, list[Mark]] | None:
    if source.xml.tag == anvil.SPECIFICATION:
        raise NotLabels(f"{source.path}: an Anvil specification. The labels are in a .anvil file.")
    for name in [source.choices.format] if source.choices.format else FORMATS:
        try:
            if (found := FORMATS[name].read(source)) is None:
                continue
            marks = list(islice(found, MAX_ROWS + 1))
            if not all(isinstance(t, str) for m in marks for t in (m.label, m.video, *m.tier)):
                raise TypeError("a name is not text")
        except (LookupError, TypeError, AttributeError, ValueError, BadValue) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise FeatbankError(
                f"{source.path}: not laid out as a {name} file is ({cause}). {EXPORT_AGAIN}"
            ) from None
        check_rows(source.path, len(marks), unit="segments")
        return name, marks
    return None


def _unknown(path: Path, choices: Choices) -> FeatbankError:
    if choices.format:
        return FeatbankError(
            f"{path}: not in the format '{choices.format}'. Leave out --format, or "
            "'label_format' in study.toml, to have it recognised."
        )
    return FeatbankError(
        f"{path}: not a label format that we know. Use a table with the header "
        f"start_s,end_s,label, or name one with --format: {', '.join(FORMATS)}."
    )
