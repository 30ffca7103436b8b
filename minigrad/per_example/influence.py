"""Each example's gradient dotted with one direction, in forward mode (chapter 21)."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from minigrad.autograd.graph import backpropagate, topological_order
from minigrad.autograd.mode import no_grad, recording
from minigrad.autograd.tensor import Array, Tensor, matching, zeros_like
from minigrad.autograd.transforms import vjp
from minigrad.autograd.tree import Tree
from minigrad.autograd.vmap import vmap
from minigrad.compiler.jit import jit
from minigrad.data.batching import Examples
from minigrad.nn.module import Module, saved_names
from minigrad.per_example.chunks import CHUNK_BYTES, spans
from minigrad.per_example.problem import LossFn, Problem, example_loss, trained

_PASSES = 4  # times the memory of a forward pass that one of these takes, at most


def dots(
    model: Module,
    loss_fn: LossFn,
    x: Examples,
    y: Examples | None,
    direction: Mapping[str, ArrayLike],
    chunk_bytes: float = CHUNK_BYTES,
    backend: str = "numpy",
) -> Array:
    """The dot product of each example's gradient with `direction`: float64, shape (N,).

    That is the rate at which its loss changes as the weights move along `direction`,
    so forward mode gives it, and no example's gradient is ever made. `direction` has an
    array for each parameter that is not frozen; the rest of a `state_dict`'s names are
    passed over. Chunks are as in `norms`.

    >>> model = nn.Linear(2, 1, bias=False)
    >>> x, direction = np.array([[1.0, 2.0], [3.0, 4.0]]), {"weight": [[10.0, 1.0]]}
    >>> mg.per_example.dots(model, lambda out, y: out.sum(), x, None, direction)
    array([12., 34.])
    """
    problem = Problem(model, loss_fn, x, y, backend)
    names = set(direction) if isinstance(direction, Mapping) else set()
    if odd := problem.params.keys() - names or names - saved_names(model).keys():
        raise ValueError(
            "direction must be a dict keyed as model.named_parameters() is, but they "
            f"differ in {sorted(odd, key=str)[:3]}. Give zeros for what is to stay."
        )
    tangents = [
        matching(p, direction[name], f"direction[{name!r}]").detach()
        for name, p in problem.params.items()
    ]
    result = np.zeros(problem.size)
    rates = _compiled() if backend == "c" else _rates
    for rows, batch, present in spans(problem, chunk_bytes, example_loss, _PASSES):
        found = recording(False, rates, model, loss_fn, *batch, tangents)
        result[rows] = found.data[present]
    return result


def _rates(
    model: Module, loss_fn: LossFn, x: Tree, y: Tree, tangents: list[Tensor]
) -> Tensor:
    """`mg.jvp`, but along the parameters themselves, however the model reaches them."""
    losses = recording(True, vmap(partial(example_loss, model, loss_fn)), x, y)
    params = list(trained(model).values())

    def pullback(weights: Tensor) -> list[Tensor]:
        found = backpropagate(topological_order([losses]), {losses: weights}, {*params})
        return [found[p] if p in found else zeros_like(p) for p in params]

    with no_grad():
        _, pushforward = vjp(pullback, np.ones(losses.shape, losses.dtype))
        rates: Tensor = pushforward(tangents)[0]
    return rates


@cache
def _compiled() -> jit:
    return jit(_rates, "c")
