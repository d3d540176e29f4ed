"""The pieces that every backbone's fast path is made of. Activations have their channels last."""

from importlib.util import find_spec

import torch

from featbank.backbones.fast.cpu import CpuOperations
from featbank.backbones.fast.operations import Operations


def operations_for(device: torch.device, dtype: torch.dtype) -> Operations:
    if device.type == "cuda" and find_spec("triton"):
        from featbank.backbones.fast.cuda import CudaOperations

        return CudaOperations(device, dtype)
    return (CpuOperations if device.type == "cpu" else Operations)(device, dtype)
