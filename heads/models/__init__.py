"""The table of heads. It is free of torch, which loads only when a head is built."""

from typing import TYPE_CHECKING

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
    head: type[Head] = load_plugin("head", name, HEADS)
    return head
