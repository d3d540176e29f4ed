"""Zarr groups, and the record that we keep in their attributes.

Records are read as plain JSON, so that listing a bank does not pay for importing zarr.
"""

import json
from pathlib import Path
from typing import Any

from featbank.errors import FeatbankError

FORMAT_VERSION = 1
METADATA = "zarr.json"


def read_record(group: Path) -> dict[str, Any] | None:
    """None if the folder is not a whole group of ours."""
    try:
        record: dict[str, Any] = json.loads((group / METADATA).read_bytes())["attributes"][
            "featbank"
        ]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError):
        return None
    return record


def read_set_record(group: Path) -> dict[str, Any]:
    record = read_record(group)
    if record is None:
        raise FeatbankError(f"{group}: not a feature set of ours, or damaged. Move it away.")
    if record["format"] > FORMAT_VERSION:
        raise FeatbankError(
            f"{group}: bank format {record['format']} is newer than this featbank reads "
            f"({FORMAT_VERSION}). Upgrade featbank."
        )
    return record


def write_record(group: Path, record: dict[str, Any]) -> None:
    """Make a staged folder into a group."""
    metadata = {"zarr_format": 3, "node_type": "group", "attributes": {"featbank": record}}
    (group / METADATA).write_text(json.dumps(metadata, indent=1), encoding="utf-8")


def array_name(kind: str, view: int) -> str:
    return f"{kind}-view{view}" if view else kind
