"""The ops: one file for each family, each op beside its backward rule."""

from minigrad.ops.arithmetic import add, divide, multiply, negative, power, subtract
from minigrad.ops.broadcasting import broadcast_to, sum_to
from minigrad.ops.choice import abs, clip, compare, maximum, minimum, where
from minigrad.ops.elementary import cos, exp, log, log1p, sin, sqrt, tanh
from minigrad.ops.identity import Identity, astype, detach, positive
from minigrad.ops.indexing import index
from minigrad.ops.products import einsum, matmul
from minigrad.ops.random import get_rng_state, manual_seed, set_rng_state
from minigrad.ops.reductions import argmax, logsumexp, max, mean, min, prod, sum, var
from minigrad.ops.scans import cumprod, cumsum
from minigrad.ops.shapes import (
    concatenate,
    expand_dims,
    pad,
    reshape,
    squeeze,
    stack,
    swapaxes,
    transpose,
)

__all__ = [
    "Identity",
    "abs",
    "add",
    "argmax",
    "astype",
    "broadcast_to",
    "clip",
    "compare",
    "concatenate",
    "cos",
    "cumprod",
    "cumsum",
    "detach",
    "divide",
    "einsum",
    "exp",
    "expand_dims",
    "get_rng_state",
    "index",
    "log",
    "log1p",
    "logsumexp",
    "manual_seed",
    "matmul",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "multiply",
    "negative",
    "pad",
    "positive",
    "power",
    "prod",
    "reshape",
    "set_rng_state",
    "sin",
    "sqrt",
    "squeeze",
    "stack",
    "subtract",
    "sum",
    "sum_to",
    "swapaxes",
    "tanh",
    "transpose",
    "var",
    "where",
]
