"""What a recogniser is made of, whether it comes from a run or from a model file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from torch import Tensor

from featbank.backbones.base import Backbone, State
from featbank.bank import FeatureSet, SetSpec
from featbank.bank.feature_set import Floats
from featbank.tuning.readouts import LinearClassifier, Readout
from heads.end_to_end.readout import HeadReadout
from heads.features import as_rows
from heads.model import Model
from heads.use.context import Context


@dataclass(frozen=True, kw_only=True)
class ReadoutShape:
    """Of the classifier that was tuned on top of a backbone."""

    head: str | None  # None for the linear one of supervised tuning
    map_shape: Sequence[int]
    gestures: int
    narrow: bool = True

    def restore(self, state: State) -> Readout:
        readout: Readout
        if self.head is None:
            readout = LinearClassifier(self.map_shape[0], self.gestures)
        else:
            readout = HeadReadout(self.head, self.map_shape, self.gestures, narrow=self.narrow)
        readout.load_state_dict(state)
        return readout.eval()


@dataclass(frozen=True)
class Layers:
    backbone: Backbone
    readout: Readout | None = None
    readout_shape: ReadoutShape | None = None


@dataclass(frozen=True, eq=False)
class Network:
    """One backbone with its weights. Folds that share it share this object."""

    spec: SetSpec  # with one view
    layers: Callable[[], Layers]  # called only when there are frames to embed
    stored: FeatureSet | None = None  # the rows that it has given already


@dataclass(frozen=True)
class Softmax:
    """Stands for the model of an end-to-end run, whose head is the backbone's readout."""

    gestures: tuple[str, ...]
    reads = "logits"
    look_ahead = 0

    def predict(self, rows: Sequence[Tensor]) -> Tensor:
        return rows[0].softmax(-1)

    def stream(self) -> "Softmax":
        return self

    def push(self, rows: Sequence[Tensor]) -> list[Tensor]:
        return [self.predict(rows)]

    def finish(self) -> list[Tensor]:
        return []


@dataclass(frozen=True, kw_only=True, eq=False)
class Member:
    """One fold's way from frames to probabilities. Videos are known by their fingerprints."""

    number: int
    networks: tuple[Network, ...]
    model: Model | Softmax
    held_out: frozenset[str]
    trained_on: frozenset[str]

    def rows(self, network: Network, read: Callable[[str], Floats]) -> Floats:
        """What the model takes of one network's arrays."""
        return as_rows(read, self.model.reads, bool(network.spec.grid))


@dataclass(frozen=True, kw_only=True)
class Parts:
    name: str
    gestures: tuple[str, ...]
    descriptions: Mapping[str, str]
    fps: Fraction  # of the study's scoring grid, on which predictions are given
    members: Sequence[Member]
    context: Callable[[], Context]
    fingerprints: Mapping[str, str] = field(default_factory=dict)  # by name, as they were trained


def takers_of(members: Sequence[Member]) -> dict[Network, Member]:
    """Each network once, with one of the members that read it."""
    return {network: member for member in members for network in member.networks}
