"""C writes over memory that it has handed out, and must never be seen to."""

import threading
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minigrad as mg
from minigrad import nn, optim
from minigrad.compiler.native import runner, to_c
from minigrad.nn import functional as F


def trainer(backend):
    mg.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1, False))
    optimizer = optim.Adam([{"params": [p]} for p in model.parameters()], 0.1)
    x = np.random.default_rng(0).random((5, 3), "f4")

    def step(x):
        optimizer.zero_grad()
        F.mse_loss(model(x), x[:, :1]).backward()
        optimizer.step()
        return model[0].weight.grad

    run = mg.jit(step, backend) if backend else step
    return model[0].weight, optimizer, lambda: run(x)


WAYS_TO_KEEP = {
    "data": lambda p, optimizer, result: p.data,
    "a slice": lambda p, optimizer, result: p.data[1:].T,
    "a buffer": lambda p, optimizer, result: memoryview(p.data),
    "detached": lambda p, optimizer, result: p.detach(),
    "grad": lambda p, optimizer, result: p.grad,
    "its data": lambda p, optimizer, result: p.grad.data,
    "a view of it": lambda p, optimizer, result: p.grad.reshape(-1),
    "memory": lambda p, optimizer, result: optimizer.state[p]["exp_avg"],
    "part of it": lambda p, optimizer, result: optimizer.state[p]["exp_avg"][0],
    "the result": lambda p, optimizer, result: result,
}


@pytest.mark.parametrize("way", WAYS_TO_KEEP)
@pytest.mark.parametrize("every", [1, 3])
def test_what_is_kept_from_a_step_keeps_its_values(way, every):
    def kept(backend):
        p, optimizer, step = trainer(backend)
        return [
            WAYS_TO_KEEP[way](p, optimizer, [step() for _ in range(every)][-1])
            for _ in range(5)
        ]

    for got, right in zip(kept("c"), kept(None), strict=True):
        got, right = (x.data if isinstance(x, mg.Tensor) else x for x in (got, right))
        assert_allclose(got, right, 1e-3, 1e-6)


def test_two_shelves_serve_while_nothing_is_kept(monkeypatch):
    _, _, step = trainer("c")
    step(), step(), step()  # one to trace, and one to make each shelf
    monkeypatch.setattr(runner, "Shelf", None)
    gradients = [step().data for _ in range(6)]
    assert len({x.tobytes() for x in gradients}) == 6


@pytest.mark.parametrize(("name", "value"), [("data", [0.0]), ("requires_grad", True)])
def test_a_gradient_that_was_changed_does_not_come_back(name, value):
    (p, _, step), (right, _, eager) = trainer("c"), trainer(None)
    for _ in range(5):
        step(), eager()
        assert not p.grad.requires_grad
        assert_allclose(p.grad.data, right.grad.data, 1e-3, 1e-6)
        setattr(p.grad, name, value)


@pytest.mark.parametrize("size", [6, 60_000])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[:2], lambda x: x.T[::-1]])
def test_an_argument_is_left_writable_and_no_result_is_a_view_of_it(size, view):
    w = mg.Tensor(view(np.zeros(size)))

    def f(x):
        w.data = view(x)
        return view(x)

    run, x = mg.jit(f, "c"), np.zeros(size)
    for value in range(1, 4):
        x[:] = value
        result = run(x)
        x[:] = -1
        assert (result.data == value).all()
        assert (w.data == value).all()


@pytest.mark.parametrize("size", [6, 60_000])
def test_an_argument_in_the_other_byte_order(size):
    run, x = mg.jit(lambda x: x + 1, "c"), np.arange(size, dtype=">f4")
    for _ in range(2):
        assert_array_equal(run(x).data, np.arange(size) + 1)


@pytest.mark.parametrize("shape", [(64, 64), (67, 93), (8, 515), (3, 41, 50)])
@pytest.mark.parametrize("step", [1, -1])
def test_a_transposing_copy(shape, step):
    def f(x):
        return x[..., ::step, :].mT.reshape(-1)

    run, x = mg.jit(f, "c"), np.random.default_rng(0).random(shape, "f4")
    assert "transpose(" in run.source(x)
    assert_array_equal(run(x).data, f(x))


def test_several_threads_lead_teams_at_once(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    x = np.random.default_rng(0).random((1024, 1024), "f4")
    runs = [mg.jit(lambda x, k=k: (mg.sin(x) * k).sum(1), "c") for k in range(1, 4)]
    first, later = [run(x).data for run in runs], [[], [], []]

    def repeat(k):
        later[k] += [runs[k](x).data for _ in range(30)]

    threads = [threading.Thread(target=repeat, args=[k]) for k in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for k in range(3):
        assert_allclose(first[k], np.sin(x).sum(1) * (k + 1), 1e-5)
        assert_array_equal(later[k], [first[k]] * 30)


@pytest.fixture
def held():
    """The megabytes that have been taken since the test began, and not freed."""
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[0] / 2**20
    tracemalloc.stop()


def needing(megabytes):
    """A compiled function and its argument. The running sums are worked out in C."""
    x = np.ones(megabytes * 2**17)
    return mg.jit(lambda x: mg.cumsum(x, 0).sum(), "c"), x


@pytest.mark.parametrize("megabytes", [4, 20])
def test_a_program_gives_up_its_memory_for_a_trace_and_then_runs_on(megabytes, held):
    run, x = needing(megabytes)
    before, seen, total = held(), [], len(x) * (len(x) + 1) / 2
    assert run(x).item() == total
    assert held() - before > megabytes
    mg.jit(lambda: seen.append(held()))()
    assert seen[0] - before < 2
    assert run(x).item() == total


@pytest.mark.parametrize("megabytes", [4, 20])
def test_a_program_takes_its_memory_with_it(megabytes, held):
    run, x = needing(megabytes)
    before = held()
    run(x)
    assert held() - before > megabytes
    del run
    assert held() - before < 2


def test_large_programs_take_turns_with_one_block(held):
    pairs = [needing(20), needing(24), needing(22)]
    before = held()
    for run, x in pairs * 2:
        assert run(x).item() == len(x) * (len(x) + 1) / 2
    assert 24 < held() - before < 26


def test_planning_takes_no_room_for_the_values(held):
    x = np.ones(2**20)
    program = mg.jit(lambda x: mg.cumsum(mg.cumsum(x, 0), 0)).trace(x)
    before = held()
    plan = to_c.lower(program, calls_out=True)
    assert sum(value.nbytes for value in plan.values.values()) >= 3 * x.nbytes
    assert held() - before < 1


def test_no_spare_copy_of_a_large_update_is_kept(held):
    w, before = mg.Tensor(np.zeros(2**18)), held()  # two megabytes

    def step():
        w.data = w + 1

    run = mg.jit(step, "c")
    for _ in range(5):
        run()
    assert (w.data == 5).all()
    assert held() - before < 1
