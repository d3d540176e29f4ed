"""A Markdown file with fenced comparison blocks."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from markdown_it import MarkdownIt

from featbank.errors import FeatbankError, UnknownName, nearest, refuse
from featbank.text import read_text
from heads.comparison.block import Block, Place, read_block

FENCE = "comparison"
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("documents").glob("*.md"))}


@dataclass(frozen=True)
class Document:
    name: str
    text: str
    parts: list[str | Block]  # prose, and the blocks between it

    @property
    def blocks(self) -> list[Block]:
        return [part for part in self.parts if isinstance(part, Block)]


def read_document(doc: str | Path, study: Path) -> Document:
    """A file, here or in the study, or a built-in by name. Raises one error for all problems."""
    path = _find(doc, study)
    text = read_text(path)
    lines, done = text.split("\n"), 0
    parts: list[str | Block] = []
    problems = []
    for token in MarkdownIt().parse(text):
        kind = token.info.strip().lower()
        if token.type != "fence" or not token.map or not get_close_matches(kind, [FENCE], 1, 0.8):
            continue
        start, stop = token.map
        parts.append("\n".join(lines[done:start]))
        done = stop
        try:
            if kind != FENCE:
                raise FeatbankError(f"{path}, line {start + 1}: '{kind}'?{nearest(kind, [FENCE])}")
            parts.append(read_block(Place(str(path), start + 2, token.content.split("\n"))))
        except FeatbankError as error:
            problems.append(str(error))
    refuse(problems)
    if not parts:
        raise FeatbankError(
            f"{path}: no block that starts with ```{FENCE}. "
            "`heads report --copy gazis2022` writes an example."
        )
    return Document(path.stem, text, [*parts, "\n".join(lines[done:])])


def copy_document(name: str, folder: str | Path = ".") -> Path:
    """Write a built-in comparison into a folder as NAME.md, to be edited."""
    if name not in BUILT_IN:
        raise UnknownName("built-in comparison", name, BUILT_IN)
    path = Path(folder).expanduser() / f"{name}.md"
    try:
        with path.open("xb") as file:
            file.write(BUILT_IN[name].read_bytes())
    except FileExistsError:
        raise FeatbankError(f"{path} exists already. Rename it, or edit that one.") from None
    return path


def _find(doc: str | Path, study: Path) -> Path:
    if doc in BUILT_IN:
        return BUILT_IN[str(doc)]
    for path in (Path(doc).expanduser(), study / doc):
        if path.is_file():
            return path
    known = [*BUILT_IN, *(path.name for path in study.glob("*.md"))]
    remedy = "Name a study with --study." if Path(doc).is_dir() else "Name a Markdown file"
    raise FeatbankError(
        f"{doc}: no such document.{nearest(str(doc), known)} {remedy}"
        + ("" if Path(doc).is_dir() else f", or one of: {', '.join(BUILT_IN)}.")
    )
