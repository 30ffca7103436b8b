"""A trace is used again for arguments that are like its own, and for no others."""

import gc
import itertools
import weakref
from collections import namedtuple

import numpy as np
import pytest

import minigrad as mg

Pair = namedtuple("Pair", "first second")
QUOTED = "a'] or ['"


def array():
    return np.ones(2)


def tensor():
    return mg.Tensor(array())


def with_a_gradient():
    x = mg.Tensor(array(), requires_grad=True)
    x.grad = array()
    return x


# No two of these are alike.
KINDS = [
    *(lambda x=x: x for x in (None, 0, 1, True, 1.0, 0.0, -0.0, "1", np.float32(1))),
    array,
    lambda: np.ones(3),
    lambda: np.ones((2, 1)),
    lambda: np.ones(2, "f"),
    tensor,
    lambda: tensor().astype("f"),
    lambda: mg.Tensor(array(), requires_grad=True),
    lambda: mg.Tensor(array(), requires_grad=True) * 2,
    with_a_gradient,
    *(list, tuple, dict),
    lambda: [array()],
    lambda: [[array()]],
    lambda: (array(), array()),
    lambda: Pair(array(), array()),
    lambda: [array(), array()],
    lambda: [tensor(), tensor()],
    lambda: [tensor()] * 2,
    lambda: [tensor(), array()],
    lambda: {0: array()},
    lambda: {QUOTED: array()},
    lambda: {"a": array(), "b": array()},
    lambda: {"b": array(), "a": array()},
]


@pytest.mark.parametrize("first", range(len(KINDS)))
def test_each_kind_of_argument_has_a_trace_of_its_own(first):
    def f(x):
        traces.append(1)
        return getattr(x, "grad", None) is None

    for second, by_name in itertools.product(range(len(KINDS)), [False, True]):
        traces, run = [], mg.jit(f)
        for k in (first, second, first, second):
            run(x=KINDS[k]()) if by_name else run(KINDS[k]())
        assert len(traces) == len({first, second}), second


def test_a_variable_that_is_deleted_raises_as_it_would_eagerly():
    w = tensor()
    run = mg.jit(lambda x: w * x)  # noqa: F821
    run(array())
    del w
    with pytest.raises(NameError, match="'w'"):
        run(array())


def test_no_argument_is_kept_alive():
    run, given = mg.jit(lambda x, y: x * y), [array(), tensor()]
    run(*given), run(*given)
    references = [*map(weakref.ref, given)]
    del given
    gc.collect()
    assert [reference() for reference in references] == [None, None]
