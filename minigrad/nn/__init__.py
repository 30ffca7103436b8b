"""Networks, with PyTorch's names, defaults and weight layouts (chapter 6)."""

from minigrad.nn import functional
from minigrad.nn.layers import (
    AvgPool2d,
    Conv2d,
    Dropout,
    Embedding,
    Flatten,
    LayerNorm,
    Linear,
    MaxPool2d,
    ReLU,
    Sequential,
    Sigmoid,
    SiLU,
    Sine,
    Step,
    Tanh,
)
from minigrad.nn.module import Module, Parameter, functional_call

__all__ = [
    "AvgPool2d",
    "Conv2d",
    "Dropout",
    "Embedding",
    "Flatten",
    "LayerNorm",
    "Linear",
    "MaxPool2d",
    "Module",
    "Parameter",
    "ReLU",
    "Sequential",
    "SiLU",
    "Sigmoid",
    "Sine",
    "Step",
    "Tanh",
    "functional",
    "functional_call",
]
