"""Whether feature sets can be joined row by row."""

from collections.abc import Mapping
from itertools import pairwise

from featbank.errors import FeatbankError
from featbank.timeline import Timeline


def check_aligned(video: str, timelines: Mapping[str, Timeline]) -> None:
    """`timelines` holds the video's rows in each set, as they are or as they will be."""
    for (one, a), (other, b) in pairwise(timelines.items()):
        if a != b:
            raise FeatbankError(
                f"sets at {a.fps} and {b.fps} fps cannot be joined: for '{video}', '{one}' and "
                f"'{other}' have {a.count} rows at {a.fps} fps and {b.count} at {b.fps} fps. "
                "Extract both with the same --fps."
            )
