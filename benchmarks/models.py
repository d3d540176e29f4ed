"""The bare networks, at their default sizes and batches, on frames that lie ready.

plain: the network as defined, in float32, one volume at a time.
batched: the same, a batch at a time.
stock: batched and channels last, in float16 on a GPU.
"""

import copy
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import Ratio, rates
from featbank.backbones.base import volumes
from featbank.backbones.fast import operations_for
from featbank.backbones.fast.layers import channels_last
from featbank.backbones.fast.tracing import placed
from featbank.backbones.loading import load_backbone
from featbank.devices import find_device
from featbank.extraction.embedder import Embedder
from featbank.extraction.settings import resolve
from featbank.study.folder import Study

NAMES = ("i3d", "r3d", "r2plus1d", "resnet18", "resnet18-layer3", "inception", "dinov2")
PLAIN_VOLUMES, SIDE = 4, 2048


def measure(folder: Path) -> Iterator[Ratio]:
    for name in NAMES:
        yield from _ratios(name, folder)


def _ratios(name: str, folder: Path) -> list[Ratio]:
    device = find_device(None)
    is_cpu = device.type == "cpu"
    ops = operations_for(device, torch.float16 if device.type == "cuda" else torch.float32)
    source = resolve(Study(folder), name, weights="random")
    network, geometry = load_backbone(source.spec, source.weights[0]), source.spec.geometry
    batch, history = Embedder(source.spec, network, None).batch, geometry.history
    samples = torch.rand(history + batch, geometry.height, geometry.width, 3, device=device) * 2 - 1
    plain, fast = network.plain(geometry), network.fast(geometry, ops)
    stock, matrix = placed(copy.deepcopy(network), ops), ops.placed(torch.randn(SIDE, SIDE))
    few = samples[: history + PLAIN_VOLUMES] if is_cpu and history else samples

    def run_plain() -> Tensor:
        return torch.cat([plain(samples[k : k + history + 1]) for k in range(PLAIN_VOLUMES)])

    def run_stock() -> Tensor:
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            return stock(channels_last(volumes(few.to(ops.dtype), geometry)))

    def counted(work: Callable[[], Tensor]) -> Callable[[], float]:
        return lambda: len(work().flatten(1)[:, 0].cpu())  # which waits for a GPU

    sides = {"featbank": lambda: fast(samples)}
    if name == "i3d":
        sides |= {"plain": run_plain, "stock": run_stock}
    else:
        sides["batched"] = lambda: plain(few)
    if is_cpu:
        sides["products"] = lambda: torch.stack([matrix @ matrix for _ in range(3)])
    with torch.inference_mode():
        found = rates({k: counted(work) for k, work in sides.items()}, rounds=3 if is_cpu else 15)
    ours, products = found.pop("featbank"), found.pop("products", None)
    ratios = [Ratio(f"`{name}`", "volumes/s", ours, side, rate) for side, rate in found.items()]
    if products:
        # In this form of attention, the counter sees its products.
        attention = torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH)
        with attention, torch.no_grad(), FlopCounterMode(display=False) as counter:
            plain(samples[: history + 1])
        ours, peak = ours * counter.get_total_flops() / 1e9, products * 2 * SIDE**3 / 1e9
        ratios.append(Ratio(f"`{name}`", "GFLOP/s", ours, "matrix products", peak))
    return ratios
