"""Where a performance departs from the ideal sequence: the fewest departures that explain it."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from featbank.study.ideal import Ideal, gestures_in
from featbank.timeline import Segment

SKIPPED, REPEATED, OUT_OF_ORDER, EXTRA = KINDS = ("skipped", "repeated", "out of order", "extra")
MATCHED = "matched"
START = -1

Move = tuple[str, str, int]  # matched, skipped or extra; the gesture; how many spans came before


class State(NamedTuple):
    explained: int  # how many of the performed gestures
    step: int  # the last one reached
    was_skipped: bool


@dataclass(frozen=True, order=True)
class Departure:
    time_s: Fraction  # for a skipped gesture, when it was due
    kind: str
    gesture: str
    after: str | None  # the gesture performed before that moment


def departures(
    segments: Sequence[Segment], ideal: Ideal, background: str | None = None
) -> list[Departure]:
    """Against A B C: A C skips B, A B A C repeats A, A C B has B out of order, X is extra."""
    known = set(gestures_in(ideal))
    spans = [s for s in segments if s.label != background or background in known]
    moves = _align([span.label for span in spans], ideal)
    displaced = _displaced(moves, set(_looped(ideal)))
    found, done = [], set()
    for number, (kind, gesture, index) in enumerate(moves):
        if kind == EXTRA and gesture in known:
            kind = REPEATED if gesture in done and number not in displaced else OUT_OF_ORDER
        if kind != SKIPPED:
            done.add(gesture)
        if kind == MATCHED or (kind == SKIPPED and number in displaced):
            continue
        before = spans[index - 1] if index else None
        time_s = spans[index].start_s if spans[index:] else before.end_s if before else Fraction(0)
        found.append(Departure(time_s, kind, gesture, before.label if before else None))
    return found


def _displaced(moves: Sequence[Move], looped: set[str]) -> set[int]:
    """Pairs of moves in which a gesture is missing from its place and turns up in another.

    In a loop, no proper instance of it may lie between them, which keeps the passes apart.
    """
    waiting: dict[str, list[int]] = defaultdict(list)
    paired: set[int] = set()
    for number, (kind, gesture, _) in enumerate(moves):
        if kind == MATCHED:
            if gesture in looped:
                waiting[gesture].clear()
        elif waiting[gesture] and moves[waiting[gesture][-1]][0] != kind:
            paired |= {waiting[gesture].pop(), number}
        else:
            waiting[gesture].append(number)
    return paired


def _looped(ideal: Ideal) -> Iterator[str]:
    for part in ideal:
        if not isinstance(part, str):
            yield from gestures_in([part]) if "repeat" in part else _looped(part["optional"])


def _align(performed: Sequence[str], ideal: Ideal) -> list[Move]:
    """The walk through the ideal's steps with the fewest departures, by Dijkstra's method.

    A loop goes round only from a step that was performed, so a stitch that breaks off and starts
    again has repeats, not skips. Ties go to the fewest skips, then to the earliest matches.
    """
    steps: list[str] = []
    following: dict[int, list[int]] = defaultdict(list)
    ends = _link(ideal, [START], steps, following)
    came_by: dict[State, tuple[State, Move] | None] = {}
    order = count()
    queue: list[tuple[tuple[int, int, int], int, State, tuple[State, Move] | None]]
    queue = [((0, 0, 0), next(order), State(0, START, False), None)]
    while True:
        (faults, skips, early), _, state, last = heapq.heappop(queue)
        if state in came_by:
            continue
        came_by[state] = last
        index, step, was_skipped = state
        if index == len(performed) and step in ends:
            break
        onward = [s for s in following[step] if s > step or not was_skipped]
        options = [((faults + 1, skips + 1, early), State(index, s, True), SKIPPED) for s in onward]
        if index < len(performed):
            ahead = state._replace(explained=index + 1)
            options.append(((faults + 1, skips, early - index), ahead, EXTRA))
            matches = (State(index + 1, s, False) for s in onward if steps[s] == performed[index])
            options += [((faults, skips, early), match, MATCHED) for match in matches]
        for cost, reached, kind in options:
            gesture = steps[reached.step] if kind == SKIPPED else performed[index]
            heapq.heappush(queue, (cost, next(order), reached, (state, (kind, gesture, index))))
    moves = []
    while last := came_by[state]:
        state, move = last
        moves.append(move)
    return moves[::-1]


def _link(
    ideal: Ideal, ends: list[int], steps: list[str], following: dict[int, list[int]]
) -> list[int]:
    """Number the steps, and note which may follow which. Gives those on which the part may end."""
    for part in ideal:
        first = len(steps)
        if isinstance(part, str):
            steps.append(part)
            for end in ends:
                following[end].append(first)
            ends = [first]
        elif "optional" in part:
            ends = list(dict.fromkeys([*ends, *_link(part["optional"], ends, steps, following)]))
        else:
            entry, ends = ends[0], _link(part["repeat"], ends, steps, following)
            openers = [step for step in following[entry] if step >= first]
            for end in ends:
                following[end] = list(dict.fromkeys([*following[end], *openers]))
    return ends
