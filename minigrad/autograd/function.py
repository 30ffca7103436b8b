"""Function: the base class of every op (chapter 2)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

import minigrad as mg
from minigrad.autograd.mode import mode
from minigrad.autograd.tensor import Array, Tensor, as_tensor, leaf

_SCALARS = (int, float, np.integer, np.floating, np.bool_)
_NOT_ONE_ARRAY = (tuple, Tensor)
_FAULTS = (np.exceptions.AxisError, ValueError, IndexError, TypeError, OverflowError)


@dataclass(frozen=True, init=False)
class Function:
    """An operation on arrays, together with its derivative.

    A subclass defines two methods:

    `forward(self, *arrays)`
        takes NumPy arrays, which it must not change, and returns one.
    `backward(self, i, grad, out, *inputs)`
        takes Tensors and returns the gradient for input `i`. It uses Tensor ops, so
        that it can be differentiated too. The engine sums away broadcast axes and
        restores the dtype.

    It may also define `batch`, to be fast under `vmap`.

    Arrays are always inputs. An op with other settings is a frozen dataclass:

    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class Wave(mg.Function):
    ...     frequency: float
    ...
    ...     def forward(self, x):
    ...         return np.sin(self.frequency * x)
    ...
    ...     def backward(self, i, grad, out, x):
    ...         return grad * self.frequency * mg.cos(self.frequency * x)
    >>> mg.grad(Wave(3.0))(0.0)
    Tensor(3.)
    """

    differentiable: ClassVar[bool] = True  # False: the output counts as a constant
    promotes: ClassVar[bool] = False  # True: integer arrays adopt the float type
    broadcasts: ClassVar[bool] = False  # True: forward takes extra leading axes
    remedy: ClassVar[str] = "Check the inputs against the op's forward method."

    if TYPE_CHECKING:  # each op fixes its own number of inputs

        def forward(self, *args: Any, **kwargs: Any) -> Any: ...
        def backward(self, *args: Any, **kwargs: Any) -> Tensor: ...

    def __call__(self, *values: ArrayLike) -> Tensor:
        """Apply the op, and record it if a gradient may come back through it."""
        inputs = operands(values, self.promotes)
        arrays, tracked, traced = [], False, False
        for x in inputs:
            arrays.append(x._data)
            tracked = tracked or x._requires_grad
            traced = traced or x.traced  # by vmap, chapter 10
        try:
            result = self.forward(*arrays)
        except _FAULTS as error:
            raise _explain(error, self, inputs, self.remedy) from error
        if type(result) is not np.ndarray or result.dtype.kind != "f":
            result = _checked(result, self)
            tracked = tracked and result.dtype.kind == "f"
        out = leaf(result)
        if tracked and mode.recording and self.differentiable:
            out.op, out.inputs, out._requires_grad = self, inputs, True
        if traced or mode.tape:  # jit, chapter 12, traces every op
            _trace(out, self, inputs)
        return out

    def batch(self, batched: tuple[bool, ...], *inputs: Tensor) -> Tensor:
        """The op on a batch: axis 0 of each input that is `batched`, and of the result.

        This is `vmap`'s rule. Unless the op `broadcasts`, the default is a loop.
        """
        pairs = list(zip(inputs, batched, strict=True))
        if self.broadcasts:
            ndim = max(x.ndim - flag for x, flag in pairs)
            return self(*[widen(x, ndim) if flag else x for x, flag in pairs])
        examples = range(len(inputs[batched.index(True)]))
        return mg.stack(
            self(*[x[k] if flag else x for x, flag in pairs]) for k in examples
        )


class Elementwise(Function):
    """An op that works entry by entry on inputs that it broadcasts together."""

    promotes = broadcasts = True
    remedy = "Aligned from the right, the lengths of the axes must be equal or 1."


def widen(batch: Tensor, ndim: int) -> Tensor:
    """Pad each example's shape to `ndim` axes, as broadcasting would for one alone."""
    ones = (1,) * (ndim + 1 - batch.ndim)
    return batch.reshape(len(batch), *ones, *batch.shape[1:]) if ones else batch


def operands(values: tuple[Any, ...], promote: bool = True) -> tuple[Tensor, ...]:
    """Turn an op's arguments into Tensors without widening their float type.

    Scalars adopt the type of the arrays beside them, and with `promote` so do arrays
    of integers. NumPy alone would turn float32 into float64 in both cases.
    """
    # First the commonest cases: one Tensor, two alike, or a Tensor and a number.
    if len(values) == 1 and isinstance(values[0], Tensor):
        return values
    if len(values) == 2:
        a, b = values
        if isinstance(a, Tensor):
            dtype = a._data.dtype
            if isinstance(b, Tensor) and b._data.dtype is dtype:
                return values
            if (type(b) is float or type(b) is int) and dtype.kind == "f":
                return a, leaf(np.array(b, dtype))
    for x in values:
        if not isinstance(x, Tensor) or x._data.dtype.kind in "iu":
            break
    else:
        return values
    items: list[Any] = [x if isinstance(x, _SCALARS) else as_tensor(x) for x in values]
    dtypes = [x.dtype for x in items if isinstance(x, Tensor)]
    floats = [dtype for dtype in dtypes if dtype.kind == "f"]
    scalars = [x for x in items if not isinstance(x, Tensor)]
    common = np.result_type(*(floats or dtypes + scalars))

    def adopt(x: Any) -> Tensor:
        if not isinstance(x, Tensor):
            return leaf(np.array(x, common))
        return x.astype(common) if promote and floats and x.dtype.kind in "iu" else x

    return tuple([adopt(x) for x in items])


@contextmanager
def explained(name: str, inputs: Sequence[Tensor], remedy: str) -> Iterator[None]:
    """Give errors in a block the same form as errors in an op's `forward`."""
    try:
        yield
    except _FAULTS as error:
        raise _explain(error, name, inputs, remedy) from error


def _explain(
    error: Exception, op: object, inputs: Sequence[Tensor], remedy: str
) -> Exception:
    shapes = " and ".join(str(x.shape) for x in inputs)
    kind = next(kind for kind in _FAULTS if isinstance(error, kind))
    return kind(f"{op} failed on {shapes}: {str(error).strip(' .')}. {remedy}")


def _checked(result: Any, op: Function) -> Array:
    array = None if isinstance(result, _NOT_ONE_ARRAY) else np.asarray(result)
    if array is None or array.dtype.kind not in "biuf":
        raise TypeError(
            f"{op}.forward returned {type(result).__name__}. "
            "It must return one NumPy array of real numbers."
        )
    return array


def _trace(out: Tensor, op: Function, inputs: tuple[Tensor, ...]) -> None:
    """Record an op, whether or not it needs a gradient."""
    out.op, out.inputs, out.traced = op, inputs, True
    if mode.tape:
        mode.tape.used += [x for x in inputs if x.counter < mode.tape.start]
