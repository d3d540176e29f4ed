"""Zarr groups, and the record that we keep in their attributes.

Records are read as plain JSON, so that listing a bank does not pay for importing zarr.
"""

import json
from pathlib import Path
from typing import Any

from featbank.errors import FeatbankError
from featbank.files import is_intact, sealed, write_whole

FORMAT_VERSION = 1
METADATA = "zarr.json"


def read_record(group: Path) -> dict[str, Any] | None:
    """None if the folder is not a whole group of ours."""
    try:
        record = dict(json.loads((group / METADATA).read_bytes())["attributes"]["featbank"])
        if record.get("format", FORMAT_VERSION) > FORMAT_VERSION:
            raise FeatbankError(
                f"{group}: bank format {record['format']} is newer than this featbank reads "
                f"({FORMAT_VERSION}). Upgrade featbank."
            )
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    return record if is_intact(record) else None


def read_set_record(group: Path) -> dict[str, Any]:
    if (record := read_record(group)) is None:
        raise FeatbankError(
            f"{group}: not a feature set of ours, or damaged. Run the command that made it again "
            "to repair it, or move it away."
        )
    return record


def write_record(group: Path, record: dict[str, Any]) -> None:
    """Make a folder into a group."""
    metadata = {"zarr_format": 3, "node_type": "group", "attributes": {"featbank": sealed(record)}}
    write_whole(group / METADATA, json.dumps(metadata, indent=1))


def array_name(kind: str, view: int) -> str:
    return f"{kind}-view{view}" if view else kind
