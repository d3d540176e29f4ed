"""A head on top of a backbone."""

from collections.abc import Sequence

from torch import Tensor

from featbank.tuning.readouts import Classifier
from heads.models import find_window_head


class HeadReadout(Classifier):
    """The head reads the backbone's time steps, pooled over space, as its window of rows."""

    def __init__(self, head: str, map_shape: Sequence[int], gestures: int, *, narrow: bool) -> None:
        super().__init__()
        width, steps, *_ = map_shape
        self.head = find_window_head(head)(
            feature_dim=width, num_gestures=gestures, look_back=steps - 1, narrow=narrow
        )

    def forward(self, maps: Tensor) -> Tensor:
        return self.head.classify(self.head.embed(maps.mean((3, 4)).mT))
