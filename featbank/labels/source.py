"""What a label reader is given, and what it gives back."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from featbank.errors import FeatbankError
from featbank.labels.documents import parse_json, parse_xml
from featbank.text import check_rows, tidy

MAX_LINES = 5_000_000  # of a file with a line for each frame
SECONDS = re.compile(r"\+?(\d{1,12}\.?\d{0,30}|\.\d{1,30})([eE][+-]?\d{1,2})?")
CLOCK = re.compile(r"(?:(\d{1,3}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]?\d(?:\.\d{1,30})?)")
FRAME = re.compile(r"(\d{1,12})(?:[.,]0+)?")


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What a file may leave open. Of several tiers or attributes, the first present is read."""

    format: str | None = None
    tiers: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Mark:
    """A half-open span as its file has it: in seconds or, with a `step`, in frames from 0."""

    start: Fraction | int
    end: Fraction | int
    label: str  # '' for unlabelled
    place: str  # such as 'line 3'
    step: int = 0  # the frames from one annotated frame to the next
    video: str = ""  # as the file names it
    tier: tuple[str, ...] = ("",)  # the tier's name, then whatever else sets timelines apart
    aliases: tuple[str, ...] = ()  # other names that choose it
    attribute: str = ""
    flaw: str = ""  # why it cannot be read, which matters only if it is chosen


class BadValue(FeatbankError):
    """A value that spoils one mark. The message has no file or line yet."""


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    choices: Choices

    @cached_property
    def xml(self) -> Element:
        """The root, which has no tag if this is not XML."""
        is_xml = re.match(r"\s*<(\?xml|!|annotation)", self.text, re.IGNORECASE)
        return parse_xml(self.path, self.text) if is_xml else Element("")

    @cached_property
    def json(self) -> Any:
        """None if this is not JSON."""
        is_json = re.match(r'\s*(\{\s*"|\[\s*[\[{])', self.text)
        return parse_json(self.path, self.text) if is_json else None

    @cached_property
    def lines(self) -> list[str]:
        check_rows(self.path, self.text.count("\n"), MAX_LINES, "lines")
        return self.text.rstrip().split("\n")


def label_key(label: str) -> str:
    """Labels that differ only in letter case or spacing are one gesture."""
    return unicodedata.normalize("NFC", tidy(label)).casefold().replace(" ", "")


def flawed(problem: object, place: str, **where: Any) -> Mark:
    return Mark(0, 0, "?", place, flaw=str(problem), **where)


def seconds(value: object, role: str) -> Fraction:
    """From 63.2, 63,2, 63.2 s or [h:]mm:ss.s."""
    text = str(value).strip().replace(",", ".").removesuffix("s").rstrip()
    if SECONDS.fullmatch(text):
        return Fraction(text)
    if clock := CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + Fraction(clock[3])
    raise BadValue(
        f"the {role} '{value}' is not a time. "
        "Write seconds from the start of the video, such as 63.2, or 01:03.2."
    )


def frame_number(value: object, first: int = 0) -> int:
    """Counted from 0, given one that is counted from `first`."""
    if not (match := FRAME.fullmatch(str(value).strip())) or int(match[1]) < first:
        raise BadValue(f"'{value}' is not a frame. Write a whole number from {first} up.")
    return int(match[1]) - first


def runs(rows: Iterable[tuple[int, int, str, int]], step: int, **where: Any) -> Iterator[Mark]:
    """Join rows of (start frame, end frame, label, line), in order, where one label goes on."""
    spans: dict[str, list[list[int]]] = {}
    spelled: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for start, end, label, line in rows:
        if label not in spelled:
            spelled[label] = spellings.setdefault(label_key(label), label)
        found = spans.setdefault(spelled[label], [])
        if found and start <= found[-1][1]:
            found[-1][1] = end
        else:
            found.append([start, end, line])
    for label, found in spans.items():
        for start, end, line in found:
            yield Mark(start, end, label, f"line {line}", step, **where)
