"""Choosing where torch runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from featbank.errors import FeatbankError
from featbank.files import seed_of


def find_device(name: str | None) -> torch.device:
    """The named device, or else the accelerator if there is one."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name in (None, "auto"):
        return accelerator or torch.device("cpu")
    kinds = ["cpu"]
    if accelerator is not None:
        indices = range(torch.accelerator.device_count())
        kinds += [accelerator.type, *(f"{accelerator.type}:{index}" for index in indices)]
    if name not in kinds:
        raise FeatbankError(f"This machine has no device '{name}'. It has: {', '.join(kinds)}.")
    return torch.device(name)


def find_devices(names: Sequence[str]) -> list[str]:
    """The named devices, or else every GPU, or else the best device."""
    if not names and torch.cuda.is_available() and (count := torch.cuda.device_count()) > 1:
        return [f"cuda:{index}" for index in range(count)]
    return [str(find_device(name)) for name in names or ["auto"]]


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an error type for this; the CPU and MPS say so in words."""
    phrases = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, torch.OutOfMemoryError) or any(p in str(error) for p in phrases)


@contextmanager
def seeded(*parts: object) -> Iterator[None]:
    """Seed torch from plain values, and give the caller's random state back afterwards."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count()), device_type="cuda"):
        torch.manual_seed(seed_of(*parts))
        yield


@contextmanager
def full_precision() -> Iterator[None]:
    """By default cuDNN rounds float32 to ten bits, as float16 does."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield
