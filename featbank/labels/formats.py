"""The label formats. A new one is a module and a row here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from featbank.labels import (
    anvil,
    boris,
    cholec80,
    cvat,
    elan,
    jigsaws,
    label_studio,
    ms_tcn,
    sar_rarp50,
    spreadsheet,
    via,
)
from featbank.labels.source import Mark, Source
from featbank.labels.target import Target
from featbank.timeline import Segment


@dataclass(frozen=True)
class Format:
    read: Callable[[Source], Iterable[Mark] | None]  # None for a file in another format
    write: Callable[[Sequence[Segment], Target], dict[str, str]] | None = None  # text by ending
    extension: str = ""  # of the file that `write` gives first


# In the order tried: those that are surest of a file come first.
FORMATS = {
    "anvil": Format(anvil.read, anvil.write, ".anvil"),
    "elan": Format(elan.read, elan.write, ".eaf"),
    "cvat": Format(cvat.read),
    "label-studio": Format(label_studio.read),
    "via": Format(via.read),
    "boris": Format(boris.read),
    "sar-rarp50": Format(sar_rarp50.read),
    "jigsaws": Format(jigsaws.read),
    "csv": Format(spreadsheet.read, spreadsheet.write, ".csv"),
    "frames-from-0": Format(spreadsheet.read),
    "frames-from-1": Format(spreadsheet.read),
    "cholec80": Format(cholec80.read),
    "ms-tcn": Format(ms_tcn.read, ms_tcn.write, ".txt"),
}
