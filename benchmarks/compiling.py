"""What the C back end costs: the wait at the first call, and memory."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial

import minigrad as mg
from benchmarks import steps, vgg
from benchmarks.timing import (
    forget_the_peak,
    in_a_new_process,
    peak_bytes,
    publish,
    table,
)
from minigrad import nn, per_example, render
from minigrad.nn.functional import cross_entropy


def training(network: Callable[..., nn.Module], size: int, backend: str) -> steps.Job:
    small = network is steps.small
    batches = steps.small_batches() if small else steps.fashion_batches(size)
    loss, weights = "mse_loss" if small else "cross_entropy", network(nn).state_dict()
    return steps.in_minigrad(network, loss, weights, batches[:1], backend)


def chain(backend: str) -> steps.Job:
    return steps.on_ten(mg.jit(mg.grad(partial(steps.chain, mg)), backend), mg.Tensor)


def clipped_sum(backend: str) -> steps.Job:
    problem = steps.private_cnn(nn), cross_entropy, *steps.fashion_batches(250)[0]
    return partial(per_example.clipped_sum, *problem, 1.0, backend=backend)


def gradients(backend: str) -> steps.Job:
    problem = vgg.network(nn), cross_entropy, *vgg.examples(16)
    return partial(per_example.gradients, *problem, backend=backend)


def orbit(backend: str) -> steps.Job:
    scene = render.sphere_on_floor()
    return partial(render.fit_orbit, scene, steps=1, progress=False, backend=backend)


def volume(backend: str) -> steps.Job:
    cameras = render.dome(4)
    views = [render.tabletop().render(camera, 64) for camera in cameras]
    fit = partial(render.fit_volume, views, cameras, 1)
    return partial(fit, steps=1, progress=False, backend=backend)


WORKS: dict[str, Callable[[str], steps.Job]] = {
    "small step": partial(training, steps.small, 10),
    "chain of ops": chain,
    "dense step": partial(training, steps.dense, 128),
    "CNN step": partial(training, steps.cnn, 50),
    "DP-SGD's clipped sum": clipped_sum,
    "16 per-example gradients": gradients,
    "a step of `fit_orbit`": orbit,
    "a step of `fit_volume`": volume,
}


def first_call(title: str, backend: str) -> tuple[float, float]:
    """Its seconds, and this process's peak in megabytes over it and ten more calls."""
    job = WORKS[title](backend)
    forget_the_peak()  # loading the data can take more than the work does
    start = time.perf_counter()
    job()
    seconds = time.perf_counter() - start
    steps.repeated(job, 10)()
    return seconds, peak_bytes() / 1e6


def main() -> None:
    rows = []
    for title in WORKS:
        with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
            runs = [in_a_new_process(first_call, title, b) for b in ("numpy", "c", "c")]
        waits = [f"{seconds:.2f}" for seconds, _ in runs]
        rows.append([title, *waits, *(f"{peak:,.1f}" for _, peak in runs[:2])])
    header = ["Work", "s, NumPy", "s, C", "s, C from the cache", "MB, NumPy", "MB, C"]
    publish("compiling", [table(header, rows)], ["numpy", "ziglang"], {})


if __name__ == "__main__":
    main()
