"""The training loop that all the fields share (chapter 16)."""

import math
import sys
import warnings
from collections.abc import Callable, Iterable
from operator import call
from typing import Any, TypeVar

import numpy as np

from minigrad import optim
from minigrad.autograd.mode import recording
from minigrad.autograd.tensor import Array, Tensor
from minigrad.compiler.jit import jit
from minigrad.nn.functional import mse_loss
from minigrad.render.checks import positive
from minigrad.render.fields.field import Field
from minigrad.render.fields.samplers import Sampler
from minigrad.support.arguments import whole_number
from minigrad.support.extras import require

T = TypeVar("T")


def train(
    field: Field,
    sampler: Sampler,
    steps: int,
    batch_size: int,
    lr: float,
    progress: bool = True,
    after_step: Callable[[int], None] | None = None,
    backend: str = "numpy",
) -> None:
    """Lower the squared error by Adam, at a rate that falls from `lr` to 0 as a cosine.

    `sampler` is anything with a `sample(size)` method. `after_step` gets the number of
    steps done so far. An interruption ends the training and keeps what was learned. If
    the loss runs away, the weights go back to their best. Either gives a warning, and
    sets `field.status`. `backend` is that of `jit`, which compiles the step.
    """
    positive("lr", lr)
    everyone = list(field.parameters())
    params = [p for p in everyone if p.requires_grad]
    # A grid's gradients are tiny, so the usual eps would swamp them.
    optimizer = optim.Adam(params, lr, betas=(0.9, 0.99), eps=1e-15)
    schedule = optim.lr_scheduler.CosineAnnealingLR(
        optimizer, whole_number("steps", steps)
    )
    counter = with_bar(range(1, steps + 1), steps, "fitting", progress)

    def descend(predict: Callable[..., Tensor], y: Array, *x: Any) -> Tensor:
        optimizer.zero_grad()
        loss = backward(predict(*x), y)
        optimizer.step()
        return loss

    compiled, run = jit(descend, backend), jit(call, backend)
    before, least, best = len(field.losses), math.inf, _weights(everyone)
    try:
        for step in counter:
            (x, y), weights = sampler.sample(batch_size), _weights(everyone)
            with np.errstate(all="ignore"):
                if prepared := field.prepare(x, run):
                    loss = recording(True, compiled, field.predict, y, *prepared).item()
                else:
                    loss = recording(True, descend, field, y, x).item()
            field.losses.append(loss)
            if not loss < 1000 * (1 + field.losses[before]):
                break
            if loss < least:
                least, best = loss, weights
            schedule.step()
            if after_step:
                after_step(step)
    except KeyboardInterrupt:
        field.status, done = "interrupted", len(field.losses) - before
        warnings.warn(f"Interrupted after {done} steps. They are kept.", stacklevel=3)
        return
    finally:
        optimizer.zero_grad()
    field.status = (
        "diverged" if _went_wrong(field.losses[before:], steps) else "finished"
    )
    if field.status == "diverged":
        for p, values in best.items():
            p.data = values
        warnings.warn(
            f"Training diverged: after {len(field.losses) - before} steps the loss was "
            f"{field.losses[-1]:.3g}. The best weights are kept. "
            f"Try an lr below {lr:g}.",
            stacklevel=3,
        )


def with_bar(items: Iterable[T], count: int, label: str, shown: bool) -> Iterable[T]:
    """The same items, with a progress bar if it is to be `shown`."""
    if not shown:
        return items
    tqdm = require("tqdm.auto", "render").tqdm
    if sys.platform == "emscripten":  # a browser cannot start its watching thread
        tqdm.monitor_interval = 0
    bar: Iterable[T] = tqdm(items, label, count)
    return bar


def backward(prediction: Tensor, y: Array) -> Tensor:
    """The mean squared error, sent back. A single output is held to the mean colour."""
    grey = prediction.shape[1] == 1 and y.ndim == 2
    loss = mse_loss(prediction, y.mean(1, keepdims=True) if grey else y)
    loss.backward()
    return loss


def _went_wrong(losses: list[float], steps: int) -> bool:
    """Whether it stopped early, or ended clearly worse than it began."""
    last = losses[-max(steps // 10, 1) :]
    return len(losses) < steps or not sum(last) / len(last) <= 2 * losses[0] + 0.01


def _weights(params: Iterable[Tensor]) -> dict[Tensor, Array]:
    return {p: p.array for p in params}  # arrays never change, so no copy
