"""gradcheck: backward rules against finite differences (chapter 2)."""

from typing import Any

import numpy as np

from minigrad.autograd.mode import no_grad
from minigrad.autograd.tensor import Array, Tensor, as_tensor
from minigrad.autograd.transforms import Fn, vjp
from minigrad.autograd.tree import Tree, tree_leaves, tree_like


def gradcheck(
    f: Fn,
    *xs: Tree,
    order: int = 2,
    step: float = 1e-6,
    rtol: float = 1e-6,
    atol: float = 1e-8,
    seed: int = 0,
) -> None:
    """Raise AssertionError unless the derivatives of `f` at `xs` are right.

    Each floating-point input is moved by `step` in random directions, in float64, and
    the change in a randomly weighted output is compared with what the gradient
    predicts. The backward pass is then checked in the same way, up to `order`.
    Gradients of an impossible shape or dtype fail too. Integer inputs stay fixed.
    Choose `xs` away from kinks, where finite differences mean nothing.

    >>> mg.gradcheck(lambda a, b: mg.tanh(a @ b), np.ones((2, 3)), np.ones(3))
    """
    if order < 1:
        raise ValueError(f"gradcheck needs an order of 1 or more, not {order}.")
    leaves = [as_tensor(x).data for x in tree_leaves(xs)]
    names = [name for i, x in enumerate(xs) for name in _names(f"input {i}", x)]
    free = [k for k, x in enumerate(leaves) if x.dtype.kind == "f"]
    if not free:
        raise TypeError("gradcheck needs a floating-point input: write 2.0, not 2.")

    def flat(*values: Tensor) -> list[Tensor]:
        given = dict(zip(free, values, strict=True))
        args = tree_like(xs, [given.get(k, x) for k, x in enumerate(leaves)])
        return [as_tensor(y) for y in tree_leaves(f(*args))]

    rng = np.random.default_rng(seed)
    g: Fn = flat
    point = [leaves[k].astype(np.float64) for k in free]
    names = [names[k] for k in free]
    for level in range(1, order + 1):
        weights = [rng.standard_normal(y.shape) for y in _values(g, point)]
        for k, name in enumerate(names):
            fault = _fault(g, point, k, weights, rng, step, rtol, atol)
            if fault:
                where = f"{name} (shape {point[k].shape}) at order {level}"
                raise AssertionError(f"gradcheck failed for {where}: {fault}")
        g, point = _backward_of(g, len(point)), point + weights
        names += ["the incoming gradient"] * len(weights)


def _fault(
    f: Fn,
    point: list[Array],
    k: int,
    weights: list[Array],
    rng: np.random.Generator,
    step: float,
    rtol: float,
    atol: float,
) -> str | None:
    """What is wrong with the gradient of input `k`, if anything."""

    def along(x: Any) -> Any:
        return f(*map(as_tensor, [*point[:k], x, *point[k + 1 :]]))

    try:
        with no_grad():
            ys, pullback = vjp(along, point[k])
            grad = pullback(weights)[0].data
    except (ValueError, TypeError, RuntimeError) as error:
        return str(error)
    dtypes = {y.dtype.name for y in ys if y.dtype.kind == "f"}
    if dtypes != {"float64"}:
        return f"float64 went in and {[y.dtype.name for y in ys]} came out."

    w = _joined(weights)
    for _ in range(2):
        nudge = step * rng.standard_normal(point[k].shape)
        high, low = point[k] + nudge, point[k] - nudge
        above, below = _joined(_values(along, [high])), _joined(_values(along, [low]))
        predicted = grad * (high - low) / (2 * step)
        measured = w * (above - below) / (2 * step)
        rounding = 4 * np.finfo(float).eps * np.abs(w * above).sum() / step
        size = np.abs(predicted).sum() + np.abs(measured).sum()
        error_size = abs(predicted.sum() - measured.sum())
        if not np.isfinite(size) or error_size > atol + rtol * size + rounding:
            return (
                f"in a random direction, backward gives the slope {predicted.sum():.6g}"
                f" and finite differences {measured.sum():.6g}, "
                f"an error of {error_size:.2g}."
            )
    return None


def _backward_of(f: Fn, count: int) -> Fn:
    """The backward pass of `f`, as a function of its inputs and output weights."""
    return lambda *args: list(vjp(f, *args[:count])[1](list(args[count:])))


def _values(f: Fn, point: list[Array]) -> list[Array]:
    with no_grad():
        return [y.data for y in f(*map(Tensor, point))]


def _joined(parts: list[Array]) -> Array:
    return np.concatenate([part.ravel() for part in parts], dtype=np.float64)


def _names(name: str, tree: Tree) -> list[str]:
    if not isinstance(tree, dict | list | tuple):
        return [] if tree is None else [name]
    items = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return [leaf for key, part in items for leaf in _names(f"{name}[{key!r}]", part)]
