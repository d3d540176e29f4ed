"""Motion between consecutive frames, by block matching. It has no weights.

What moves where changes little with the light, the tissue or the operator's camera, so these
features complement those of a network that sees single frames.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from featbank.backbones.base import Backbone

REACH = 4  # the furthest match, in pixels of the halved picture
DIRECTIONS = 8
CELL = 4  # blocks along the side of one cell of the map
NOISE = 0.004  # in grey levels from 0 to 1: a smaller mismatch says nothing
SHARPNESS, STILLNESS = 6.0, 0.15  # how much the best match, and a short move, are preferred
OVERLAP = 0.7  # a direction responds to moves whose cosine with it is above this
CHANGE_GAIN = 10.0  # brings the change in brightness to the range of the moves


class Flow(Backbone):
    """Each cell holds the motion in 8 directions, clockwise from the right, and the change."""

    def forward(self, x: Tensor) -> Tensor:
        grey = F.avg_pool2d(x.float().mean(1), 2)
        costs = _costs(grey[:, 1:].flatten(0, 1), grey[:, :-1].flatten(0, 1))
        steps = torch.arange(REACH, -REACH - 1, -1, device=x.device, dtype=costs.dtype)
        moves = torch.cartesian_prod(steps, steps)  # down and right, for each of the costs
        misfit = SHARPNESS * costs / (costs.amin(-1, keepdim=True) + NOISE)
        flow = torch.softmax(-misfit - STILLNESS * moves.norm(dim=1), dim=-1) @ moves
        angles = torch.arange(DIRECTIONS, device=x.device) * (2 * torch.pi / DIRECTIONS)
        along = flow @ torch.stack([angles.sin(), angles.cos()])
        motion = (along - OVERLAP * flow.norm(dim=-1, keepdim=True)).relu()
        change = CHANGE_GAIN * costs[..., len(moves) // 2, None]
        cells = F.avg_pool2d(torch.cat([motion, change], -1).movedim(-1, 1), CELL, ceil_mode=True)
        # The root lets a needle's small move count beside the sweep of a tool.
        return (cells + NOISE).sqrt().view(len(x), -1, *cells.shape[1:]).transpose(1, 2)


def _costs(now: Tensor, before: Tensor) -> Tensor:
    """How far each block of 4×4 pixels is from those around it before: (N, H/2, W/2, places)."""
    side = 2 * REACH + 1
    around = F.pad(before, (REACH,) * 4, mode="replicate").unfold(1, side, 1).unfold(2, side, 1)
    gaps = around.flatten(3).sub_(now[..., None]).abs_()
    return F.avg_pool2d(gaps.movedim(-1, 1), 4, stride=2, padding=1).movedim(1, -1)
