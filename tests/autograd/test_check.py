"""gradcheck must fail on each kind of wrong rule."""

import numpy as np
import pytest

import minigrad as mg

X = np.array([0.5, -1.0, 2.0])


def op(forward, rule):
    methods = {
        "forward": staticmethod(forward),
        "backward": lambda _, i, g, out, *xs: rule(g, *xs),
    }
    return type("Mine", (mg.Function,), methods)()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (op(np.sin, lambda g, x: g * x.cos() * 1.001), "order 1.*an error of"),
        (op(np.flip, lambda g, x: g), "order 1"),  # right for a gradient of ones
        (op(np.sin, lambda g, x: x.cos()), "order 1"),  # so is this
        (op(lambda x: 1e-5 * x, lambda g, x: 2e-5 * g), "order 1"),
        (op(np.sin, lambda g, x: g * np.nan), "nan"),
        (op(np.sin, lambda g, x: g * x.detach().cos()), "order 2"),
        (op(np.sin, lambda g, x: g * np.cos(x.data)), r"order 2.*\.data"),
        (op(np.sin, lambda g, x: g[:2]), r"shape \(2,\)"),
        (op(np.float32, lambda g, x: g), "float32"),
        (op(np.positive, lambda g, x: g.astype(int)), "floating-point"),
        (lambda x: x > 0, "bool"),
    ],
)
def test_a_wrong_rule_fails(wrong, message):
    with pytest.raises(AssertionError, match=rf"input 0 \(shape \(3,\)\).*{message}"):
        mg.gradcheck(wrong, X)


def test_the_failing_input_is_named():
    wrong = op(np.subtract, lambda g, a, b: g)
    with pytest.raises(AssertionError, match=r"input 1\['b'\]"):
        mg.gradcheck(lambda a, p: wrong(a, p["b"]), X, {"b": X})


def test_order_one_asks_for_no_more():
    calls = []
    mg.gradcheck(
        op(np.sin, lambda g, x: calls.append(1) or g * np.cos(x.data)), X, order=1
    )
    assert calls


def test_right_rules_pass_at_any_scale_and_precision():
    mg.gradcheck(mg.sin, X.astype(np.float32), order=3)
    mg.gradcheck(lambda x: x * x, 1e6 * X)
    mg.gradcheck(lambda x: x.exp() + 1e6, X)
    mg.gradcheck(lambda x, rows: x[rows], X, np.array([0, 0]))
    mg.gradcheck(lambda x: mg.nn.functional.softmax(x).sum(), X)


def test_there_must_be_something_to_check():
    with pytest.raises(TypeError, match="floating-point"):
        mg.gradcheck(mg.sin, 2)
    with pytest.raises(ValueError, match="order"):
        mg.gradcheck(mg.sin, 2.0, order=0)
