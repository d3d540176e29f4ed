"""Labels that are likely slips for other labels."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from rapidfuzz import process
from rapidfuzz.distance import OSA

from featbank.study.dataset import Task
from featbank.study.trials import canonical

MAX_GESTURES = 1000
RARE = 4  # times fewer instances
LONG_WORD = 5  # letters; shorter words are codes, in which any letter may count
OPPOSITES = ("un", "de", "re", "in", "non", "dis")


def likely_typos(task: Task, declared: Collection[str]) -> Iterator[str]:
    """A gesture that study.toml declares is never one."""
    if len(task.gestures) > MAX_GESTURES:
        yield (
            f"There are {len(task.gestures):,} different labels, too many to be gestures. "
            "Check the column, tier or attribute that is read."
        )
        return
    counts = Counter(s.label for r in task.recordings.values() for s in r.segments)
    first = {s.label: (r.name, s.start_s) for r in task.recordings.values() for s in r.segments}
    ranked = sorted(
        {**dict.fromkeys(declared), **counts}, key=lambda g: (g not in declared, -counts[g])
    )
    keys = ["".join(_words(label)) for label in ranked]
    for rank, label in enumerate(ranked):
        near = process.extract(keys[rank], keys[:rank], scorer=OSA.distance, score_cutoff=2)
        for meant in (ranked[index] for _, _, index in near if label not in declared):
            is_rare = meant in declared or RARE * counts[label] <= counts[meant]
            if _is_slip(label, meant, is_rare):
                video, start_s = first[label]
                yield (
                    f"'{label}' ({counts[label]}×, as in '{video}' at {float(start_s):g} s) may be "
                    f"a typo for '{meant}' ({counts[meant]}×). Correct it or map it under "
                    "[label_map] in study.toml; if it is meant, list it under [gestures]."
                )
                break


def _words(label: str) -> list[str]:
    """'ReachLeft (02)' gives reach, left and 2. Signs count, as in tension+ and tension-."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)
    return [canonical(word) for word in re.findall(r"[^\W\d_]+|\d+|[+<>']|-$", spaced)]


def _is_slip(label: str, meant: str, is_rare: bool) -> bool:
    """Other numbers (G1, G2), sides (RP(L), RP(R)) and codes (RP, PP) are other gestures."""
    ours, theirs = _words(label), _words(meant)
    if "".join(ours) == "".join(theirs):
        return bool(ours)
    different = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(ours) != len(theirs) or len(different) != 1:
        return False
    short, long = sorted(different[0], key=len)
    if len(short) < 2 or not (short + long).isalpha() or long in (p + short for p in OPPOSITES):
        return False
    if OSA.distance(short, long) > 1:
        return is_rare and len(long) >= 2 * LONG_WORD - 1 and short[0] == long[0]
    if len(long) >= LONG_WORD:
        return is_rare or short[:-1] != long[:-1]
    return is_rare and (len(short) != len(long) or sorted(short) == sorted(long) or len(long) > 3)
