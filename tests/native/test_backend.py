"""Around the generated C: training, the reader's ops, the cache and the compiler."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg
from minigrad import nn, optim, per_example, render
from minigrad.compiler import passes
from minigrad.compiler.native import toolchain
from minigrad.nn import functional as F
from tests.compiler.test_training import OPTIMIZERS, Run, eagerly
from tests.native.comparing import agree


def in_c(f):
    return mg.jit(f, backend="c")


@pytest.mark.parametrize(("kind", "settings"), OPTIMIZERS)
def test_a_whole_training_step(kind, settings):
    right = Run(eagerly, kind, settings, True, "d").go(6)
    got = (run := Run(in_c, kind, settings, True, "d")).go(6)
    for name, weights in right[2].items():
        assert_allclose(got[2][name], weights, 0, 1e-9)
    assert got[4:] == right[4:]  # the schedule and the random stream
    assert len(run.traces) == 1


def test_your_own_op_runs_between_stretches_of_c_and_its_name_stays_out():
    kept = []
    hostile = type(
        "secret */ evil(); /*",
        (mg.Function,),
        {"forward": lambda self, x: kept.append(x) or np.sort(x)},
    )

    def f(secret):
        return mg.exp(hostile()(secret * 2)) + 1

    compiled = in_c(f)
    for x in ([3.0, 1.0], [0.5, 0.0], [0.0, -1.0]):
        assert_allclose(compiled(np.array(x)), np.exp(np.sort(x) * 2) + 1)
    assert [x.tolist() for x in kept] == [[6, 2], [1, 0], [0, -2]]
    source = compiled.source(np.ones(2))
    assert "secret" not in source
    assert source.index("run0") < source.index("In NumPy: v1 = your own op")


def test_only_a_large_product_leaves_c():
    sources = [in_c(mg.matmul).source(*np.ones((2, n, n))) for n in (300, 400)]
    assert ["In NumPy: v0 = MatMul" in source for source in sources] == [False, True]


def test_fusion_stops_at_values_that_are_shared_or_stretched():
    def f(x, b):
        shared = mg.sin(x * 2)
        return (shared * mg.exp(b) + 1).sum(), -shared

    program = passes.optimised(mg.jit(f).trace(np.ones((2, 3)), np.ones(3)))
    fused = passes.fuse(
        program, lambda s: isinstance(s.op, mg.Elementwise), lambda s: s.shape == ()
    )
    assert [[type(s.op).__name__ for s in step.op.steps] for step in fused.steps] == [
        ["Mul", "Sin"],
        ["Exp"],
        ["Mul", "Add", "Sum"],
        ["Neg"],
    ]


def test_a_long_run_of_steps_is_cut_into_loops_of_a_readable_length():
    def f(x):
        return sum(mg.sin(x * k) for k in range(200))

    compiled, x = in_c(f), mg.Tensor(np.linspace(0, 1, 10))
    assert_allclose(compiled(x).data, f(x).data, 1e-10, 1e-10)
    jobs = compiled.source(x).split("void run0")[0].split("static void")
    assert max(job.count("\n") for job in jobs) < 80


def test_a_result_that_is_also_passed_on_needs_no_loop_of_its_own():
    def f(x):
        doubled = x * 2
        raised = doubled + 1
        return doubled, raised, (raised * x).sum(0)

    compiled, x = in_c(f), mg.Tensor(np.arange(60_000.0).reshape(3, -1) % 9)
    agree(compiled, f, x)
    assert "Mul, Add, Mul, Sum" in compiled.source(x)


def test_memory_is_used_again():
    def f(x):
        for _ in range(40):
            x = mg.sin(x) / x.sum()
        return x

    source = in_c(f).source(np.ones(1000))
    places = [int(place) for place in re.findall(r"memory\[0\] \+ (\d+)", source)]
    assert max(places) < 3 * 8000


def test_large_programs_take_turns_with_one_block_of_memory():
    def scaled(factor):
        return lambda x, rows: ((y := x * factor) - y.mean())[rows]

    x, rows = mg.Tensor(np.arange(3e6) % 7), mg.Tensor([0, -1])
    pairs = [(in_c(f), f) for f in map(scaled, (2, 3))]
    kept = pairs[0][0](x, rows)
    with pytest.raises(IndexError):
        pairs[0][0](x, mg.Tensor([0, 10**7]))
    for compiled, f in 2 * pairs:
        agree(compiled, f, x, rows)
    assert_allclose(kept.data, pairs[0][1](x, rows).data)


def test_a_damaged_entry_is_rebuilt_and_a_whole_one_is_not(monkeypatch):
    source = "int answer(void) { return 42; }"
    path = toolchain.binary(source, toolchain.NATIVE)
    assert path.is_relative_to(os.environ["XDG_CACHE_HOME"])
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    assert len(toolchain.binary(source, toolchain.NATIVE).read_bytes()) == len(whole)
    monkeypatch.setattr(toolchain, "compiler", lambda: pytest.fail("compiled again"))
    toolchain.binary(source, toolchain.NATIVE)
    for change in ("FLAGS", ["-O1"]), ("_processor", lambda: "another"):
        with monkeypatch.context() as patch, pytest.raises(pytest.fail.Exception):  # noqa: PT012
            patch.setattr(toolchain, *change)
            toolchain.binary(source, toolchain.NATIVE)


def test_several_processes_compile_the_same_program_at_once():
    code = "from minigrad import *; print(jit(lambda x: x * 7, 'c')(Tensor(6.)).item())"
    root = Path(mg.__file__).parents[1]
    runs = [
        subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, cwd=root)
        for _ in range(3)
    ]
    assert [run.communicate()[0].strip() for run in runs] == [b"42.0"] * 3


def test_without_a_compiler_the_error_names_the_remedy(monkeypatch):
    with pytest.raises(ValueError, match="one of"):
        mg.jit(mg.sin, backend="C++")
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[native\]"):
        in_c(mg.sin)
    monkeypatch.setattr(sys, "platform", "emscripten")
    with pytest.raises(RuntimeError, match="Leave out"):
        in_c(mg.sin)


def test_per_example_functions():
    model = nn.Sequential(
        *(nn.Conv2d(1, 3, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        nn.Linear(27, 4),
    )
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(75, 1, 8, 8)), rng.integers(0, 4, 75)
    for size in (75, 66, 0):
        problem = model, F.cross_entropy, x[:size], y[:size]
        for f, more in [(per_example.gradients, []), (per_example.clipped_sum, [0.5])]:
            for name, right in f(*problem, *more).items():
                got = f(*problem, *more, backend="c")[name]
                assert_allclose(got, right, 0, 1e-5, strict=True)
        right = per_example.norms(*problem)
        assert_allclose(per_example.norms(*problem, backend="c"), right, 1e-5)
    with pytest.raises(ValueError, match='method="vmap"'):
        per_example.gradients(*problem, "loop", backend="c")

    start, ends = model.state_dict(), []
    for backend in ("numpy", "c"):
        model.load_state_dict(start)
        mg.manual_seed(0)
        plain = optim.SGD(model.parameters(), 0.1)
        private = per_example.DPSGD(model, F.cross_entropy, plain, 1, 1, 0.8, backend)
        for _ in range(4):
            private.step(x, y)
        ends.append(model[0].weight.data)
    assert_allclose(*ends, 0, 1e-5)


@pytest.mark.parametrize("size", [1, 2, 7])
def test_a_large_table_of_gradients_is_filled_by_several_threads(monkeypatch, size):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    model, rng = nn.Linear(2100, 2100), np.random.default_rng(0)
    problem = model, F.mse_loss, *rng.normal(size=(2, size, 2100))
    got = per_example.gradients(*problem, backend="c")
    for name, right in per_example.gradients(*problem, "batch_of_one").items():
        assert abs(got[name] - right).max() < 1e-5 * abs(right).max()


def test_fitting():
    scene, cameras = render.tabletop(), render.dome(4)
    views = [scene.render(camera, 12) for camera in cameras]
    options = {"steps": 40, "batch_size": 200, "progress": False}
    for fit, args in [
        (render.fit_image, [views[0]]),
        (render.fit_orbit, [scene]),
        (render.fit_volume, [views, cameras, 1]),
    ]:
        got, right = (fit(*args, **options, backend=b).losses for b in ("c", "numpy"))
        assert_allclose(got[:5], right[:5], 1e-3)
        assert np.mean(got[-9:]) == pytest.approx(np.mean(right[-9:]), 0.2)
