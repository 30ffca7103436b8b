"""vmap: run a function on one example, then replay its graph on all (chapter 10)."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from minigrad.autograd.function import Function
from minigrad.autograd.graph import check_unchanged, topological_order
from minigrad.autograd.mode import mode, switched
from minigrad.autograd.tensor import Tensor, as_tensor, tick
from minigrad.autograd.tree import Tree, tree_leaves, tree_like, tree_map


class Trace:
    """The graph of `f` on one example from `batches`, whose first axis is the batch."""

    def __init__(self, f: Callable[..., Tree], batches: Sequence[Tensor]) -> None:
        start, outer = tick(), mode.example
        self.tracers = [_tracer(x) for x in batches]
        self.marker = _tracer(Tensor([False]))
        # An empty batch is traced on zeros, which are not f's fault.
        warnings: Any = None if len(batches[0]) else "ignore"
        try:
            mode.example = self.marker if outer is None else self.marker | outer
            with np.errstate(all=warnings):
                self.outputs = tree_map(as_tensor, f(*self.tracers))
        finally:
            mode.example = outer
        order = topological_order(
            tree_leaves(self.outputs), start, attrgetter("traced")
        )
        self.varying = {*self.tracers, self.marker}
        self.steps = []
        for node in order:
            if not self.varying.isdisjoint(node.inputs):
                self.varying.add(node)
                self.steps.append(node)

    def replay(self, batches: Sequence[Tensor]) -> Tree:
        """The outputs for whole batches, each with the batch as its first axis."""
        size, outputs = len(batches[0]), set(tree_leaves(self.outputs))
        values = dict(zip(self.tracers, batches, strict=True))
        values[self.marker] = Tensor(np.zeros(size, bool))
        last_user = {x: node for node in self.steps for x in node.inputs}
        for node in self.steps:
            values[node] = _batched(node, values, size)
            for x in node.inputs:
                if last_user[x] is node and x not in outputs:
                    values.pop(x, None)
        return tree_map(
            lambda y: values[y] if y in values else y.broadcast_to((size, *y.shape)),
            self.outputs,
        )


def vmap(
    f: Callable[..., Tree], in_axes: Tree = 0, out_axes: Tree = 0
) -> Callable[..., Tree]:
    """Turn a function of one example into a function of a batch, without a loop.

    `in_axes` says which axis of each argument runs over the examples; None shares the
    argument among them. It is one value for all arguments or a tuple of one for each,
    and may go on into dicts, lists and tuples. `out_axes` places the batch axis in the
    results in the same way. Keyword arguments are mapped over axis 0.

    `f` runs once, so it cannot branch on an example's values: use `where`.

    >>> mg.vmap(mg.grad(mg.multiply), in_axes=(None, 0))(2.0, np.array([3.0, 4.0]))
    Tensor([3., 4.])
    """

    def mapped(*args: Tree, **kwargs: Tree) -> Tree:
        axes = _spread(in_axes, args, "in_axes") + _spread(0, kwargs, "in_axes")
        leaves = tree_leaves((args, kwargs))
        leaves = [Tensor(x) if isinstance(x, np.ndarray) else x for x in leaves]
        chosen = [k for k, axis in enumerate(axes) if axis is not None]
        batches = [_move(as_tensor(leaves[k]), axes[k], 0, "in_axes") for k in chosen]
        if len({len(x) for x in batches}) != 1:
            raise ValueError(
                f"vmap needs batch axes of one length, not {[len(x) for x in batches]}."
                " Map one argument or more, and give the shared ones in_axes=None."
            )

        def on_example(*tracers: Tensor) -> Tree:
            given = dict(enumerate(leaves)) | dict(zip(chosen, tracers, strict=True))
            positional, named = tree_like((args, kwargs), given.values())
            return f(*positional, **named)

        trace = Trace(on_example, batches)

        def place(example: Tensor, batch: Tensor, axis: int | None) -> Tensor:
            if axis is None and example in trace.varying:
                raise ValueError(
                    f"vmap: out_axes is None for a result of shape {example.shape} "
                    "that depends on the example. Give it an axis."
                )
            return example if axis is None else _move(batch, 0, axis, "out_axes")

        where = tree_like(trace.outputs, _spread(out_axes, trace.outputs, "out_axes"))
        return tree_map(place, trace.outputs, trace.replay(batches), where)

    return mapped


def _tracer(batch: Tensor) -> Tensor:
    """A stand-in for every example of `batch`, holding the values of the first."""
    first = batch._data[0] if len(batch) else np.zeros(batch.shape[1:], batch.dtype)
    tracer = Tensor(first, requires_grad=batch.requires_grad and mode.recording)
    tracer.traced = True
    return tracer


def _batched(node: Tensor, values: dict[Tensor, Tensor], size: int) -> Tensor:
    """What `node` is for the whole batch, given that for its inputs in `values`."""
    op, shape = node.op, (size, *node.shape)
    assert op is not None
    check_unchanged(node)
    if size == 0 and type(op).batch is Function.batch and not op.broadcasts:
        return Tensor(np.zeros(shape, node.dtype))  # a loop would have nothing to stack
    # A node that was made under no_grad is replayed under no_grad.
    with switched(recording=mode.recording and node.requires_grad):
        batched = tuple(x in values for x in node.inputs)
        result = op.batch(batched, *[values.get(x, x) for x in node.inputs])
    if not isinstance(result, Tensor) or result.shape != shape:
        got = getattr(result, "shape", result)
        raise ValueError(
            f"{op}.batch returned {got} where a Tensor of shape {shape} was expected. "
            "Put the batch on axis 0, with one example's output shape after it."
        )
    return result


def _spread(axes: Tree, tree: Tree, name: str) -> list[int | None]:
    """One axis for each leaf of `tree`, from `axes`, which may stop short of them."""
    if axes is None or isinstance(axes, int | np.integer):
        return [None if axes is None else int(axes)] * len(tree_leaves(tree))
    if isinstance(axes, dict) and isinstance(tree, dict) and axes.keys() == tree.keys():
        return [axis for key in tree for axis in _spread(axes[key], tree[key], name)]
    sequences = all(isinstance(x, list | tuple) for x in (axes, tree))
    if sequences and len(axes) == len(tree):
        pairs = zip(axes, tree, strict=True)
        return [axis for pair in pairs for axis in _spread(*pair, name)]
    raise ValueError(
        f"vmap: {axes!r} in {name} does not match {tree_map(np.shape, tree)}. "
        "Give an integer or None, or nest them as the arrays are nested."
    )


def _move(x: Tensor, source: Any, target: int, name: str) -> Tensor:
    if not all(-x.ndim <= axis < x.ndim for axis in (source, target)):
        raise ValueError(
            f"vmap: {name} names axis {source or target}, which shape {x.shape} lacks. "
            "Use None for what has no batch axis, and an array for a list of numbers."
        )
    order = list(range(x.ndim))
    order.insert(target % x.ndim, order.pop(source))
    return x if order == sorted(order) else x.transpose(order)
