"""From sampled frames to rows, on the fastest path that proves right."""

import logging
from contextlib import nullcontext
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from featbank.augmentation import augment
from featbank.backbones.base import Backbone, Mapper
from featbank.backbones.fast import operations_for
from featbank.backbones.fast.operations import Operations
from featbank.backbones.loading import load_backbone
from featbank.backbones.weights import Weights
from featbank.bank.feature_set import Floats
from featbank.bank.nodes import array_name
from featbank.bank.spec import SetSpec
from featbank.devices import find_device, full_precision, is_out_of_memory
from featbank.errors import FeatbankError
from featbank.extraction.graphs import graphed
from featbank.files import seed_of
from featbank.tuning.objectives.supervised import Supervised
from featbank.tuning.readouts import Readout, load_readout

log = logging.getLogger(__name__)

# Pixels in the volumes of one batch, and the most volumes. A CPU's are for each core.
BATCH_PIXELS = {"cpu": 8 * 8 * 224**2, "cuda": 128 * 8 * 224**2}
MAX_BATCH = {"cpu": 16, "cuda": 256}
MAX_CORES = 8
CHECKED_VOLUMES = 2
TOLERANCE = 1e-2  # float16 stays under half of this; a wrong kernel is far above it


class Embedder:
    """Not safe to call from two threads at once."""

    def __init__(
        self,
        spec: SetSpec,
        backbone: Backbone,
        device_name: str | None,
        readout: Readout | None = None,
        *,
        singly: bool = False,
    ) -> None:
        """With a `readout`, logits join the rows. `singly` is for one volume at a time."""
        self.spec, self.device = spec, find_device(device_name)
        device = self.device
        self._backbone = backbone.to(device)
        self._plain = self._backbone.plain(spec.geometry)
        self._readout = readout and readout.to(device)
        self._fast: Mapper | None = None
        self._dtype = torch.float16 if device.type == "cuda" else torch.float32
        self._tried, self._singly = False, singly
        std = torch.tensor(spec.std, device=device)
        self._scale, self._shift = 1 / std, -torch.tensor(spec.mean, device=device) / std
        kind, geometry = "cuda" if device.type == "cuda" else "cpu", spec.geometry
        fitting = BATCH_PIXELS[kind] // (geometry.frames * geometry.height * geometry.width)
        cores = min(torch.get_num_threads(), MAX_CORES) if device.type == "cpu" else 1
        self.batch = 1 if singly else cores * min(max(fitting, 1), MAX_BATCH[kind])

    @classmethod
    def load(
        cls, spec: SetSpec, weights: Weights, device: str | None, readout: Readout | None = None
    ) -> Self:
        """Weights that were tuned with labels bring their own readout."""
        if weights.logit_gestures:
            readout = load_readout(weights, Supervised(by_clips=False))
        return cls(spec, load_backbone(spec, weights), device, readout)

    @property
    def precision(self) -> str:
        return "float16" if self._fast and self._dtype == torch.float16 else "float32"

    @property
    def parameters(self) -> int:
        parts = [self._backbone, *filter(None, [self._readout])]
        return sum(weight.numel() for part in parts for weight in part.parameters())

    @torch.inference_mode()
    def __call__(self, samples: NDArray[np.uint8], fingerprint: str) -> dict[str, Floats]:
        """Every array of the set, for the rows that end in samples (history + B, H, W, 3).

        A video's fingerprint seeds its augmented views.
        """
        with torch.cuda.device(self.device) if self.device.type == "cuda" else nullcontext():
            frames = torch.from_numpy(samples).to(self.device) / 255
            arrays: dict[str, Floats] = {}
            for view in range(self.spec.views):
                seen = frames
                if view:
                    seen = augment(frames[None], seed_of(fingerprint, view))[0]
                pooled = self._embed(torch.addcmul(self._shift, seen, self._scale))
                arrays |= {array_name(kind, view): values for kind, values in pooled.items()}
            return arrays

    def _embed(self, samples: Tensor) -> dict[str, Floats]:
        history = self.spec.geometry.history
        if not self._tried:
            self._tried = True
            self._try_fast_path()
        parts: list[dict[str, Tensor]] = []
        done = 0
        while done < len(samples) - history:
            batch = samples[done : done + history + self.batch]
            try:
                parts.append(self._pool(self._maps(batch)))
                done += len(batch) - history
            except RuntimeError as error:
                self._recover(error)
        return {kind: torch.cat([part[kind] for part in parts]).cpu().numpy() for kind in parts[0]}

    def _maps(self, samples: Tensor) -> Tensor:
        """Feature maps (B, C, T, H, W), in float32."""
        count = len(samples) - self.spec.geometry.history
        if self.device.type == "cuda" and count < self.batch:  # each new shape costs a search
            samples = F.pad(samples, (0, 0) * 3 + (0, self.batch - count))
        maps = (self._fast or self._plain)(samples)[:count].float()
        if not maps.isfinite().all():
            if self._fast:
                raise RuntimeError("its values overflowed")
            raise FeatbankError("The backbone gives values that are not finite. Check --weights.")
        return maps

    def _pool(self, maps: Tensor) -> dict[str, Tensor]:
        pooled = {"rows": maps.mean((2, 3, 4))}
        if self.spec.grid:
            down, across = (_cells(self.spec.grid, n).to(self.device) for n in maps.shape[3:])
            pooled["grid"] = torch.einsum("bchw,ih,jw->bijc", maps.mean(2), down, across)
        if self._readout:
            pooled["logits"] = self._readout(maps)
        return pooled

    def _recover(self, error: RuntimeError) -> None:
        if is_out_of_memory(error):
            if self.batch == 1:
                raise FeatbankError(
                    f"One volume does not fit in the memory of {self.device}. Free that memory, "
                    "or lower --size or --frames."
                ) from None
            self.batch //= 2
            log.info("Out of memory: going on with batches of %d.", self.batch)
        elif self._fast:
            self._give_up(error)
        else:
            raise error

    def _try_fast_path(self) -> None:
        """A device's own operations, or else those that need no compiler."""
        geometry, samples = self.spec.geometry, self._made_up_samples()
        own, usual = operations_for(self.device, self._dtype), Operations(self.device, self._dtype)
        for ops in [own, usual] if self.device.type == "cuda" else [own]:
            try:
                with full_precision():
                    windows = samples.unfold(0, geometry.history + 1, 1).movedim(-1, 1)
                    expected = torch.cat([self._plain(w).mean((2, 3, 4)) for w in windows])
                self._fast = _check(self._backbone.fast(geometry, ops), samples, expected)
                break
            except FeatbankError:
                raise
            except Exception as error:  # a compiler or a driver can fail in any way
                self._give_up(error)
        if self._fast and self._singly and self.device.type == "cuda":
            try:
                self._fast = _check(graphed(self._fast, samples[:-1]), samples[1:], expected[1:])
            except Exception as error:
                log.warning("The CUDA graph failed (%s). Going on without it.", _cause(error))

    def _made_up_samples(self) -> Tensor:
        """Each unlike the others. A video starts with a still, which hides a fault in time."""
        geometry, random = self.spec.geometry, torch.Generator().manual_seed(0)
        coarse = torch.rand(geometry.history + CHECKED_VOLUMES, 3, 3, 3, generator=random)
        frames = F.interpolate(coarse, (geometry.height, geometry.width), mode="bilinear")
        return torch.addcmul(self._shift, frames.movedim(1, -1).to(self.device), self._scale)

    def _give_up(self, error: Exception) -> None:
        log.warning("The fast path failed (%s). Going on with plain operations.", _cause(error))
        self._fast = None


def _check(mapper: Mapper, samples: Tensor, expected: Tensor) -> Mapper:
    error = (mapper(samples).float().mean((2, 3, 4)) - expected).norm() / expected.norm()
    if not error <= TOLERANCE:
        raise RuntimeError(f"it differs from the plain network by {error:.1%}")
    return mapper


def _cause(error: Exception) -> str:
    return str(error).strip().split("\n")[0] or type(error).__name__


def _cells(count: int, length: int) -> Tensor:
    """Adaptive average pooling as a (count, length) matrix, which every device can apply."""
    return F.adaptive_avg_pool1d(torch.eye(length), count).T
