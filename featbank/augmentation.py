"""Random changes of camera and light. None mirrors the picture: gestures come in left and right."""

import torch
from torch import Tensor
from torch.nn import functional as F

ZOOM, ZOOM_RANGE, STRETCH, SHIFT, TURN_RADIANS = 0.93, 0.15, 0.08, 0.14, 0.2
SATURATION, CONTRAST, BRIGHTNESS, TINT = 0.4, 0.3, 0.25, 0.08
MID_GREY = 0.45


def augment(clips: Tensor, seed: int) -> Tensor:
    """Change each of the clips (B, T, H, W, 3), in [0, 1], in one way for all its frames."""
    draws = torch.rand(len(clips), 11, generator=torch.Generator().manual_seed(seed)) * 2 - 1
    draws = draws.to(clips.device, non_blocking=True)
    return _recolour(_move(clips, draws[:, :5]), draws[:, 5:])


def _move(clips: Tensor, draws: Tensor) -> Tensor:
    count, length, height, width, _ = clips.shape
    zoom, stretch, turn, right, down = draws.T[:, :, None, None]
    zoom_y = ZOOM + ZOOM_RANGE * zoom
    zoom_x = zoom_y * (1 + STRETCH * stretch)
    cos, sin = torch.cos(TURN_RADIANS * turn), torch.sin(TURN_RADIANS * turn)
    edge_x, edge_y = 1 - 1 / width, 1 - 1 / height  # the centres of the outer pixels
    x = torch.linspace(-edge_x, edge_x, width, device=clips.device)
    y = torch.linspace(-edge_y, edge_y, height, device=clips.device)[:, None]
    # Clamping repeats the border, which MPS has no mode for.
    source_x = (zoom_x * cos * x - zoom_y * sin * y + SHIFT * right).clamp(-edge_x, edge_x)
    source_y = (zoom_x * sin * x + zoom_y * cos * y + SHIFT * down).clamp(-edge_y, edge_y)
    grid = torch.stack([source_x, source_y], dim=-1)[:, None].expand(-1, length, -1, -1, -1)
    frames = clips.flatten(0, 1).movedim(-1, 1)
    moved = F.grid_sample(frames, grid.flatten(0, 1), align_corners=False)
    return moved.view(count, length, 3, height, width)


def _recolour(clips: Tensor, draws: Tensor) -> Tensor:
    """Takes (B, T, 3, H, W), and gives channels last again."""
    draws = draws[:, None, :, None, None]
    saturation, contrast = 1 + SATURATION * draws[:, :, :1], 1 + CONTRAST * draws[:, :, 1:2]
    gain = (1 + BRIGHTNESS * draws[:, :, 2:3]) * (1 + TINT * draws[:, :, 3:])
    grey = (
        clips.mean(2, keepdim=True)
        .mul_((1 - saturation) * contrast)
        .add_(MID_GREY * (1 - contrast))
    )
    return clips.mul_(saturation * contrast).add_(grey).mul_(gain).clamp_(0, 1).movedim(2, -1)
