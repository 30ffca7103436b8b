"""The backward walk, and its dealings with a reader's own ops."""

import gc
import weakref

import numpy as np
import pytest

import minigrad as mg


def leaf(values):
    return mg.Tensor(values, requires_grad=True)


def op_with(rule, forward=lambda x: x * x):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(rule)}
    return type("Mine", (mg.Function,), methods)()


def test_a_long_chain_runs_and_is_freed_without_the_collector():
    gc.disable()
    try:
        x = leaf(1.0)
        y = x.exp() * 0 + x
        first = weakref.ref(y)
        for _ in range(200_000):
            y = -y
        y.backward()
        assert x.grad.item() == 1
        del y
        assert first() is None
    finally:
        gc.enable()


def test_each_edge_of_a_shared_graph_is_walked_once():
    calls = []
    add = op_with(lambda i, grad, *_: calls.append(i) or grad, np.add)
    x = y = leaf(1.0)
    for _ in range(100):
        y = add(y, y)
    y.backward()
    assert (x.grad.item(), len(calls)) == (2.0**100, 200)


def test_a_rule_is_asked_only_for_gradients_that_are_needed():
    asked = []
    add = op_with(lambda i, grad, *_: asked.append(i) or grad, np.add)
    add(1.0, leaf(1.0)).backward()
    weight = leaf(1.0)
    mg.grad(lambda x: add(x, weight))(1.0)
    assert (asked, weight.grad) == ([1, 0], None)


def test_backward_twice_gives_twice_the_gradient():
    x = leaf(1.0)
    middle = x * 1
    y = middle * 1
    y.backward()
    y.backward()
    assert (x.grad.item(), middle.grad) == (2, None)


def test_gradients_cannot_change_each_other():
    a, b, seed = leaf([1.0]), leaf([1.0]), mg.Tensor([1.0])
    (a + b).backward(seed)
    a.grad.data = [5.0]
    a.grad *= 2
    seed.data = [7.0]
    assert (a.grad.item(), b.grad.item()) == (10, 1)


def test_create_graph():
    x = leaf(2.0)
    (x**3).backward(create_graph=True)
    first, x.grad = x.grad, None
    first.backward()
    assert (first.item(), x.grad.item(), x.grad.requires_grad) == (12, 12, False)


def test_backward_says_what_it_needs():
    with pytest.raises(RuntimeError, match="requires_grad=True"):
        mg.Tensor(1.0).backward()
    with pytest.raises(ValueError, match=r"scalar.*\(2,\)"):
        leaf([1, 2]).backward()
    with pytest.raises(ValueError, match=r"\(3, 2\).*\(2,\)"):
        leaf([1, 2]).backward(np.ones((3, 2)))


def test_an_update_between_forward_and_backward_raises():
    w = leaf(2.0)
    y = w * w
    with mg.no_grad():
        w -= 1
    with pytest.raises(RuntimeError, match="changed after Mul"):
        y.backward()


def test_unfreezing_after_the_forward_pass_raises():
    w, x = mg.Tensor(2.0), leaf(1.0)
    y = w * x + w * w  # the second term is not recorded
    w.requires_grad = True
    with pytest.raises(RuntimeError, match="changed after"):
        y.backward()


@pytest.mark.parametrize(
    ("rule", "error"),
    [
        (lambda i, grad, *_: grad[:2], ValueError),
        (lambda i, grad, *_: grad.sum(), ValueError),
        (lambda i, grad, *_: grad * grad[:, None], ValueError),
        (lambda i, grad, *_: None, TypeError),
        (lambda i, grad, *_: (grad,), TypeError),
        (lambda i, grad, *_: grad > 0, TypeError),
    ],
)
def test_an_impossible_gradient_names_the_op(rule, error):
    with pytest.raises(error, match=r"Mine\(\)\.backward returned.*\(3,\)"):
        op_with(rule)(leaf([1, 2, 3])).sum().backward()


@pytest.mark.parametrize("forward", [lambda x: None, lambda x: (x, x), mg.exp])
def test_an_impossible_output_names_the_op(forward):
    with pytest.raises(TypeError, match=r"Mine\(\)\.forward returned"):
        op_with(None, forward)(1.0)


def test_an_op_cannot_change_its_inputs():
    def rule(i, grad, out, x):
        x *= 2
        grad *= x
        return grad

    x = leaf([3.0])
    (op_with(rule)(x) + x).backward()
    assert (x.item(), x.grad.item()) == (3, 7)
    with pytest.raises(ValueError, match=r"Mine.*read-only"):
        op_with(None, lambda x: np.negative(x, out=x))(x)


@pytest.mark.parametrize("read", [lambda x: x.data, mg.Tensor.numpy, float, np.asarray])
def test_reading_values_in_a_rule_works_only_to_first_order(read):
    square = op_with(lambda i, grad, out, x: grad * 2 * read(x))
    assert mg.grad(square)(3.0).item() == 6
    with pytest.raises((RuntimeError, TypeError), match=r"\.data"):
        mg.grad(mg.grad(square))(3.0)


def test_the_engine_fits_a_rule_to_shape_and_dtype():
    times = op_with(lambda i, grad, out, *xs: grad * xs[1 - i], np.multiply)
    x = leaf(np.float32([2]))
    times(x, np.ones((3, 5))).sum().backward()
    assert (x.grad.tolist(), x.grad.dtype) == ([15], np.float32)
    assert times(x, 2).dtype == np.float32


def test_an_op_may_take_integer_arrays():
    assert op_with(None, np.take)([1.0, 2.0], np.array([1])).tolist() == [2]
