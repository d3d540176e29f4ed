"""A report's folder. A new report moves the one before it to earlier/N/, and replaces nothing."""

import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from featbank.files import folder_lock, staging
from featbank.progress import progress
from heads.reporting.parts import Figure, Part, Table, Text

PAGE, MANIFEST = "index.html", "report.json"


def read_current(folder: Path, key: str) -> dict[str, Any] | None:
    """The manifest of the report there, if that was made from the same inputs and is whole."""
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_bytes()))
        if manifest["key"] == key and all((folder / file).exists() for file in manifest["files"]):
            return manifest
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return None


def write(folder: Path, parts: Sequence[Part], manifest: dict[str, Any]) -> None:
    with staging(folder.parent) as staged:
        _render(staged, parts, folder.name)
        files = sorted(path.relative_to(staged).as_posix() for path in staged.rglob("*.*"))
        _write(staged / MANIFEST, json.dumps(manifest | {"files": files}, indent=1))
        # The manifest leaves first and comes last, so an interrupted move is never current.
        names = sorted((path.name for path in staged.iterdir()), key=lambda name: name == MANIFEST)
        with folder_lock(folder.parent):
            folder.mkdir(exist_ok=True)
            _set_aside([folder / name for name in reversed(names) if (folder / name).exists()])
            for name in names:
                (staged / name).rename(folder / name)


def _set_aside(paths: list[Path]) -> None:
    if paths:
        places = (paths[0].parent / "earlier" / str(number) for number in count(1))
        place = next(place for place in places if not place.exists())
        place.mkdir(parents=True)
        for path in paths:
            path.rename(place / path.name)


def _render(folder: Path, parts: Sequence[Part], name: str) -> None:
    from heads.reporting.figures.canvas import save  # only now is matplotlib worth importing
    from heads.reporting.formats import html, latex, markdown, spreadsheet

    for kind in ("tables", "figures"):
        (folder / kind).mkdir()
    figures = [part for part in parts if isinstance(part, Figure)]
    with progress("Drawing", len(figures), "figures") as advance:
        for figure in figures:
            save(figure, folder / "figures")
            advance(1)
    for table in (part for part in parts if isinstance(part, Table)):
        _write(folder / "tables" / f"{table.name}.csv", spreadsheet.render(table))
        _write(folder / "tables" / f"{table.name}.tex", latex.render(table))
    methods = [part for part in parts if isinstance(part, Text) and part.kind == "methods"]
    _write(folder / "methods.txt", "\n\n".join(part.text for part in methods) + "\n")
    _write(folder / "methods.tex", "\n\n".join(latex.escape(part.text) for part in methods) + "\n")
    _write(folder / "report.md", markdown.render(parts))
    _write(folder / PAGE, html.render(parts, folder / "figures", name))


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="")
