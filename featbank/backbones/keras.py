"""Keras 2 weight files."""

from pathlib import Path

import torch

from featbank.backbones.base import State


def read_keras(path: Path) -> State:
    """Tensors named 'layer/weight', such as 'Conv3d_1a_7x7_conv/kernel', in Keras's layout."""
    import h5py

    def text(name: bytes | str) -> str:
        return name.decode() if isinstance(name, bytes) else name

    state = {}
    with h5py.File(path, "r") as file:
        root = file.get("model_weights", file)
        for layer in map(text, root.attrs["layer_names"]):
            for name in map(text, root[layer].attrs["weight_names"]):
                weight = name.rpartition("/")[2].partition(":")[0]
                state[f"{layer}/{weight}"] = torch.from_numpy(root[layer][name][()])
    return state
