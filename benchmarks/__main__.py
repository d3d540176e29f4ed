"""Time featbank beside its baselines, and print the tables of docs/performance.md."""

import argparse
import tempfile
from collections.abc import Iterable
from importlib import import_module
from itertools import groupby
from pathlib import Path

from benchmarks.processes import Cost, Growth
from benchmarks.timing import Ratio

PARTS = [
    *("models", "extraction", "decoding", "tuning", "heads"),
    *("commands", "every_backbone", "every_head", "checking", "report", "large_bank"),
]
HEADERS = {
    Ratio: ["", "featbank", "Against", "Its rate", "Ratio"],
    Growth: ["", "Command, s", "×10", "Python, s", "×10", "Peak, MB", "×10"],
}


def cells(found: Ratio | Growth) -> list[str]:
    if isinstance(found, Ratio):
        ours, theirs = f"{figure(found.ours)} {found.unit}", figure(found.theirs)
        return [found.what, ours, found.against, theirs, f"{found.ours / found.theirs:.2f}×"]
    pairs = zip(*map(figures, (found.small, found.large)), strict=True)
    return [found.what, *(cell for pair in pairs for cell in pair)]


def figures(cost: Cost) -> list[str]:
    call = "" if cost.call_s is None else f"{cost.call_s:.1f}"
    return [f"{cost.command_s:.1f}", call, f"{cost.peak_mb:,.0f}"]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_row(row: Iterable[str]) -> None:
    print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    for part in parts:
        print(f"\n## {part}")
        with tempfile.TemporaryDirectory() as folder:
            results = import_module(f"benchmarks.{part}").measure(Path(folder))
            for kind, rows in groupby(results, type):
                print()
                print_row(HEADERS[kind])
                print_row("---" for _ in HEADERS[kind])
                for found in rows:
                    print_row(cells(found))


if __name__ == "__main__":
    main()
