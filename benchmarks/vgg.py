"""Tomoaki Oiki's benchmark network, the first three blocks of VGG-16, and its input."""

from itertools import pairwise
from typing import Any

import numpy as np

import minigrad as mg
from minigrad.autograd.tensor import Array

BLOCKS = [(1, 64, 64), (64, 128, 128), (128, 256, 256, 256)]


def network(nn: Any) -> Any:
    """The same 10,391,242 parameters from `minigrad.nn` or `torch.nn`."""
    layers = []
    for widths in BLOCKS:
        for before, after in pairwise(widths):
            layers += [nn.Conv2d(before, after, 3, padding=1), nn.ReLU()]
        layers.append(nn.MaxPool2d(2))
    layers += [nn.Flatten(), nn.Linear(16384, 512), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 10))


def examples(count: int) -> tuple[Array, Array]:
    """Fashion-MNIST images enlarged to 64 by 64.

    A little noise removes ties in pooling, which each library's rounding would break
    in its own way.
    """
    (images, labels), _ = mg.data.fashion_mnist()
    source = np.arange(64) * 28 // 64
    large = images[:count, None][..., source, :][..., source]
    noise = np.random.default_rng(0).random(large.shape, np.float32)
    return large + 0.1 * noise, labels[:count]
