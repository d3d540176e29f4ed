"""The table of heads. It is free of torch, which loads only when a head is built."""

from typing import TYPE_CHECKING

from featbank.errors import FeatbankError
from featbank.plugins import load_plugin

if TYPE_CHECKING:
    from heads.models.base import Head

HEADS = {
    "transformer": "heads.models.transformer:TransformerHead",
    "mha": "heads.models.mha:AttentionHead",
    "lstm": "heads.models.lstm:LSTMHead",
    "argmax": "heads.models.argmax:ArgmaxHead",
    "linear": "heads.models.linear:LinearHead",
}


def find_head(name: str) -> "type[Head]":
    """A head of the table, or a user's own as 'my.module:Head'."""
    from heads.models.base import Head

    head = load_plugin("head", name, HEADS)
    if not (isinstance(head, type) and issubclass(head, Head)):
        raise FeatbankError(f"The head '{name}' must be a subclass of heads.Head.")
    return head
