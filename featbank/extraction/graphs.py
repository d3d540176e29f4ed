"""Replaying a network as a CUDA graph, since a single volume is mostly spent on launches."""

import torch
from torch import Tensor

from featbank.backbones.base import Mapper

REHEARSALS = 3  # libraries choose their kernels in these, which they cannot do while captured


def graphed(mapper: Mapper, like: Tensor) -> Mapper:
    """The same function, for samples of this one shape."""
    inputs, side = torch.zeros_like(like), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(REHEARSALS):
            mapper(inputs)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        outputs = mapper(inputs)

    def replay(samples: Tensor, _weights: Mapper = mapper) -> Tensor:
        """`_weights` keeps alive the tensors that the graph reads."""
        inputs.copy_(samples)
        graph.replay()
        return outputs.clone()

    return replay
