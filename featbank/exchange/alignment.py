"""Whether imported rows fit the video and labels that they are said to belong to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from featbank.errors import FeatbankError, refuse
from featbank.exchange.bundle import Matrix

# Shares of the rows, by which labels should end. Rows at 30 fps, imported at 25, give 0.83.
EARLY_END_OF_ONE, EARLY_END_OF_ALL = 0.6, 0.85


@dataclass(frozen=True, kw_only=True)
class Length:
    """Something that says how many rows a video should have."""

    of: str
    samples: int
    is_whole: bool = True  # labels in seconds may end long before their video


@dataclass(frozen=True, kw_only=True)
class Expected:
    fps: Fraction
    lookahead_s: float | None
    lengths: Sequence[Length]

    @property
    def window(self) -> int:
        """How many rows may be missing at the end: those whose window would pass it.

        One more, or one too many, is rounding. Seeing the whole video explains none.
        """
        return math.ceil(round((self.lookahead_s or 0.0) * float(self.fps), 6)) + 1

    def matches(self, rows: int) -> bool:
        """Whether the count is borne out, and not merely possible."""
        near = any(-1 <= length.samples - rows <= self.window for length in self.lengths)
        return near and not self.problem("", rows)

    def problem(self, where: str, rows: int) -> str | None:
        for length in self.lengths:
            missing = length.samples - rows
            if missing > self.window or (length.is_whole and missing < -1):
                return (
                    f"{where}: {rows} rows, but {length.samples} samples at {float(self.fps):g} "
                    f"fps in {length.of}. The window explains up to {self.window} missing and 1 "
                    "too many, and nothing is trimmed. Check --fps, --lookahead and --time-axis, "
                    "and that both come from one trial."
                )
        return None


def check_labels_reach(
    matrices: Mapping[str, Matrix], expected: Mapping[str, Expected], time_axis: int
) -> None:
    """Where labels are all there is to go by, rows far beyond them mean a wrong rate."""
    shares = {
        matrices[key].where: (found.lengths[0].samples + 1) / matrices[key].sides[time_axis]
        for key, found in expected.items()
        if found.lengths and not any(length.is_whole for length in found.lengths)
    }
    all_early = all(share < EARLY_END_OF_ALL for share in shares.values())
    refuse(
        f"{where}: the labels end after {share:.0%} of the rows. Check --fps; if the rest is "
        "truly unlabelled, pass --partly-labelled."
        for where, share in shares.items()
        if all_early or share < EARLY_END_OF_ONE
    )


def find_time_axis(
    matrices: Mapping[str, Matrix], expected: Mapping[str, Expected], custom: int | None
) -> int:
    """The axis that differs between videos; else the one that has their known lengths."""
    first, *others = matrices.values()
    axes = [a for a in (0, 1) if all(m.sides[1 - a] == first.sides[1 - a] for m in others)]
    if len(axes) == 2:
        known = [found for found in expected.values() if found.lengths]
        axes = [a for a in axes if any(found.matches(first.sides[a]) for found in known)]
        if len(axes) != 1 and custom is None:
            raise FeatbankError(
                f"{first.where}: nothing says whether the shape {first.sides} is (rows, width) or "
                "(width, rows); no known length settles it at this --fps. Give --time-axis 0 for "
                "the first, or --time-axis 1."
            )
    # Without a common width, the caller names the files that differ.
    return axes[0] if len(axes) == 1 else custom or 0
