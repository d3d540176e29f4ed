"""The [slurm] table of study.toml."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from featbank.errors import FeatbankError, UnknownName

# Options of sbatch that have a key of their own, and those that we need for ourselves.
KEYED = {"partition": "partition", "account": "account", "time": "time"}
KEYED |= {"cpus-per-task": "cpus", "mem": "memory"}
OURS = ("array", "chdir", "error", "job-name", "nodes", "output", "parsable", "wait", "wrap")


@dataclass(frozen=True, kw_only=True)
class SlurmSettings:
    """What each job asks for. Empty text leaves the choice to the cluster."""

    partition: str = ""
    account: str = ""
    time: str = ""
    gpus: str = "gpu:1"  # as --gres has it; empty for none
    cpus: int = 8
    memory: str = "32G"
    jobs: int = 8  # at once
    retries: int = 3
    scratch: str = ""  # a folder on the node, which may name its $VARIABLES
    options: Mapping[str, str | bool] = field(default_factory=dict)  # True for a flag


def parse_slurm(table: object) -> SlurmSettings:
    if not isinstance(table, dict):
        raise FeatbankError('expected a [slurm] table of lines such as partition = "gpu".')
    settings = {}
    for key, value in table.items():
        if key not in READERS:
            raise UnknownName("Slurm setting", key, READERS)
        try:
            settings[key] = READERS[key](value)
        except FeatbankError as error:
            raise FeatbankError(f"for '{key}', {error}") from None
    return SlurmSettings(**settings)


def _matching(pattern: str, expected: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if type(value) not in (str, int) or not re.fullmatch(pattern, str(value)):
            raise FeatbankError(f"expected {expected}, but found {value!r}.")
        return str(value)

    return read


def _count(least: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if type(value) is not int or not least <= value <= 1000:
            raise FeatbankError(f"expected a number from {least} to 1000, but found {value!r}.")
        return value

    return read


def _gpus(value: object) -> str:
    expected = "1, 0 or a type such as \"a100\" (a job uses one GPU; raise 'jobs' to use more)"
    kind = _matching(r"[01]|(?!\d+$)[\w.-]+(:1)?", expected)(value).removesuffix(":1")
    return {"0": "", "1": "gpu:1", "gpu": "gpu:1"}.get(kind, f"gpu:{kind}:1")


def _options(value: object) -> dict[str, str | bool]:
    read = _matching(r"--[a-z][a-z-]*(=[^\\\x00-\x1f]+)?", 'an option such as "--qos=long"')
    options: dict[str, str | bool] = {}
    for option in value if isinstance(value, list) else [value]:
        name, _, text = read(option).removeprefix("--").partition("=")
        if name in KEYED:
            raise FeatbankError(f"--{name} has a key of its own. Set '{KEYED[name]}'.")
        if name in OURS:
            raise FeatbankError(f"--{name} cannot be set: featbank arranges its jobs itself.")
        options[name] = text or True
    return options


READERS: dict[str, Callable[[Any], Any]] = {
    "partition": _matching(r"[^\s\\]*", "a name in quotes"),
    "account": _matching(r"[^\s\\]*", "a name in quotes"),
    "time": _matching(r"((\d+-)?\d+(:\d\d?){0,2})?", 'minutes, or a time in quotes like "4:00:00"'),
    "gpus": _gpus,
    "cpus": _count(1),
    "memory": _matching(r"(\d+[KMGT]B?)?", 'an amount with its unit, such as "32G"'),
    "jobs": _count(1),
    "retries": _count(0),
    "scratch": _matching(r"[^\x00]*", 'a folder in quotes, such as "$TMPDIR"'),
    "options": _options,
}
