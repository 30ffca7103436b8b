"""Networks, with PyTorch's names, defaults and weight layouts (chapter 6)."""

from minigrad.nn import functional
from minigrad.nn.layers import (
    Dropout,
    Embedding,
    Flatten,
    LayerNorm,
    Linear,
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
    "Dropout",
    "Embedding",
    "Flatten",
    "LayerNorm",
    "Linear",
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
