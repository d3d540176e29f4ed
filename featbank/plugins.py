"""Loading a class or function that a table names, or that a user names as 'module:name'."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from featbank.errors import FeatbankError, UnknownName
from featbank.files import file_sha256


def load_plugin(kind: str, name: str, table: Mapping[str, str]) -> Any:
    if name in table:
        return resolve_name(table[name])
    if ":" not in name:
        raise UnknownName(kind, name, table)
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise FeatbankError(
            f"Cannot load the {kind} '{name}': {error}. Its module must be installed, "
            "or lie in a folder on PYTHONPATH."
        ) from None


def source_hash(name: str) -> str | None:
    """Of the module that holds a user's class or function, so that an edit makes results stale."""
    try:
        spec = find_spec(name.partition(":")[0]) if ":" in name else None
        return file_sha256(Path(spec.origin)) if spec and spec.origin else None
    except (ImportError, ValueError, OSError):  # loading it will say why
        return None
