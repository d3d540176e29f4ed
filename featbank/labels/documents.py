"""XML and JSON, within limits. XML entities are never expanded."""

import json
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder, indent, tostring
from xml.parsers import expat

from featbank.errors import FeatbankError
from featbank.text import check_rows

MAX_DEPTH = 64
MAX_TAGS = 5_000_000
LINE = " line"  # no attribute in a file can have this name
EXPORT_AGAIN = "Save or export it again from the annotation tool."


def parse_xml(path: Path, text: str) -> Element:
    """The root. Each element knows its line, for `line_of`."""
    check_rows(path, text.count("<"), MAX_TAGS, "XML tags")
    body = text.lstrip()
    skipped = text.count("\n", 0, len(text) - len(body))
    builder, parser = TreeBuilder(), expat.ParserCreate()
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            raise _too_deep(path)
        builder.start(tag, attributes | {LINE: str(parser.CurrentLineNumber + skipped)})

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def refuse_entity(name: str, *_: object) -> None:
        raise FeatbankError(
            f"{path}, line {parser.CurrentLineNumber + skipped}: the XML entity '{name}' is "
            "never expanded. Remove it, and write its text in place."
        )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        raise FeatbankError(
            f"{path}, line {error.lineno + skipped}: the XML is damaged or cut short "
            f"({expat.ErrorString(error.code)}). {EXPORT_AGAIN}"
        ) from None
    return builder.close()


def line_of(element: Element) -> int:
    return int(element.attrib[LINE])


def format_xml(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def parse_json(path: Path, text: str) -> Any:
    try:
        document = json.loads(text)
    except RecursionError:
        raise _too_deep(path) from None
    except ValueError as error:
        raise FeatbankError(
            f"{path}: the JSON is damaged or cut short ({error}). {EXPORT_AGAIN}"
        ) from None
    level = [document]
    for _ in range(MAX_DEPTH):
        inside = (v.values() if isinstance(v, dict) else v for v in level if _nests(v))
        level = [value for values in inside for value in values if _nests(value)]
    if level:
        raise _too_deep(path)
    return document


def _nests(value: object) -> bool:
    return isinstance(value, dict | list)


def _too_deep(path: Path) -> FeatbankError:
    return FeatbankError(f"{path}: nested over the limit of {MAX_DEPTH} levels. {EXPORT_AGAIN}")
