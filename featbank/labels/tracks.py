"""From the marks of one video to its gestures: one tier, one attribute, in seconds, in order."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path

from featbank.errors import FeatbankError, refuse
from featbank.labels.source import Choices, Mark, label_key
from featbank.text import tidy
from featbank.timeline import Segment

NOISE_S = Fraction(1, 1000)  # an overlap or gap up to this is noise from the annotation tool
MAX_TIME_S = 10**7
MAX_LABEL_LENGTH = 500
UNNAMED = "(unnamed)"
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
GIVE_FPS = "Give the frame rate with --fps."


@dataclass(frozen=True, kw_only=True)
class Reading:
    segments: list[Segment]
    problems: list[str]
    last: Mark | None  # the one that ends last, which may be unlabelled
    end_s: Fraction
    step_s: Fraction  # the time that one annotated frame stands for; 0 for a file in seconds


@dataclass(frozen=True, kw_only=True)
class Track:
    """All that one file says about one video."""

    path: Path
    format: str
    video: str  # as the file names it, or ''
    marks: Sequence[Mark]
    choices: Choices

    def segments(self, fps: Fraction | None) -> list[Segment]:
        reading = self.read(fps)
        refuse(reading.problems)
        return reading.segments

    def read(self, fps: Fraction | None, fps_remedy: str = GIVE_FPS) -> Reading:
        """The sound segments, and the problems of the others."""
        chosen = self._of_attribute(self._of_tier([m for m in self.marks if m.label.strip()]))
        problems = [f"{self.path}, {mark.place}: {mark.flaw}" for mark in chosen if mark.flaw]
        sound = [mark for mark in chosen if not mark.flaw]
        blank = [m for m in self.marks if self.format == "ms-tcn" and not m.label]
        if fps is None and any(mark.step for mark in sound):
            raise FeatbankError(f"{self.path}: these labels count frames. {fps_remedy}")

        def time_s(mark: Mark, time: Fraction | int) -> Fraction:
            return time / fps if mark.step and fps else Fraction(time)

        spans = [(time_s(mark, mark.start), time_s(mark, mark.end), mark) for mark in sound]
        segments, clashes = _in_order(spans)
        last = max(sound + blank, key=lambda mark: time_s(mark, mark.end), default=None)
        return Reading(
            segments=segments,
            problems=[*problems, *(f"{self.path}, {clash}" for clash in clashes)],
            last=last,
            end_s=time_s(last, last.end) if last else Fraction(0),
            step_s=time_s(last, last.step) if last else Fraction(0),
        )

    def _of_tier(self, marks: list[Mark]) -> list[Mark]:
        tiers = list(dict.fromkeys(mark.tier for mark in marks))
        varying = [n for n, parts in enumerate(zip(*tiers, strict=False)) if len(set(parts)) > 1]
        titles = {t: "/".join(t[n] or UNNAMED for n in varying) if varying else t[0] for t in tiers}
        return self._choose(
            "tier",
            marks,
            self.choices.tiers,
            title=lambda mark: titles[mark.tier],
            aliases=lambda mark: (*mark.tier, *mark.aliases),
        )

    def _of_attribute(self, marks: list[Mark]) -> list[Mark]:
        """A flaw of no attribute spoils them all."""
        shared = [mark for mark in marks if mark.flaw and not mark.attribute]
        own = [mark for mark in marks if mark.attribute or not mark.flaw]
        wanted = self.choices.attributes
        return shared + self._choose("attribute", own, wanted, lambda m: m.attribute, lambda _: ())

    def _choose(
        self,
        kind: str,
        marks: list[Mark],
        wanted: Sequence[str],
        title: Callable[[Mark], str],
        aliases: Callable[[Mark], Iterable[str]],
    ) -> list[Mark]:
        key = cache(label_key)
        for name in map(key, wanted):
            found = [mark for mark in marks if key(title(mark)) == name]
            if found := found or [mark for mark in marks if name in map(key, aliases(mark))]:
                marks, wanted = found, ()
                break
        titles = list({key(name): name for name in map(title, marks)}.values())
        if len(titles) > 1 or (wanted and any(titles)):
            cause = (
                f"no {kind} '{wanted[0]}' holds labels" if wanted else f"several {kind}s are filled"
            )
            listing = ", ".join(f"'{name}'" for name in titles[:20])
            raise FeatbankError(
                f"{self.path}, from {marks[0].place}: {cause}. Choose from {listing} with "
                f"--{kind}, or '{kind}' in study.toml."
            )
        return marks


def _in_order(spans: list[tuple[Fraction, Fraction, Mark]]) -> tuple[list[Segment], list[str]]:
    segments: list[Segment] = []
    problems = []
    spellings: dict[str, str] = {}
    spell = cache(lambda label: spellings.setdefault(label_key(label), tidy(label)))
    free_from_s, before = Fraction(0), None
    for start_s, end_s, mark in sorted(spans, key=lambda span: (float(span[0]), float(span[1]))):
        label = spell(mark.label)
        if problem := _problem(start_s, end_s, label):
            problems.append(f"{mark.place}: {problem}")
        elif (
            before
            and start_s < free_from_s
            and (start_s < free_from_s - NOISE_S or end_s <= free_from_s)
        ):
            problems.append(
                f"{mark.place}: '{label}' starts at {float(start_s):g} s and overlaps "
                f"'{segments[-1].label}' on {before.place}, which ends at "
                f"{float(free_from_s):g} s. Give each moment one gesture{_or_choose(before, mark)}."
            )
        else:
            segments.append(Segment(max(start_s, free_from_s), end_s, label))
            free_from_s, before = end_s, mark
    return segments, problems


def _problem(start_s: Fraction, end_s: Fraction, label: str) -> str | None:
    if not 0 < len(label) <= MAX_LABEL_LENGTH or CONTROL.search(label):
        return f"a label is up to {MAX_LABEL_LENGTH} visible characters. Type this one again."
    if end_s <= start_s:
        return f"'{label}' must end after it starts."
    if start_s < 0 or end_s > MAX_TIME_S:
        return f"'{label}' lies outside 0 to {MAX_TIME_S:,} s. Count from the video's start."
    return None


def _or_choose(one: Mark, other: Mark) -> str:
    if one.aliases == other.aliases:
        return ""
    names = " or ".join(f"'{name}'" for name in (*one.aliases, *other.aliases) if name)
    return f", or choose {names} with --tier, or 'tier' in study.toml"
