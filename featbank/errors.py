"""Errors that a user can put right. Each names the file, the cause and the remedy."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches


class FeatbankError(Exception):
    """Bad input. The command line prints the message without a traceback."""


class VideoError(FeatbankError):
    """One or more videos cannot be read."""


class UnknownName(FeatbankError, KeyError):
    """A name that is not among the known ones."""

    def __init__(self, kind: str, name: str, known: Iterable[str]) -> None:
        names = list(known)
        listing = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
        choices = f"Choose from: {listing}." if names else "There are none yet."
        super().__init__(f"There is no {kind} '{name}'.{nearest(name, names)} {choices}")

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the message in quotes


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known name, or nothing."""
    matches = get_close_matches(name, list(known), n=1)
    return f" Did you mean '{matches[0]}'?" if matches else ""


def differences(stored: Mapping[str, object], wanted: Mapping[str, object]) -> str:
    """In words, such as 'grid is 2, not 3'. Empty if there are none."""
    found = []
    for key in {**stored, **wanted}:
        ours, theirs = stored.get(key), wanted.get(key)
        if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
            found.append(differences(ours, theirs))
        elif ours != theirs:
            found.append(f"{key} is {ours}, not {theirs}")
    return "; ".join(dict.fromkeys(filter(None, found)))


def in_words(error: Exception) -> str:
    """Our own errors say all; any other needs its type."""
    return str(error) if isinstance(error, FeatbankError) else f"{type(error).__name__}: {error}"


def refuse(problems: Iterable[str]) -> None:
    """Raise one error for all the problems, if there are any."""
    if message := "\n".join(problems):
        raise FeatbankError(message)
