"""A made-up peg transfer: where the graspers and pegs are at each moment."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from featbank.timeline import Segment

FPS = 10
Point = complex  # x + y j, each from 0 to 1 across the picture
HOME = {"L": 0.14 + 0.30j, "R": 0.86 + 0.30j}
MEETING = 0.5 + 0.28j
TRAYS = {"L": 0.20 + 0.80j, "R": 0.80 + 0.80j}
POSTS = tuple(complex(x, y) for y in (0.56, 0.70) for x in (0.44, 0.56))
GESTURES = {
    "RP(L)": "Reach for a peg with the left grasper",
    "RP(R)": "Reach for a peg with the right grasper",
    "TP": "Transfer the peg between the graspers",
    "PP(L)": "Place the peg with the left grasper",
    "PP(R)": "Place the peg with the right grasper",
}
# The four moves in the order that Gazis et al. ask for. The synthetic operators choose their own.
IDEAL = ["RP(L)", "PP(L)", "RP(R)", "PP(R)", "RP(L)", "TP", "PP(R)", "RP(R)", "TP", "PP(L)"]


@dataclass(frozen=True)
class Scene:
    tips: dict[str, Point]
    pegs: tuple[Point, ...]
    holder: str | None = None  # the grasper that is closed on a peg


class Performance:
    """Four pegs go to the board, two of them by way of the other hand, in a random order."""

    def __init__(self, random: np.random.Generator, pace: float) -> None:
        self._random, self._pace = random, pace
        moves = [("L", "L"), ("R", "R"), ("L", "R"), ("R", "L")]
        pegs = [
            TRAYS[first] + (0.1 * (n // 2) - 0.05) + self._noise(0.015)
            for n, (first, _) in enumerate(moves)
        ]
        self.scenes = [Scene(dict(HOME), tuple(pegs))]
        self.segments: list[Segment] = []
        self._move({}, 0.8)
        for peg, post in zip(random.permutation(4), random.permutation(4), strict=True):
            first, second = moves[peg]
            self._gesture(f"RP({first})", {first: pegs[peg]}, 3.0)
            if second != first:
                meeting = {"L": MEETING - 0.02, "R": MEETING + 0.02}
                self._gesture("TP", meeting, 3.6, first, peg)
            self._gesture(f"PP({second})", {second: POSTS[post]}, 3.4, second, peg)
        self._move(HOME, 1.0)

    def _gesture(
        self,
        label: str,
        goals: dict[str, Point],
        time_s: float,
        holder: str | None = None,
        peg: int = 0,
    ) -> None:
        start = len(self.scenes)
        self._move(HOME | goals, time_s * self._pace * self._random.uniform(0.8, 1.25), holder, peg)
        self.segments.append(Segment(Fraction(start, FPS), Fraction(len(self.scenes), FPS), label))

    def _move(
        self, goals: dict[str, Point], time_s: float, holder: str | None = None, peg: int = 0
    ) -> None:
        """Each grasper eases towards its goal along a slight curve, with a tremor."""
        begin = self.scenes[-1]
        bends = {hand: self._noise(0.04) for hand in HOME}
        for share in np.linspace(0, 1, round(time_s * FPS) + 1)[1:]:
            eased, bent = 1 - (1 - share) ** 2.5, np.sin(np.pi * share)
            tips = {
                hand: tip
                + (goals.get(hand, tip) - tip) * eased
                + bends[hand] * bent
                + self._noise(0.003)
                for hand, tip in begin.tips.items()
            }
            pegs = tuple(
                tips[holder] if holder and n == peg else p for n, p in enumerate(begin.pegs)
            )
            self.scenes.append(replace(begin, tips=tips, pegs=pegs, holder=holder))

    def _noise(self, size: float) -> Point:
        return complex(*self._random.normal(0, size, 2))
