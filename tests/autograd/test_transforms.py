from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg

X = np.array([0.5, -1.0, 2.0])


def test_repeated_grad():
    f = mg.sin
    for expected in [np.cos(1), -np.sin(1), -np.cos(1), np.sin(1)]:
        f = mg.grad(f)
        assert f(1).item() == pytest.approx(expected)


def test_no_perturbation_confusion():
    assert mg.grad(lambda x: x * mg.grad(lambda y: x + y)(x))(1.0).item() == 1
    assert mg.grad(lambda x: x * mg.grad(lambda y: x * y)(x))(3.0).item() == 6
    inner = mg.grad(lambda x: x * mg.jvp(lambda y: x + y, (x,), (1.0,))[1])
    assert inner(1.0).item() == 1


def test_one_tensor_as_two_arguments():
    x = mg.Tensor(3.0, requires_grad=True)
    grads = mg.grad(lambda a, b: a * b * b, argnums=(0, -1))(x, x)
    assert ([g.item() for g in grads], x.grad) == ([9, 18], None)


def test_containers_unused_arguments_and_keywords():
    pair = namedtuple("Pair", "a b")
    tree = {"w": [X, pair(2.0, None)], "unused": np.float32([1, 2])}

    def f(label, tree, scale):
        return scale * (tree["w"][0] * tree["w"][1].a).sum()

    value, grads = mg.value_and_grad(f, 1)("text", tree, scale=2)
    assert (value.item(), grads["w"][0].tolist()) == (6, [4, 4, 4])
    assert (grads["w"][1].a.item(), grads["w"][1].b) == (3, None)
    assert (grads["unused"].tolist(), grads["unused"].dtype) == ([0, 0], np.float32)


def test_a_constant_function_and_the_identity():
    assert mg.grad(lambda x: 3.0)(1.0).item() == 0
    assert mg.grad(lambda x: x)(1.0).item() == 1
    assert mg.jvp(lambda x: 3.0, (X,), (X,))[1].item() == 0


def test_has_aux():
    grad, aux = mg.grad(lambda x: (x * x, {"twice": 2 * x}), has_aux=True)(3.0)
    assert (grad.item(), aux["twice"].item()) == (6, 6)


def test_results_carry_a_graph_only_when_it_could_be_used():
    w = mg.Tensor(2.0, requires_grad=True)
    plain = [*mg.value_and_grad(mg.sin)(1.0), *mg.jvp(mg.sin, (1.0,), (1.0,))]
    plain += [mg.hessian(mg.sin)(1.0), mg.vjp(mg.sin, 1.0)[1](1.0)[0]]
    with mg.no_grad():
        plain += mg.value_and_grad(mg.sin)(w)
    assert not any(y.requires_grad for y in plain)
    assert plain[-1].item() == np.cos(2)
    mg.grad(lambda x: (w * x) ** 2)(1.0).backward()
    assert w.grad.item() == 8


def test_the_walk_stops_at_nodes_older_than_the_call():
    w = mg.Tensor(2.0, requires_grad=True)
    old = w * w
    w.data = 0.0  # walking into `old` would now raise
    assert mg.grad(lambda x: x * old)(old).item() == 4


def f(x):
    return mg.stack([x[0] * x[1], x[2].sin()])


JACOBIAN = np.array([[-1, 0.5, 0], [0, 0, np.cos(2)]])


def test_vjp_jvp_and_jacobian():
    y, pullback = mg.vjp(f, X)
    assert_allclose(y, [-0.5, np.sin(2)])
    for u in np.eye(2):
        assert_allclose(pullback(u)[0], u @ JACOBIAN)
    assert_allclose(mg.jvp(f, (X,), (X,))[1], JACOBIAN @ X)
    assert_allclose(mg.jacobian(f)(X), JACOBIAN)


def test_several_outputs():
    def g(x):
        y = x * x
        return y, {"again": y, "sign": x > 0}

    _, rates = mg.jvp(g, (3.0,), (1.0,))
    assert (rates[0].item(), rates[1]["again"].item()) == (6, 6)
    assert mg.vjp(lambda x: (x, x), 3.0)[1]((1.0, 2.0))[0].item() == 3
    blocks = mg.jacobian(lambda a, b: [a * b, a], (0, 1))(2.0, 3.0)
    assert [[d.item() for d in row] for row in blocks] == [[3, 2], [1, 0]]


def test_hessian():
    a = np.arange(9.0).reshape(3, 3)
    assert_allclose(mg.hessian(lambda x: x @ a @ x)(X), a + a.T)
    blocks = mg.hessian(lambda p: p["a"] ** 2 * p["b"].sum())({"a": 3.0, "b": X})
    assert blocks["a"]["b"].tolist() == [6, 6, 6]
    assert blocks["b"]["b"].tolist() == np.zeros((3, 3)).tolist()


def test_jacobian_of_empty_arrays():
    assert mg.jacobian(lambda x: x[:0])(X).shape == (0, 3)
    assert mg.jacobian(mg.sum)(X[:0]).shape == (0,)


def test_transforms_are_differentiable():
    mg.gradcheck(lambda x, v: mg.jvp(f, (x,), (v,)), X, X + 1)
    mg.gradcheck(lambda x, u: mg.vjp(f, x)[1](u), X, X[:2])
    mg.gradcheck(mg.jacobian(f), X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mg.grad(mg.sin)(X), r"\(3,\).*mg.jacobian"),
        (lambda: mg.grad(lambda x: x > 0)(1.0), "bool"),
        (lambda: mg.grad(lambda x: None)(1.0), "returned None"),
        (lambda: mg.grad(mg.sin, has_aux=True)(1.0), "pair"),
        (lambda: mg.grad(mg.sin, 1)(1.0), "argnums=1"),
        (lambda: mg.grad(mg.add, (0, -2))(1.0, 1.0), "distinct"),
        (lambda: mg.jvp(mg.sin, X, X), "tuples"),
        (lambda: mg.jvp(mg.sin, (X,), (X, X)), "tuple of 1"),
        (lambda: mg.jvp(mg.sin, (X,), (X[:2],)), r"jvp.*\(2,\).*\(3,\)"),
        (lambda: mg.vjp(mg.sin, X)[1](1.0), r"vjp.*\(\).*\(3,\)"),
    ],
)
def test_misuse(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
