"""A compiled function against the same function run as it is."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import minigrad as mg
from minigrad import nn, optim
from minigrad.autograd.tree import tree_leaves
from minigrad.compiler import to_numpy
from minigrad.nn import functional as F
from tests.op_table import MINIGRAD, TABLE, cast

X = np.random.default_rng(0).normal(size=(5, 3))


def assert_same(got, expected):
    for a, b in zip(tree_leaves(got), tree_leaves(expected), strict=True):
        assert_array_equal(a.data, b.data, strict=True)


def counted(f):
    def counting(*args, **kwargs):
        compiled.traces += 1
        return f(*args, **kwargs)

    compiled = mg.jit(counting)
    compiled.traces = 0
    return compiled


@pytest.mark.parametrize("row", TABLE, ids=lambda row: row.name)
@settings(max_examples=8)
@given(data=st.data(), dtype=st.sampled_from("fd"), large=st.sampled_from([0, 2**16]))
def test_every_op_and_its_derivatives(row, data, dtype, large):
    f, arrays = data.draw(row.cases)
    floats = tuple(k for k, x in enumerate(arrays) if x.dtype.kind == "f")
    slopes = mg.grad(lambda *xs: (f(MINIGRAD, *xs) * 1.0).sin().sum(), floats)
    curves = mg.grad(lambda *xs: sum((g**2).sum() for g in slopes(*xs)), floats)

    def everything(*xs):
        return f(MINIGRAD, *xs), slopes(*xs), curves(*xs)

    compiled = counted(everything)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(to_numpy, "LARGE", large)  # at 0, memory is reused everywhere
        for scale in (1, 0.9):  # the second time, on values that were not traced
            scaled = [x * scale if x.dtype.kind == "f" else x // 2 for x in arrays]
            xs = [mg.Tensor(x) for x in cast(scaled, dtype)]
            tolerance = 1000 * np.finfo(dtype).eps
            pairs = zip(
                *map(tree_leaves, (compiled(*xs), everything(*xs))), strict=True
            )
            for got, right in pairs:
                assert_allclose(got.data, right.data, tolerance, tolerance, strict=True)
    assert compiled.traces == 1


def test_vmap_inside_and_outside_and_jit_inside():
    w = mg.Tensor([1.0, 2.0, 3.0])

    def f(x):
        return mg.grad(lambda w: (w * x).sin().sum())(w), mg.hessian(mg.prod)(x)

    for compiled in (
        mg.jit(mg.vmap(f)),
        mg.vmap(mg.jit(f)),
        mg.jit(mg.vmap(mg.jit(f))),
    ):
        for x in (X, X + 1):
            w.data = w.data * 0.5
            assert_same(compiled(x), mg.vmap(f)(x))


@pytest.mark.parametrize("kind", [optim.SGD, optim.RMSprop, optim.Adam])
def test_training_gives_the_same_bits(kind):
    def train(wrap):
        mg.manual_seed(0)
        model = nn.Sequential(
            nn.Linear(3, 4), nn.LayerNorm(4), nn.SiLU(), nn.Linear(4, 2)
        )
        optimizer = kind(model.parameters(), lr=0.1)

        @wrap
        def step(x, labels):
            loss = F.cross_entropy(model(x), labels)  # x is float64, and must be cast
            loss.backward()
            return loss

        for k in range(6):
            if k % 2:  # otherwise gradients accumulate
                optimizer.zero_grad()
            loss = step(X[: 4 + k % 2] + k, np.array([0, 1, 1, 0, 1])[: 4 + k % 2])
            optimizer.step()
        return loss, list(model.parameters())

    assert_same(train(mg.jit), train(lambda f: f))


def test_it_follows_what_happens_to_a_model():
    model = nn.Sequential(nn.Linear(3, 3), nn.Dropout(1.0), nn.Linear(3, 1, bias=False))
    model[2].requires_grad_(False)

    def run(x):
        y = model(x).sum() + model[0].bias.sum()
        y.backward()
        return y

    compiled, other = counted(run), {k: v + 1 for k, v in model.state_dict().items()}
    for change, traces in [
        (lambda: None, 1),
        (model.eval, 2),
        (lambda: model.load_state_dict(other), 2),
        (model.train, 3),
        (model.eval, 3),
        (model.requires_grad_, 4),
        (lambda: setattr(model[2], "weight", nn.Parameter([[1, 2, 3]])), 5),
        (lambda: model.to(np.float64), 6),
        (lambda: setattr(model.train()[1], "p", 0.0), 7),
    ]:
        change()
        results = []
        for f in (compiled, run):
            model.zero_grad()
            results.append([f(X), [p.grad for p in model.parameters()]])
        assert_same(*results)
        assert compiled.traces == traces


def test_a_variable_that_comes_to_hold_another_model_or_tensor():
    model, scope = nn.Linear(3, 1), {"w": mg.Tensor(2.0)}
    scaled = eval("lambda x: w * x", scope)  # as a notebook's variables are global
    f = mg.grad(lambda x: scaled(model(x)).sum())
    compiled = mg.jit(f)
    compiled(X)
    model = nn.Linear(3, 1)
    assert_same(compiled(X), f(X))
    scope["w"] = scope["w"] * 2
    assert_same(compiled(X), f(X))


def test_the_mode_of_a_module_that_is_only_looked_at():
    switch = nn.Module()
    f = mg.jit(lambda x: F.dropout(x, 1.0, switch.training))
    assert not f(X).data.any()
    switch.eval()
    assert f(X).data.all()


def test_randomness_is_fresh_and_never_shared_or_folded():
    def f(x):
        return (
            F.dropout(x),
            F.dropout(x),
            F.dropout(np.ones(200)),
            mg.vmap(F.dropout)(x[:, None]),
        )

    compiled = mg.jit(f)
    draws = [y.data.tobytes() for _ in range(2) for y in compiled(np.ones(200))]
    assert len(set(draws)) == 8


def test_custom_ops_are_run_each_time_and_not_mistaken_for_each_other():
    class Add(mg.Function):  # with a built-in's name, and equal to all of its kind
        def __init__(self, amount):
            self.amount = amount

        def forward(self, x):
            return (x + self.amount.pop()).tolist()

    f = mg.jit(lambda x: Add([5, 3, 1])(x) * Add([60, 40, 20])(x) + Add([9, 8, 7])(0.0))
    assert [f(np.zeros(1)).item() for _ in range(2)] == [1 * 20 + 7, 3 * 40 + 8]


def test_dead_code_repeats_and_constants_leave_the_source():
    def f(x):
        mg.log(x * x)
        return mg.sin(x) * mg.exp(mg.Tensor(1.0) + 1) + mg.sin(+x)

    source = mg.jit(f).source(X)
    assert [source.count(word) for word in ("log", "sin", "exp")] == [0, 1, 0]
    assert "7.389" in source


def test_temporaries_do_not_pile_up():
    def f(x):
        for _ in range(50):
            x = mg.sin(x * 2 + 1)
        return x

    compiled, x = mg.jit(f), np.ones(100_000)
    compiled(x)
    tracemalloc.start()
    y = compiled(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * x.nbytes
    assert_same(y, f(mg.Tensor(x)))


def test_arguments_and_results_stay_apart():
    x = np.ones(3)
    y = mg.jit(lambda x: x)(x)
    x[0] = 5
    assert y.tolist() == [1, 1, 1]


def test_when_it_traces_again_and_that_the_cache_is_bounded():
    f = counted(lambda x, *, n=1: {"y": x["a"] * n, "n": n, "none": None})
    for _ in range(2):
        f({"a": X})
        f({"a": X[:2]})
        f({"a": X.astype("f")})
        assert f({"a": np.arange(2)}, n=2)["y"].dtype == int
        assert f({"a": np.arange(2)}, n=2.0)["y"].dtype == float
    assert f.traces == 5
    assert [f({"a": X}, n=n)["n"] for n in range(10, 26)] == list(range(10, 26))
    f({"a": X})
    assert f.traces == 5 + 16 + 1


def test_backward_reaches_an_argument_that_is_a_leaf():
    f, x = mg.jit(lambda x: (x * x).sum().backward()), mg.Tensor([3.0], True)
    f(x)
    f(x)
    assert x.grad.item() == 12
    f(x * 2)  # not a leaf, so it is run as it is
    assert x.grad.item() == 12 + 24


def test_it_can_decorate_a_method():
    class Scale(nn.Module):
        def __init__(self, gain):
            self.gain = nn.Parameter([gain])

        @mg.jit
        def forward(self, x):
            return self.gain * x

    assert [Scale(gain)(np.ones(1)).item() for gain in (2, 3)] == [2, 3]


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x, w: x if x.sum() > 0 else -x, "mg.where"),
        (lambda x, w: x * w.item(), "cannot be read"),
        (lambda x, w: np.sin(x), "cannot be read"),
        (lambda x, w: x[x > 0], "boolean mask"),
    ],
)
def test_what_a_trace_cannot_hold_is_refused_and_harms_nothing(f, message):
    w = mg.Tensor(2.0, requires_grad=True)
    with pytest.raises(RuntimeError, match=message):
        mg.jit(lambda x: f(x, w))(X)
    assert (w * 2).item() == 4


def test_other_refusals():
    w, mask = mg.Tensor(2.0, requires_grad=True), mg.Tensor(X > 0)
    with pytest.raises(RuntimeError, match=r"jit\(grad\(f\)\)"):
        mg.grad(mg.jit(mg.sin))(1.0)
    with pytest.raises(RuntimeError, match="cannot go back through"):
        mg.jit(lambda x: w * x)(X).sum().backward()
    with pytest.raises(RuntimeError, match="boolean mask"):
        mg.jit(lambda x: x[mask])(X)
    with pytest.raises(TypeError, match="when a set has changed"):
        mg.jit(len)({1})


def test_the_array_still_gets_its_products():
    f = mg.jit(lambda x: x.T @ x)
    f(X)
    with mg.cgra.offload() as bill:
        f(X)
    assert bill.launches == 1


def test_a_trace_needs_no_more_memory_than_the_eager_call():
    def chain(x):
        for _ in range(30):
            x = mg.sin(x)
        return x

    def peak(f, x):
        tracemalloc.start()
        f(x)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    x = mg.Tensor(np.ones(2**17))
    assert peak(mg.jit(chain), x) < peak(chain, x) + x.data.nbytes / 2


def test_a_constant_in_the_place_of_a_dead_value_is_not_taken_for_it():
    places = []

    def f(x):
        for k in range(20):
            dead = id(x + 1)
            constant = mg.Tensor(float(k))
            places.append(id(constant) == dead)
            x = x + constant
        return x

    run = mg.jit(f)
    assert [run(np.array(start)).item() for start in (0.0, 5.0)] == [190, 195]
    assert any(places)
    assert len(places) == 20  # the second call was compiled
