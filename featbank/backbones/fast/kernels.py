# mypy: disable-error-code="no-untyped-def, untyped-decorator, misc"
"""Triton kernels over (B, H, W, T, C). Each thread gives LANES channels of one output."""

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["count"])
def pool_kernel(
    source, target, count,
    H: tl.constexpr, W: tl.constexpr, T: tl.constexpr, C: tl.constexpr,
    OUT_H: tl.constexpr, OUT_W: tl.constexpr, OUT_T: tl.constexpr,
    SIZE: tl.constexpr, SIZE_T: tl.constexpr, STRIDE: tl.constexpr, STRIDE_T: tl.constexpr,
    PAD_H: tl.constexpr, PAD_W: tl.constexpr, PAD_T: tl.constexpr,
    LANES: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """A max pool of values that are never negative."""
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    lanes = tl.arange(0, LANES)[None, :]
    c, rest = index % (C // LANES), index // (C // LANES)
    t, rest = rest % OUT_T * STRIDE_T - PAD_T, rest // OUT_T
    w, rest = rest % OUT_W * STRIDE - PAD_W, rest // OUT_W
    h, b = rest % OUT_H * STRIDE - PAD_H, rest // OUT_H
    corner = source + ((((b * H + h) * W + w) * T + t).to(tl.int64) * (C // LANES) + c) * LANES
    best = tl.zeros((BLOCK, LANES), target.dtype.element_ty)
    for dh in tl.static_range(SIZE):
        for dw in tl.static_range(SIZE):
            inside = (index < count) & (h + dh >= 0) & (h + dh < H) & (w + dw >= 0) & (w + dw < W)
            for dt in tl.static_range(SIZE_T):
                valid = inside & (t + dt >= 0) & (t + dt < T)
                place = corner + ((dh * W + dw) * T + dt) * C
                values = tl.load(place[:, None] + lanes, mask=valid[:, None], other=0.0)
                best = tl.maximum(best, values).to(target.dtype.element_ty)
    tl.store(target + index.to(tl.int64)[:, None] * LANES + lanes, best, (index < count)[:, None])


@triton.jit(do_not_specialize=["count", "volumes"])
def stem_kernel(
    shared, bias, target, count, volumes,
    H: tl.constexpr, W: tl.constexpr, TAPS: tl.constexpr, C: tl.constexpr,
    OUT_H: tl.constexpr, OUT_W: tl.constexpr, OUT_T: tl.constexpr,
    STEP: tl.constexpr, FRAMES: tl.constexpr, GROUP: tl.constexpr,
    FRAME_STRIDE: tl.constexpr, PAD_T: tl.constexpr,
    SIZE: tl.constexpr, STRIDE: tl.constexpr, PAD_H: tl.constexpr, PAD_W: tl.constexpr,
    LANES: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Add up the stem's terms (see `Terms`), pool them, then apply the bias and the ReLU.

    Threads go through all volumes before the next line of pixels, because neighbouring volumes
    read the same responses and so find them in the cache.
    """
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    lanes = tl.arange(0, LANES)[None, :]
    c, rest = index % (C // LANES), index // (C // LANES)
    t, rest = rest % OUT_T, rest // OUT_T
    out_w, rest = rest % OUT_W, rest // OUT_W
    b, out_h = rest % volumes, rest // volumes
    h, w = out_h * STRIDE - PAD_H, out_w * STRIDE - PAD_W
    best = tl.full((BLOCK, LANES), float("-inf"), tl.float32)
    for dh in tl.static_range(SIZE):
        for dw in tl.static_range(SIZE):
            inside = (index < count) & (h + dh >= 0) & (h + dh < H) & (w + dw >= 0) & (w + dw < W)
            total = tl.zeros((BLOCK, LANES), tl.float32)
            for tap in tl.static_range(TAPS):
                frame = STEP * t + GROUP * tap - PAD_T
                valid = inside & (frame >= 0) & (frame < FRAMES)
                pixel = ((b + frame * FRAME_STRIDE) * H + h + dh) * W + w + dw
                place = shared + ((pixel.to(tl.int64) * TAPS + tap) * (C // LANES) + c) * LANES
                total += tl.load(place[:, None] + lanes, mask=valid[:, None], other=0.0)
            best = tl.where(inside[:, None], tl.maximum(best, total), best)
    best = tl.maximum(best + tl.load(bias + c[:, None] * LANES + lanes), 0.0)
    place = (((b * OUT_H + out_h) * OUT_W + out_w) * OUT_T + t).to(tl.int64) * (C // LANES) + c
    tl.store(target + place[:, None] * LANES + lanes, best, (index < count)[:, None])
