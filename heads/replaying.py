"""Replaying a step of training as a CUDA graph, since a head's step is mostly spent on launches."""

import logging
import warnings
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from featbank.extraction.graphs import graphed

log = logging.getLogger(__name__)
Step = Callable[[Tensor], Sequence[Tensor]]
TOLERANCE = 1e-2  # a fault is far larger, and rounding far smaller


def replayed(step: Step, example: Tensor, other: Tensor) -> Step:
    """`step` as a graph, if that can be made and gives the same for `other` draws. Else `step`."""
    expected = step(other)
    sizes, shapes = [part.numel() for part in expected], [part.shape for part in expected]

    def replay(draws: Tensor) -> list[Tensor]:
        return [p.view(shape) for p, shape in zip(graph(draws).split(sizes), shapes, strict=True)]

    try:
        graph = _capture(lambda draws: _flat(step(draws)), example)
        check_same(_flat(replay(other)), _flat(expected))
    except Exception as error:  # a user's head may fail in any way
        log.info("Training without a CUDA graph: %s", str(error).split("\n")[0])
        return step
    return replay


def check_same(found: Tensor, expected: Tensor) -> None:
    """Where the plain way gives no number, neither need the fast one."""
    is_number = expected.isfinite()
    if not (found - expected)[is_number].norm() <= TOLERANCE * expected[is_number].norm():
        raise RuntimeError("it gives other numbers than the plain way")


def _capture(function: Callable[[Tensor], Tensor], example: Tensor) -> Callable[[Tensor], Tensor]:
    # A capture that fails may leave its own stream in use: leaving this block puts ours back.
    with torch.cuda.device(example.device), torch.cuda.stream(torch.cuda.current_stream()):
        mode = torch.cuda.get_sync_debug_mode()
        with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
            torch.cuda.set_sync_debug_mode("error")
        try:
            function(example)  # a step that waits for the GPU fails here, where that does no harm
        finally:
            torch.cuda.set_sync_debug_mode(mode)
        return graphed(function, example)


def _flat(parts: Sequence[Tensor]) -> Tensor:
    return torch.cat([part.flatten() for part in parts])
