"""A backbone that trains in a moment, for tests of everything around the network."""

from torch import nn

NAME = f"{__name__}:build"
SMALL = {"backbone": NAME, "steps": 8, "batch": 8, "device": "cpu"}


def build():
    network = nn.Sequential(
        nn.Conv3d(3, 16, (2, 4, 4), stride=(2, 4, 4)),
        nn.BatchNorm3d(16),
        nn.ReLU(),
        nn.Dropout(0.1),
    )
    network.frames, network.size = 4, 16
    return network
