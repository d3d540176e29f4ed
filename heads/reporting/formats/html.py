"""A report as one HTML page that needs no other file."""

import base64
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from featbank import __version__
from heads.reporting.parts import Figure, Heading, Number, Part, Prose


def templates(folder: Path) -> Environment:
    """In which every value is escaped, and a missing one is an error."""
    return Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(parts: Sequence[Part], figures: Path, name: str) -> str:
    """`figures` holds their PNG files. `name` titles a page that has no heading."""
    # Raw HTML stays text, and an image stays a link, so that the page fetches nothing.
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    markdown.disable("image")
    links: dict[str, Any] = {}
    markdown.parse("\n\n".join(part.markdown for part in parts if isinstance(part, Prose)), links)
    outline: list[tuple[int, str]] = []

    def anchor(level: int, text: str) -> str:
        outline.append((level, text))
        return f"s{len(outline)}"

    def prose(part: Prose) -> Markup:
        tokens = markdown.parse(part.markdown, links)
        for token, inline in itertools.pairwise(tokens):
            if token.type == "heading_open":
                text = "".join(child.content for child in inline.children or ())
                token.attrSet("id", anchor(int(token.tag[1]), text))
        return Markup(markdown.renderer.render(tokens, markdown.options, links))

    def picture(part: Figure) -> str:
        encoded = base64.b64encode((figures / f"{part.name}.png").read_bytes()).decode()
        return f"data:image/png;base64,{encoded}"

    prepare: dict[type, Any] = {
        Prose: prose,
        Figure: picture,
        Heading: lambda part: anchor(part.level, part.text),
    }
    prepared = [(type(p).__name__, p, prepare.get(type(p), id)(p)) for p in parts]
    pages = templates(Path(__file__).with_name("page"))
    pages.tests["figure"] = lambda cell: isinstance(cell, Number)
    title = next((text for level, text in outline if level == 1), name)
    page = pages.get_template("page.html")
    return page.render(parts=prepared, outline=outline, title=title, version=__version__)
