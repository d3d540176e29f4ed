"""Anvil: tracks of elements in seconds. Other tracks take their times from a primary one."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement

from featbank.labels.documents import format_xml, line_of
from featbank.labels.source import BadValue, Mark, Source, flawed, seconds
from featbank.labels.spreadsheet import cells_of
from featbank.labels.target import Target
from featbank.timeline import Segment

SPECIFICATION = "annotation-spec"
SPECIFICATION_ENDING = ".spec.xml"
Spans = dict[str, tuple[Fraction, Fraction]]  # of one track's elements, by index


def read(source: Source) -> Iterable[Mark] | None:
    return _marks(source.xml) if source.xml.tag == "annotation" else None


def write(segments: Sequence[Segment], target: Target) -> dict[str, str]:
    root = Element("annotation")
    head = SubElement(root, "head")
    SubElement(head, "specification", src=target.name + SPECIFICATION_ENDING)
    SubElement(head, "video", src=target.media, master="true")
    if target.origin:
        SubElement(head, "info", key="coder", type="String").text = target.origin
    track = SubElement(SubElement(root, "body"), "track", name=target.tier, type="primary")
    for index, (start_s, end_s, label) in enumerate(map(cells_of, segments)):
        element = SubElement(track, "el", index=str(index), start=str(start_s), end=str(end_s))
        SubElement(element, "attribute", name=target.attribute).text = label
    return {".anvil": format_xml(root), SPECIFICATION_ENDING: _specification(segments, target)}


def _specification(segments: Sequence[Segment], target: Target) -> str:
    root = Element(SPECIFICATION)
    types = SubElement(SubElement(root, "head"), "valuetype-def")
    values = SubElement(types, "valueset", name="gestures")
    for label in sorted({segment.label for segment in segments}):
        SubElement(values, "value-el").text = label
    parent = SubElement(root, "body")
    *groups, name = target.tier.split(".")
    for group in groups:
        parent = SubElement(parent, "group", name=group)
    track = SubElement(parent, "track-spec", name=name, type="primary")
    SubElement(track, "attribute", name=target.attribute, valuetype="gestures", display="true")
    return format_xml(root)


def _marks(root: Element) -> Iterator[Mark]:
    videos = sorted(root.findall("head/video"), key=lambda video: video.get("master") != "true")
    video = videos[0].get("src", "") if videos else ""
    spans: dict[str, Spans] = {}
    for track in sorted(root.findall("body/track"), key=lambda track: "ref" in track.attrib):
        name = track.attrib["name"]
        own = spans[name] = {}
        tier, aliases = (name,), (name.rpartition(".")[2],)
        try:
            for element, start, end in _timed(track, spans.get(track.get("ref", ""), {})):
                own[element.get("index", "")] = start, end
                place = f"line {line_of(element)}"
                for value in element.findall("attribute") if start != end else ():
                    label, attribute = value.text or "", value.attrib["name"]
                    yield Mark(start, end, label, place, 0, video, tier, aliases, attribute)
        except BadValue as error:
            yield flawed(error, f"track '{name}'", video=video, tier=tier, aliases=aliases)


def _timed(track: Element, parents: Spans) -> Iterator[tuple[Element, Fraction, Fraction]]:
    """Points last no time, so their tracks give nothing."""

    def parent(element: Element, key: str) -> tuple[Fraction, Fraction]:
        if element.attrib[key] not in parents:
            raise BadValue(
                f"line {line_of(element)} refers to an element that the track "
                f"'{track.get('ref')}' lacks. Save the file again from Anvil."
            )
        return parents[element.attrib[key]]

    def time_s(element: Element, key: str) -> Fraction:
        return seconds(element.attrib[key], f"{key} on line {line_of(element)}")

    kind = track.get("type", "primary")
    for element in track.findall("el"):
        if kind == "primary":
            yield element, time_s(element, "start"), time_s(element, "end")
        elif kind == "singleton":
            yield element, *parent(element, "ref")
        elif kind == "span":
            yield element, parent(element, "start")[0], parent(element, "end")[1]
    for group in track.findall("el-group"):  # of a subdivision track
        (start, end), parts = parent(group, "ref"), group.findall("el")
        edges = [start, *(time_s(part, "start") for part in parts[1:]), end]
        yield from ((part, *span) for part, span in zip(parts, pairwise(edges), strict=False))
