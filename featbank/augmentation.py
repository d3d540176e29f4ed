"""Random changes of camera and light. None mirrors the picture: gestures come in left and right."""

import torch
from torch import Tensor
from torch.nn import functional as F

DRAWS = 11  # random numbers in a change
ZOOM, ZOOM_RANGE, STRETCH, SHIFT, TURN_RADIANS = 0.93, 0.15, 0.08, 0.14, 0.2
SATURATION, CONTRAST, BRIGHTNESS, TINT = 0.4, 0.3, 0.25, 0.08


def draw_change(seed: int) -> Tensor:
    """The numbers of one change, each in [-1, 1]."""
    return torch.rand(DRAWS, generator=torch.Generator().manual_seed(seed)) * 2 - 1


def augment(frames: Tensor, change: Tensor) -> Tensor:
    """Apply one change to frames (N, H, W, 3) in [0, 1]. No frame affects another."""
    zoom, stretch, turn, right, down, saturation, contrast, brightness = change[:8]
    zoom_y = ZOOM + ZOOM_RANGE * zoom
    zoom_x = zoom_y * (1 + STRETCH * stretch)
    cos, sin = torch.cos(TURN_RADIANS * turn), torch.sin(TURN_RADIANS * turn)
    entries = [zoom_x * cos, -zoom_y * sin, SHIFT * right, zoom_x * sin, zoom_y * cos, SHIFT * down]
    matrix = torch.stack(entries).view(1, 2, 3).to(frames.device)
    grid = F.affine_grid(matrix, [1, 3, *frames.shape[1:3]], align_corners=False)
    limit = 1 - 1 / torch.tensor(frames.shape[2:0:-1], device=frames.device)
    grid = grid.clamp(-limit, limit)  # repeats the border, which MPS has no mode for
    x = F.grid_sample(
        frames.movedim(-1, 1), grid.expand(len(frames), -1, -1, -1), align_corners=False
    )

    # The colour changes are all linear, so they make one matrix and one offset.
    saturation, contrast = 1 + SATURATION * saturation, 1 + CONTRAST * contrast
    gain = (1 + BRIGHTNESS * brightness) * (1 + TINT * change[8:])
    mix = (saturation * torch.eye(3) + (1 - saturation) / 3) * contrast * gain[:, None]
    offset = 0.45 * (1 - contrast) * gain
    return F.linear(x.movedim(1, -1), mix.to(x.device), offset.to(x.device)).clamp_(0, 1)
