"""Loading a class or function that a table names, or that a user names as 'module:name'."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from featbank.errors import FeatbankError, UnknownName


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
