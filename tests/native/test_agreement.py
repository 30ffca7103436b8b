"""The C back end against eager ops."""

import math

import numpy as np
import pytest
from hypothesis import Phase, given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import minigrad as mg
from minigrad import nn
from minigrad.autograd.tree import tree_leaves, tree_map
from minigrad.nn import functional as F
from tests.native.comparing import AWKWARD, agree, spoiled, with_gradients
from tests.op_table import MINIGRAD, TABLE, cast
from tests.random_programs import random_function


def strided(x):
    return np.repeat(x.T[..., None], 2, -1)[..., 0].T


@pytest.mark.parametrize("row", TABLE, ids=lambda row: row.name)
@settings(max_examples=2, phases=[Phase.generate])
@given(data=st.data())
def test_every_op_and_its_gradient(row, data):
    cases = data.draw(st.lists(row.cases, min_size=6, max_size=6))
    inputs = [cast(arrays, "fd"[k % 2]) for k, (_, arrays) in enumerate(cases)]

    def everything(inputs):  # in one program, to compile only once
        return [
            with_gradients(lambda *xs, f=f: f(MINIGRAD, *xs))(*xs)
            for (f, _), xs in zip(cases, inputs, strict=True)
        ]

    compiled, rng = mg.jit(everything, backend="c"), np.random.default_rng(0)
    for change in [
        strided,
        lambda x: spoiled(x, AWKWARD[3:], rng),  # kinks and ties
        lambda x: spoiled(x, AWKWARD, rng),
    ]:
        agree(compiled, everything, tree_map(mg.Tensor, tree_map(change, inputs)))


@pytest.mark.parametrize("seeds", [range(k, k + 6) for k in range(0, 24, 6)])
def test_random_programs(seeds):
    def all_of_them(x):
        return [f(x) for f in functions]

    functions = [random_function(seed, mg, mg) for seed in seeds]
    compiled = mg.jit(all_of_them, backend="c")
    for x in np.random.default_rng(0).normal(size=(2, 2, 3)):
        agree(compiled, all_of_them, mg.Tensor(x), digits=10**5)


def convolution(*settings):
    return lambda x, w: F.conv2d(x, w, None, *settings)


# Large enough for tiles, their leftovers and threads, and multiples of nothing.
LARGE = {
    "product": (mg.matmul, [(131, 67), (67, 43)]),
    "tall product": (lambda a, b: a.T @ b.T, [(7, 1003), (11, 7)]),
    "dots": (lambda a, b: a @ b.T, [(3, 419), (2, 419)]),
    "stack": (mg.matmul, [(5, 1, 19, 35), (3, 35, 27)]),
    "panels": (F.linear, [(130, 140), (150, 140), (150,)]),
    "a stack of panels": (lambda a, b: a.mT @ b, [(2, 1, 97, 128), (3, 97, 99)]),
    "BLAS": (mg.matmul, [(370, 371), (371, 372)]),
    "convolution": (convolution(1, 2), [(19, 3, 13, 11), (7, 3, 5, 3)]),
    "strided": (convolution(2, 1, (1, 2)), [(27, 5, 14, 15), (11, 5, 4, 2)]),
    "wide": (convolution(1, 1), [(2, 3, 5, 5), (65, 3, 3, 3)]),
    "wide and strided": (
        convolution((2, 1), (0, 2), (1, 2)),
        [(3, 70, 41, 17), (37, 70, 3, 2)],
    ),
    "wide, per example": (
        mg.vmap(mg.grad(lambda x, w: F.conv2d(x[None], w).sin().sum(), 1), (0, None)),
        [(3, 19, 9, 8), (66, 19, 3, 2)],
    ),
    "long rows": (mg.matmul, [(3, 22), (22, 4099)]),
    "per example": (
        mg.vmap(mg.grad(lambda x, w: F.conv2d(x[None], w).sin().sum(), 1), (0, None)),
        [(35, 3, 9, 8), (5, 3, 3, 2)],
    ),
    "pooling": (
        lambda x: F.max_pool2d(x, 3, 2, 1) * F.avg_pool2d(x, 3, 2, 1),
        [(21, 7, 23, 19)],
    ),
    "sums": (lambda x, b: (x * b).sum(0) + x.mean(0) * x.max(), [(20_011, 7), (7,)]),
    "softmax": (lambda x: F.softmax(x, 0) + mg.logsumexp(x, 1, True), [(301, 257)]),
    "gather": (lambda x: x[:, np.arange(-9000, 9000) % 101 - 50], [(5, 101, 3)]),
    "scan": (lambda x: x.cumsum(0) / 300, [(70_001,)]),
}


@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize("name", LARGE)
def test_large_shapes_on_any_number_of_threads(name, dtype, monkeypatch):
    f, shapes = LARGE[name]
    rng, f = np.random.default_rng(0), with_gradients(f)
    arrays = [mg.Tensor(rng.normal(size=shape) / 3, dtype=dtype) for shape in shapes]
    compiled, bits = mg.jit(f, backend="c"), set()
    agree(compiled, f, *arrays, digits=2000)
    for threads in ("1", "2", "3", "2"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        bits.add(tuple(x.data.tobytes() for x in tree_leaves(compiled(*arrays))))
    assert len(bits) == 1


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_products_of_every_width(dtype):
    def f(a, *bs):
        return [(a @ b, b @ b.T) for b in bs]

    rng = np.random.default_rng(0)
    shapes = [(2, 9), *((9, columns) for columns in range(1, 34))]
    arrays = [mg.Tensor(rng.normal(size=shape), dtype=dtype) for shape in shapes]
    agree(mg.jit(f, backend="c"), f, *arrays)


@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
@pytest.mark.parametrize("sizes", [(67, 131, 275), (275, 131, 67), (127, 259, 11)])
def test_products_that_threads_share_in_every_layout(monkeypatch, sizes, orders):
    def f(a, b):
        return (a.T if orders[0] == "F" else a) @ (b.T if orders[1] == "F" else b)

    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    rng, shapes = np.random.default_rng(0), [sizes[:2], sizes[1:]]
    arrays = [
        rng.integers(-9, 9, shape[::-1] if order == "F" else shape).astype("f")
        for shape, order in zip(shapes, orders, strict=True)
    ]
    assert_array_equal(mg.jit(f, "c")(*arrays).data, f(*arrays))


def test_exp_from_end_to_end():
    x = np.concatenate([np.linspace(-120, 100, 100_001), AWKWARD], dtype="f")
    with np.errstate(over="ignore"):
        got, right = mg.jit(mg.exp, "c")(x).data, np.exp(x.astype(float)).astype("f")
    assert_allclose(got, right, 3e-7, 2e-45)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("name", ["tanh", "erf"])
def test_tanh_and_erf_of_any_float(name, compiled):
    any_bits = np.random.default_rng(0).integers(0, 2**32, 10**5, "u4").view("f")
    x = np.concatenate([any_bits, np.linspace(-10, 10, 100_001), AWKWARD], dtype="f")
    f = mg.jit(getattr(mg, name), "c") if compiled else getattr(mg, name)
    right = np.array([getattr(math, name)(each) for each in x.tolist()], "f")
    with np.errstate(invalid="ignore"):
        assert_allclose(f(x).data, right, 5e-7, 2e-45)


@pytest.mark.parametrize("largest", [1e5, 1e7, np.inf])  # small angles go another way
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sine_and_cosine_of_any_float(name, largest):
    any_bits = np.random.default_rng(0).integers(0, 2**32, 10**6, "u4").view("f")
    x = np.concatenate([any_bits, np.arange(70_000) * np.pi / 2, AWKWARD], dtype="f")
    with np.errstate(invalid="ignore"):
        x[abs(x) > largest] = -0.0
        right = getattr(np, name)(x.astype(float)).astype("f")
        got = mg.jit(getattr(mg, name), "c")(x).data
    assert_allclose(got, right, 3e-7)
    assert_array_equal(np.signbit(got[x == 0]), np.signbit(right[x == 0]))


@pytest.mark.parametrize("beside", [0, 1e9])
@pytest.mark.parametrize(("f", "peak"), [(mg.sin, np.pi / 2), (mg.cos, 0)])
def test_sine_and_cosine_reach_one_and_never_pass_it(f, peak, beside):
    x = (peak + np.linspace(-0.002, 0.002, 2**17) + [[0], [np.pi]]).astype("f")
    x[:, ::100] = beside
    y = mg.jit(f, "c")(x).data
    assert (y.min(), y.max()) == (-1, 1)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i8", "u8", "e"])
def test_other_dtypes(dtype):
    def f(x):
        return (
            x.sum(),
            x.max(),
            x * 1.5,
            mg.maximum(x, x[::-1]),
            ~(x > 0),
            x.mean(),
            x @ x,
        )

    x = mg.Tensor(np.array([0, 1, 0] if dtype == "?" else [3, 0, 9], dtype))
    agree(mg.jit(f, "c"), f, x)


@pytest.mark.parametrize("bad", [5, -6, 2**62, -(2**63)])
def test_an_index_out_of_range_raises_and_changes_nothing(bad):
    table, labels = nn.Embedding(5, 2), np.array([0, 4])

    def step(rows, labels):
        table.zero_grad()
        loss = table.weight[rows].sum() + table(labels).sum()
        loss.backward()
        return loss

    compiled = mg.jit(step, "c")
    compiled(np.array([-5, 4]), labels)
    before = table.weight.grad
    for args in [(np.array([0, bad]), labels), (labels, np.array([0, min(bad, -1)]))]:
        with pytest.raises(IndexError) as eager:
            step(*args)
        table.weight.grad = before
        with pytest.raises(IndexError) as got:
            compiled(*args)
        assert str(got.value) == str(eager.value)
    compiled(np.array([-5, 4]), labels)
    assert table.weight.grad.tolist() == before.tolist()
