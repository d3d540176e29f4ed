"""ELAN: tiers of annotations, which reach their milliseconds through time slots."""

import mimetypes
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote
from xml.etree.ElementTree import Element, SubElement

from featbank.errors import FeatbankError
from featbank.labels.documents import MAX_DEPTH, format_xml, line_of
from featbank.labels.source import BadValue, Mark, Source, flawed, seconds
from featbank.labels.target import Target
from featbank.timeline import Segment

SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
UNDATED = datetime.fromtimestamp(0, UTC).isoformat()  # so that equal labels give equal files
UNALIGNED = "this annotation has no times of its own. Align it in ELAN, or choose another tier."


def read(source: Source) -> Iterable[Mark] | None:
    return _marks(source) if source.xml.tag == "ANNOTATION_DOCUMENT" else None


def write(segments: Sequence[Segment], target: Target) -> dict[str, str]:
    root = Element("ANNOTATION_DOCUMENT", SCHEMA, AUTHOR=target.origin, DATE=UNDATED)
    root.attrib |= {"FORMAT": "3.0", "VERSION": "3.0"}
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    SubElement(header, "MEDIA_DESCRIPTOR", _descriptor(target.media))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(segments))
    slots = SubElement(root, "TIME_ORDER")
    tier = SubElement(root, "TIER", LINGUISTIC_TYPE_REF="gesture", TIER_ID=target.tier)
    labels = sorted({segment.label for segment in segments})
    entries = {label: f"cveid{index}" for index, label in enumerate(labels)}
    for number, segment in enumerate(segments, start=1):
        ids = {"ANNOTATION_ID": f"a{number}", "CVE_REF": entries[segment.label]}
        for side, time_s in enumerate((segment.start_s, segment.end_s), start=1):
            slot = ids[f"TIME_SLOT_REF{side}"] = f"ts{len(slots) + 1}"
            SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(round(time_s * 1000)))
        annotation = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", ids)
        SubElement(annotation, "ANNOTATION_VALUE").text = segment.label
    _add_vocabulary(root, entries)
    return {".eaf": format_xml(root)}


def _descriptor(media: str) -> dict[str, str]:
    kind = {"MIME_TYPE": mimetypes.guess_type(media)[0] or "video/*"}
    if Path(media).is_absolute():
        return kind | {"MEDIA_URL": Path(media).as_uri()}
    return kind | {"MEDIA_URL": f"file:///{quote(media)}", "RELATIVE_MEDIA_URL": f"./{media}"}


def _add_vocabulary(root: Element, entries: dict[str, str]) -> None:
    """So that ELAN offers the gestures in a list."""
    kind = SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="gesture", TIME_ALIGNABLE="true")
    kind.attrib |= {"CONTROLLED_VOCABULARY_REF": "gestures", "GRAPHIC_REFERENCES": "false"}
    SubElement(root, "LANGUAGE", LANG_ID="und", LANG_LABEL="undetermined (und)")
    vocabulary = SubElement(root, "CONTROLLED_VOCABULARY", CV_ID="gestures")
    for label, entry in entries.items():
        holder = SubElement(vocabulary, "CV_ENTRY_ML", CVE_ID=entry)
        SubElement(holder, "CVE_VALUE", LANG_REF="und").text = label


def _marks(source: Source) -> Iterator[Mark]:
    root = source.xml
    if any(h.get("TIME_UNITS", "milliseconds") != "milliseconds" for h in root.findall("HEADER")):
        raise FeatbankError(f"{source.path}: its times are not milliseconds. Save it from ELAN.")
    media = _media(source)
    video, origin_ms = unquote(media.get("MEDIA_URL", "")), int(media.get("TIME_ORIGIN", 0))
    slots = {s.attrib["TIME_SLOT_ID"]: s.get("TIME_VALUE") for s in root.findall("TIME_ORDER/*")}
    by_id = {a.attrib["ANNOTATION_ID"]: a for a in root.findall("TIER/ANNOTATION/*")}
    tiers = {(t.attrib["TIER_ID"],): t.findall("ANNOTATION/*") for t in root.findall("TIER")}
    dividing = {a for annotations in tiers.values() for a in _dividing(annotations)}

    def span_s(annotation: Element) -> Iterator[Fraction]:
        for _ in range(MAX_DEPTH):
            if "ANNOTATION_REF" not in annotation.attrib or annotation in dividing:
                break
            annotation = by_id[annotation.attrib["ANNOTATION_REF"]]
        for side in ("TIME_SLOT_REF1", "TIME_SLOT_REF2"):
            if (time_ms := slots.get(annotation.get(side, ""))) is None:
                raise BadValue(UNALIGNED)
            yield (seconds(time_ms, "time slot") + origin_ms) / 1000

    for tier, annotations in tiers.items():
        for annotation in annotations:
            place = f"line {line_of(annotation)}"
            if label := annotation.findtext("ANNOTATION_VALUE", "").strip():
                try:
                    start, end = span_s(annotation)
                    yield Mark(start, end, label, place, video=video, tier=tier)
                except BadValue as error:
                    yield flawed(error, place, video=video, tier=tier)


def _dividing(annotations: list[Element]) -> list[Element]:
    """Those of a tier that share a parent, and so divide its time in an unknown way."""
    children = Counter(annotation.get("ANNOTATION_REF") for annotation in annotations)
    return [a for a in annotations if children[a.get("ANNOTATION_REF", "")] > 1]


def _media(source: Source) -> Element:
    """The linked video with the file's own name, or else the first."""

    def rank(media: Element) -> tuple[bool, bool]:
        stem = PurePosixPath(unquote(media.get("MEDIA_URL", ""))).stem
        return media.get("MIME_TYPE", "").startswith("audio"), stem != source.path.stem

    return min(source.xml.findall("HEADER/MEDIA_DESCRIPTOR"), key=rank, default=Element(""))
