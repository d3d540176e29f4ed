"""3×3 convolutions by Winograd's minimal filtering (Lavin and Gray, 2016).

A tile of 4×4 outputs takes 36 products for each pair of channels, where the definition takes 144.
All three steps are matrix products, on pieces that stay in a CPU's cache.
"""

from collections.abc import Iterator
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

TILE, SPAN = 4, 6  # outputs and inputs along one side
POINTS = (1, -1, 0, 0.5, -2)  # with infinity. These keep float32's error near 1e-6.
PIECE_TILES = 256


def _powers(count: int) -> Tensor:
    """A polynomial's `count` coefficients to its values at the points, along both axes."""
    values = torch.tensor(POINTS, dtype=torch.float64)[:, None] ** torch.arange(count)
    values = torch.cat([values, torch.eye(count)[-1:]])
    return torch.kron(values, values)


TO_WEIGHT = _powers(3).float()
TO_INPUT = _powers(SPAN).inverse().T.float().contiguous()
TO_OUTPUT = _powers(TILE).T.float().contiguous()


def tile_weight(weight: Tensor) -> Tensor:
    """(outputs, 3, 3, taps, inputs) to (taps, 36, inputs, outputs)."""
    outputs, _, _, taps, inputs = weight.shape
    tiled = TO_WEIGHT @ weight.permute(3, 1, 2, 4, 0).reshape(taps, 9, -1)
    return tiled.view(taps, -1, inputs, outputs)


def convolve(
    x: Tensor, tiled: Tensor, bias: Tensor, out: Tensor
) -> Iterator[tuple[tuple[slice, slice], Tensor]]:
    """Pieces of the result, each with its place in `out`, which gives the size and so the padding.

    Activations are (B, H, W, T, C), in any layout. A kernel has 1 or 3 taps over time.
    """
    count, height, width, steps, outputs = out.shape
    padding, down, across = (height + 2 - x.shape[1]) // 2, -(-height // TILE), -(-width // TILE)
    lines = max(PIECE_TILES // (across * steps), 1)
    volumes, band = max(lines // down, 1), TILE * -(-down // -(-down // lines))
    for first, top in product(range(0, count, volumes), range(0, height, band)):
        chosen, bottom = slice(first, first + volumes), min(top + band, height)
        above = max(padding - top, 0)
        piece = x[chosen, top - padding + above : bottom + 2 - padding]
        below, right = (
            TILE * -(-(bottom - top) // TILE) + 2 - above - piece.shape[1],
            TILE * across + 2 - padding - piece.shape[2],
        )
        piece = F.pad(piece, (0, 0, 0, 0, padding, right, above, below))
        tiles = piece.unfold(1, SPAN, TILE).unfold(2, SPAN, TILE).permute(5, 6, 3, 0, 1, 2, 4)
        products = _multiply(
            (TO_INPUT @ tiles.reshape(SPAN**2, -1)).view(SPAN**2, steps, -1), tiled
        )
        products[0] += bias  # the point (1, 1) reaches every output of its tile unchanged
        found = (TO_OUTPUT @ products.flatten(1)).view(TILE, TILE, *tiles.shape[2:6], outputs)
        found = found.permute(3, 4, 0, 5, 1, 2, 6).flatten(3, 4).flatten(1, 2)
        yield (chosen, slice(top, bottom)), found[:, : bottom - top, :width]


def _multiply(tiles: Tensor, tiled: Tensor) -> Tensor:
    """Tiles (36, T, N × inputs) to (36, T × N, outputs). No tap meets only padding."""
    steps, tiles = tiles.shape[1], tiles.view(len(tiles), -1, tiled.shape[2])
    products, each = tiles.bmm(tiled[len(tiled) // 2]), tiles.shape[1] // steps
    if len(tiled) > 1 and steps > 1:
        products[:, each:].baddbmm_(tiles[:, :-each], tiled[0])
        products[:, :-each].baddbmm_(tiles[:, each:], tiled[2])
    return products
