"""Five ways to get one gradient for each example (chapter 9)."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minigrad.autograd.graph import topological_order
from minigrad.autograd.mode import recording
from minigrad.autograd.tensor import Array, Tensor, as_tensor, tick
from minigrad.compiler.native import team
from minigrad.data.batching import Examples
from minigrad.nn.geometry import window
from minigrad.nn.layers import Conv2d, Linear
from minigrad.nn.module import Module, with_attributes, with_parameters
from minigrad.ops.convolution import ConvWeightGrad
from minigrad.per_example.chunks import CHUNK_BYTES, Piece, chunks
from minigrad.per_example.problem import Gradients, LossFn, Problem, gradients_of

_WORTH_THREADS = 2**24  # bytes


def gradients(
    model: Module,
    loss_fn: LossFn,
    x: Examples,
    y: Examples | None = None,
    method: str = "vmap",
    max_bytes: float = 4e9,
    backend: str = "numpy",
) -> Gradients:
    """Each parameter's gradient for each example, with the examples on axis 0.

    ==================  ==============================================================
    `"vmap"`            one example's backward pass, replayed on the batch
    `"batch_of_one"`    a forward and a backward pass for each example
    `"loop"`            one forward pass, and a backward pass for each example
    `"copies"`          a copy of the parameters for each example; one backward pass
    `"override"`        the usual passes, without the last sum; Linear and Conv2d only
    ==================  ==============================================================

    `"loop"` and `"override"` run the model on the whole batch, so it must keep the
    examples apart, on axis 0. A result of more than `max_bytes` is refused.

    >>> model = nn.Linear(2, 1, bias=False)
    >>> x, y = np.array([[1.0, 2.0], [3.0, 4.0]]), np.zeros(2)
    >>> mg.per_example.gradients(model, lambda out, y: out.sum(), x, y)["weight"][:, 0]
    array([[1., 2.],
           [3., 4.]], dtype=float32)
    """
    if method not in METHODS:
        raise ValueError(f"method is one of {list(METHODS)}, not {method!r}.")
    if backend != "numpy" and method != "vmap":
        raise ValueError(f'backend={backend!r} needs method="vmap", not {method!r}.')
    problem = Problem(model, loss_fn, x, y, backend)
    needed = problem.size * sum(p.data.nbytes for p in problem.params.values())
    if needed > max_bytes:
        raise ValueError(
            f"{problem.size} gradients would take {needed / 1e9:.3g} GB, and max_bytes "
            f"is {max_bytes / 1e9:.3g} GB. Use per_example.norms or clipped_sum, which "
            "never hold them all; or pass fewer examples, or raise max_bytes."
        )
    if problem.size == 0:
        return problem.arrays(np.zeros, 0)
    return recording(True, METHODS[method], problem)


def batch_of_one(problem: Problem) -> Gradients:
    params = problem.params.values()
    rows = (gradients_of([problem.alone(i)], params) for i in range(problem.size))
    return _table(problem, rows)


def loop(problem: Problem) -> Gradients:
    params = problem.params.values()
    return _table(
        problem, (gradients_of([loss], params) for loss in problem.together())
    )


def copies(problem: Problem) -> Gradients:
    losses = []
    everyone: list[Tensor] = []
    for i in range(problem.size):
        mine = {name: _twin(p) for name, p in problem.params.items()}
        losses.append(with_parameters(problem.model, mine, partial(problem.alone, i)))
        everyone += mine.values()
    _refuse_other_uses(problem, losses, "copies", "other than as the model's attribute")
    grads, count = gradients_of(losses, everyone), len(problem.params)
    return _table(problem, (grads[k : k + count] for k in range(0, len(grads), count)))


def override(problem: Problem) -> Gradients:
    layers: list[Any] = [
        m for m in problem.model.modules() if type(m) in (Linear, Conv2d)
    ]
    owned = {p for layer in layers for p in layer.parameters()}
    if others := [name for name, p in problem.params.items() if p not in owned]:
        raise ValueError(
            f'method="override" knows only Linear and Conv2d, and {others} belong to '
            'neither. Use method="vmap".'
        )
    calls = []
    call_of: dict[Tensor, Tensor] = {}  # from what a layer made, to that call's output

    def watched(layer: Any, x: ArrayLike) -> Tensor:
        start = tick()
        twins = {name: _twin(p) for name, p in layer.named_parameters()}
        out: Tensor = with_parameters(
            layer, twins, partial(type(layer).forward, layer, x)
        )
        made = [
            node for node in topological_order([out], start) if node.counter > start
        ]
        call_of.update(dict.fromkeys(made[:-1], out))
        calls.append((layer, as_tensor(x), out))
        return out

    changes = [(layer, "forward", partial(watched, layer)) for layer in layers]
    losses = with_attributes(changes, problem.together)
    _refuse_other_uses(problem, losses, "override", "outside its layer")
    for node in topological_order(losses):
        if any(
            call_of[x] is not call_of.get(node, node)
            for x in call_of.keys() & node.inputs
        ):
            raise ValueError(
                'method="override" cannot follow a layer into its own backward pass, '
                'as when the model takes a gradient. Use method="vmap".'
            )

    totals: dict[Tensor, Array] = {}
    errors = gradients_of(losses, [out for _, _, out in calls])
    for (layer, x, _), error in zip(calls, errors, strict=True):
        shares = _unsummed(layer, x.data, error.data, problem.size)
        for p, share in zip((layer.weight, layer.bias), shares, strict=True):
            totals[p] = totals[p] + share if p in totals else share
    return problem.arrays(np.zeros, problem.size) | {
        name: totals[p].astype(p.dtype, copy=False)
        for name, p in problem.params.items()
        if p in totals
    }


def by_vmap(problem: Problem) -> Gradients:
    """`vmap` of `example_gradient`, written chunk by chunk into the result."""
    result = problem.arrays(np.empty, problem.size)
    # Beside C, the first writing of so much new memory is a good part of the time.
    large = sum(x.nbytes for x in result.values()) >= _WORTH_THREADS
    threads = team.size() if large and problem.backend == "c" else 1
    shares = [slice(k, None, threads) for k in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        for rows, pieces in chunks(problem, CHUNK_BYTES):
            write = partial(_write, {k: x[rows] for k, x in result.items()}, pieces)
            list(pool.map(write, shares) if threads > 1 else map(write, shares))
    return result


METHODS: dict[str, Callable[[Problem], Gradients]] = {
    "batch_of_one": batch_of_one,
    "loop": loop,
    "copies": copies,
    "override": override,
    "vmap": by_vmap,
}


def _unsummed(
    layer: Linear | Conv2d, x: Array, error: Array, size: int
) -> tuple[Array, Array]:
    """A layer's weight and bias gradients, summed over positions but not examples."""
    if x.ndim < (2 if isinstance(layer, Linear) else 4) or len(x) != size:
        raise ValueError(
            f'method="override" needs the {size} examples on axis 0, but {layer} got '
            f'shape {x.shape}. Use method="vmap".'
        )
    if isinstance(layer, Linear):
        x, error = (t.reshape(size, -1, t.shape[-1]) for t in (x, error))
        return _products(error, x), error.sum(1)
    settings = layer.kernel_size, layer.stride, layer.padding, layer.dilation
    op = ConvWeightGrad(window("conv2d", x.shape, *settings))
    return op(x[:, None], error[:, None]).numpy(), error.sum((2, 3))


def _write(result: Gradients, pieces: dict[str, Piece], rows: slice) -> None:
    for name, piece in pieces.items():
        if isinstance(piece, tuple):
            _products(piece[0][rows], piece[1][rows], out=result[name][rows])
        else:
            result[name][rows] = piece[rows]


def _products(a: Array, b: Array, out: Array | None = None) -> Array:
    """`a.mT @ b`. With one row each, a plain multiplication is several times faster."""
    return np.asarray((np.multiply if a.shape[1] == 1 else np.matmul)(a.mT, b, out=out))


def _twin(p: Tensor) -> Tensor:
    """A leaf of its own that shares the memory of `p`."""
    twin = p.detach()
    twin.requires_grad = True
    return twin


def _refuse_other_uses(
    problem: Problem, losses: list[Tensor], method: str, how: str
) -> None:
    graph = set(topological_order(losses))
    if names := [name for name, p in problem.params.items() if p in graph]:
        raise ValueError(
            f'method="{method}" cannot follow {names}, used {how}. Use method="vmap".'
        )


def _table(problem: Problem, rows: Iterable[list[Tensor]]) -> Gradients:
    result = problem.arrays(np.empty, problem.size)
    for i, row in enumerate(rows):
        for array, grad in zip(result.values(), row, strict=True):
            array[i] = grad.data
    return result
