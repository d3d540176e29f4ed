"""A package's public names, imported on first use so that a command pays only for what it runs."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any


def lazy_names(package: str, modules: Mapping[str, str]) -> Callable[[str], Any]:
    """The package's `__getattr__`, given the module in it that holds each name."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return resolve_name(f"{package}.{modules[name]}:{name}")

    return find
