"""Checks for chapter 2."""

from typing import Any

import numpy as np

import minigrad as mg
from minigrad.exercises.chapters.tools import (
    exercise,
    expect,
    gradients_hold,
    normal,
    require,
    values,
)


@exercise("2.1")
def differences(answer: list[float]) -> None:
    _, pullback = mg.vjp(lambda x: x[1:] - x[:-1], np.zeros(4))
    (right,) = pullback(np.array([1, 10, 100]))
    trap = -right, "The signs are swapped: y[i] falls when x[i] rises."
    hint = "Each middle entry is used twice, once with slope 1 and once with -1."
    expect("The gradient", answer, right, hint, [trap])


@exercise("2.2")
def hypot(op: Any) -> None:
    a, b = normal(4), normal(4, seed=1)
    mg.grad(lambda a: op()(a, b).sum())(a)  # lets NotImplementedError through
    hint = "The slope is a / out for input 0 and b / out for input 1; multiply by grad."
    gradients_hold(op(), a, b, order=1, hint=hint)
    hint = "Right to first order. Now use Tensor ops only: no .data and no np."
    gradients_hold(op(), a, b, order=2, hint=hint)


@exercise("2.3")
def hessian_vector(hessian_times: Any) -> None:
    def f(x: mg.Tensor) -> mg.Tensor:
        return (x**3).sum() + x.sum() ** 2

    calls, places = [], []

    class Probe(mg.Function):
        def forward(self, x: Any) -> Any:
            places.append(x)
            return x

        def backward(self, i: int, grad: mg.Tensor, *_: mg.Tensor) -> mg.Tensor:
            calls.append(1)
            return grad

    for size in (20, 100_000):
        x, v = normal(size), normal(size, seed=1)
        hint = "Take the gradient of the function x -> (mg.grad(f)(x) * v).sum()."
        places.clear()
        got = hessian_times(lambda x: f(Probe()(x)), x, v)
        stayed = all(np.array_equal(place, x) for place in places)
        require(stayed, "That nudges x, which can only give an estimate. " + hint)
        expect("Hv", got, 6 * x * v + 2 * v.sum(), hint)
        require(len(calls) < 20, "That goes backwards once for each row of H. " + hint)


@exercise("2.4")
def safe_entropy(entropy: Any) -> None:
    p = np.array([0.25, 0.75, 0.0])
    with np.errstate(all="ignore"):
        value, grad = mg.value_and_grad(entropy)(p)
    right = -(p[:2] * np.log(p[:2])).sum()
    expect("The entropy", value, right, "Mind the sign, and count 0·log 0 as 0.")
    require(
        np.isfinite(values(grad)).all(), "The gradient has a NaN: keep 0 out of log."
    )
    hint = "Give log a harmless 1 where p is 0, without adding an epsilon."
    expect("The gradient", grad, [*(-np.log(p[:2]) - 1), 0], hint)


@exercise("2.5")
def several_rows(sparse_jacobian: Any) -> None:
    def judge(pattern: Any, most: int) -> None:
        right, passes = normal(*pattern.shape) * pattern, []

        def pullback(u: Any) -> Any:
            passes.append(u)
            return np.asarray(u) @ right

        got = sparse_jacobian(pullback, pattern.copy())
        hint = (
            "Compare a row with every row of its group, and give it only "
            "its own columns from the pass."
        )
        expect("The Jacobian", got, right, hint)
        require(len(passes) <= most, f"Right, in {len(passes)} passes. {most} will do.")

    judge(np.array([[1, 1, 0], [0, 1, 1], [0, 0, 1]], bool), 2)
    judge(abs(np.arange(12)[:, None] - np.arange(14)) <= 1, 3)
    judge(np.vstack([np.ones(5, bool), np.eye(5, dtype=bool)]), 2)
