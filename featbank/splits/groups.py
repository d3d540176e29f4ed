"""Videos that must stay together."""

from collections import defaultdict
from collections.abc import Iterable

from featbank.study.dataset import Recording


def group_videos(recordings: Iterable[Recording], column: str | None) -> list[list[str]]:
    """Join videos that are the same file, or share their value in a column of trials.csv."""
    parents: dict[tuple[str, str], tuple[str, str]] = {}

    def root(node: tuple[str, str]) -> tuple[str, str]:
        while parents.setdefault(node, node) != node:
            node = parents[node]
        return node

    files = {}
    for recording in recordings:
        file = files[recording.name] = ("file", recording.facts.fingerprint)
        if column and (value := getattr(recording.trial, column)):
            parents[root(file)] = root((column, value))
    groups = defaultdict(list)
    for name in sorted(files):
        groups[root(files[name])].append(name)
    return list(groups.values())
