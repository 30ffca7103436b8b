"""The one random stream behind initialisation, shuffling and dropout (chapter 7)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minigrad.autograd.function import Elementwise
from minigrad.autograd.mode import mode
from minigrad.autograd.tensor import Array, Tensor

generator = np.random.Generator(np.random.PCG64())


class UniformLike(Elementwise):
    """Fresh numbers in [0, 1), one for each entry of the inputs, broadcast together.

    Drawing is an op so that a graph that is replayed draws again.
    """

    differentiable = False

    def forward(self, *xs: Array) -> ArrayLike:
        return generator.random(np.broadcast_shapes(*(x.shape for x in xs)), np.float32)


def uniform_like(x: Tensor) -> Tensor:
    """Inside vmap each example gets numbers of its own, even if they all share `x`."""
    return UniformLike()(x) if mode.example is None else UniformLike()(x, mode.example)


def manual_seed(seed: int) -> None:
    """Restart minigrad's random stream. NumPy's own generators are not affected."""
    generator.bit_generator.state = np.random.PCG64(seed).state


def get_rng_state() -> dict[str, Any]:
    """The position of the random stream, in a form that `save` can store."""
    return dict(generator.bit_generator.state)


def set_rng_state(state: dict[str, Any]) -> None:
    """Return the random stream to a position from `get_rng_state`."""
    trial = np.random.PCG64()
    try:
        trial.state = state  # type: ignore[assignment]
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            f"set_rng_state needs a result of get_rng_state ({error})."
        ) from error
    generator.bit_generator.state = trial.state
