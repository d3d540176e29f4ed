"""Dividing videos into parts of about equal work."""

import re
from collections.abc import Mapping

from featbank.errors import FeatbankError

Shard = str | tuple[int, int]


def parse_shard(shard: Shard) -> tuple[int, int]:
    """The index and the count. N/N is 0/N, so shards may be counted from 0 or from 1."""
    text = shard if isinstance(shard, str) else "/".join(map(str, shard))
    match = re.fullmatch(r"(\d{1,5})/(\d{1,5})", text.strip())
    index, count = map(int, match.groups()) if match else (0, 0)
    if not count or index > count:
        raise FeatbankError(f"--shard takes I/N, such as 2/4, with I at most N; not '{text}'.")
    return index % count, count


def partition(rows: Mapping[str, int], count: int) -> list[list[str]]:
    """Longest first, each video joins the part with the fewest rows. Names break ties.

    Rows of 5, 4, 3 and 2 give two parts of 5 + 2 and 4 + 3.
    """
    parts: list[list[str]] = [[] for _ in range(count)]
    totals = [0] * count
    for video in sorted(rows, key=lambda video: (-rows[video], video)):
        lightest = totals.index(min(totals))
        parts[lightest].append(video)
        totals[lightest] += rows[video]
    return parts
