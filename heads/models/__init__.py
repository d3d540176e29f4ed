"""The table of heads. It is free of torch, which loads only when a head is built."""

from typing import TYPE_CHECKING

from featbank.errors import FeatbankError
from featbank.plugins import load_plugin

if TYPE_CHECKING:
    from heads.models.base import Head
    from heads.models.window import WindowHead

HEADS = {
    "transformer": "heads.models.transformer:TransformerHead",
    "mha": "heads.models.mha:AttentionHead",
    "lstm": "heads.models.lstm:LSTMHead",
    "argmax": "heads.models.argmax:ArgmaxHead",
    "linear": "heads.models.linear:LinearHead",
    "gru": "heads.models.gru:GRUHead",
    "tcn": "heads.models.tcn:TCNHead",
    "long-transformer": "heads.models.long_transformer:LongTransformerHead",
}


def find_head(name: str) -> "type[Head]":
    """A head of the table, or a user's own as 'my.module:Head'."""
    from heads.models.base import Head

    head = load_plugin("head", name, HEADS)
    if not (isinstance(head, type) and issubclass(head, Head)):
        raise FeatbankError(f"The head '{name}' must be a subclass of heads.Head.")
    return head


def find_window_head(name: str) -> "type[WindowHead]":
    """For the papers' protocols, which show a head one clip at a time."""
    from heads.models.window import WindowHead

    if not issubclass(head := find_head(name), WindowHead):
        raise FeatbankError(
            f"The head '{name}' reads whole videos, but --recipe paper and --end-to-end train on "
            "clips. Drop that option, or choose a head such as transformer or mha."
        )
    return head
