"""Whole training steps, compiled, against the same steps run as they are."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import minigrad as mg
from minigrad import nn, optim
from minigrad.nn import functional as F
from minigrad.optim.lr_scheduler import CosineAnnealingLR

OPTIMIZERS = [
    (optim.SGD, {}),
    (optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    (optim.RMSprop, {"momentum": 0.5, "weight_decay": 0.1}),
    (optim.Adam, {"weight_decay": 0.1}),
    (optim.AdamW, {}),
]


class Run:
    def __init__(self, wrap, kind=optim.Adam, settings=None, inside=False, dtype="f"):
        mg.manual_seed(0)
        self.model = model = nn.Sequential(
            nn.Linear(3, 70), nn.SiLU(), nn.Dropout(0.2), nn.Linear(70, 70)
        ).to(dtype)
        first, last = ([*model[k].parameters()] for k in (0, 3))
        groups = [{"params": first}, {"params": last, "lr": 0.02}]
        self.optimizer = optimizer = kind(groups, lr=0.01, **settings or {})
        self.schedule = schedule = CosineAnnealingLR(optimizer, 4)  # it passes 0
        self.inside, self.traces = inside, []
        traces = self.traces

        def step(x, labels):
            traces.append(1)
            optimizer.zero_grad()
            loss = F.cross_entropy(model(x / 255), labels)
            loss.backward()
            optimizer.step()
            if inside:
                schedule.step()
            return loss

        self.step = wrap(step)

    def go(self, steps):
        rng = np.random.default_rng(0)
        for _ in range(steps):
            loss = self.step(rng.integers(0, 255, (5, 3), "u1"), rng.integers(0, 9, 5))
            if not self.inside:
                self.schedule.step()
        grads = [p.grad.data for p in self.model.parameters() if p.grad is not None]
        return [loss.data, grads, *self.state()]

    def state(self):
        parts = self.model, self.optimizer, self.schedule
        return [*(part.state_dict() for part in parts), mg.get_rng_state()]


def eagerly(f):
    return f


@pytest.mark.parametrize("inside", [False, True], ids=["outside", "inside"])
@pytest.mark.parametrize(("kind", "settings"), OPTIMIZERS)
def test_one_trace_gives_the_same_bits_as_eager(kind, settings, inside):
    right = Run(eagerly, kind, settings, inside).go(7)
    run = Run(mg.jit, kind, settings, inside)
    got = run.go(7)
    assert_equal(got, right)
    assert got[0].dtype == np.float32
    assert len(run.traces) == 1


@pytest.mark.parametrize("dtype", ["e", "d"])
def test_other_float_types(dtype):
    got, right = (Run(wrap, dtype=dtype).go(4)[2] for wrap in (mg.jit, eagerly))
    for name in right:
        assert np.isfinite(right[name]).all()
        assert_allclose(got[name], right[name], 1e-13, strict=True)


def test_it_follows_what_happens_to_an_optimizer():
    def story(wrap):
        run = Run(wrap, optim.AdamW)
        run.go(2)
        saved = run.optimizer.state_dict()
        for change in [
            lambda: run.optimizer.state.clear(),
            lambda: run.optimizer.load_state_dict(saved),
            lambda: run.optimizer.param_groups[0].update(betas=(0.5, 0.6), eps=0.1),
            lambda: run.model[0].bias.__setattr__("requires_grad", False),
            lambda: run.model.requires_grad_(),  # that bias is now some steps behind
            lambda: run.optimizer.state.pop(run.model[0].weight),
            lambda: run.optimizer.step(),
        ]:
            change()
            yield run.go(2)

    assert_equal(list(story(mg.jit)), list(story(eagerly)))


def test_a_setting_that_switches_a_term_on():
    def weights(wrap):
        run = Run(wrap, optim.SGD)
        run.go(2)
        run.optimizer.param_groups[0].update(momentum=0.9, weight_decay=0.5)
        return run.go(3)

    assert_equal(weights(mg.jit), weights(eagerly))


def test_looking_at_the_source_changes_nothing():
    run = Run(mg.jit, inside=True)
    run.go(2)
    before = run.state()
    assert "m0" in run.step.source(np.ones((2, 3)), np.arange(2))
    assert_equal(run.state(), before)


def test_descent_by_hand_and_clipped_gradients():
    def final(wrap):
        w = mg.Tensor([1.0, 2.0], requires_grad=True)

        @wrap
        def step(x):
            (w * w * x).sum().backward()
            w.grad = w.grad.clip(-3, 3)
            with mg.no_grad():
                w.__isub__(0.1 * w.grad)

        for k in range(4):
            step(np.array([1.0, k]))
        return w.tolist(), w.grad.tolist()

    assert final(mg.jit) == final(eagerly)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda x: x / 255,
        lambda x: (x - x.mean()) / 2,
        lambda x: 1 - x.T.reshape(3, -1).T[::-1] * np.ones(3),
        lambda x: np.float64(2) * x.astype("f"),
        lambda x: mg.Tensor(np.ones(3, "f")) * x.max(),
        lambda x: mg.sin(x),
    ],
)
@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_an_array_stays_a_plain_array_for_as_long_as_it_would(prepare, dtype):
    model, x = nn.Linear(3, 1), np.arange(6, dtype=dtype).reshape(2, 3)
    compiled = mg.jit(lambda x: model(prepare(x)))
    for _ in range(2):
        assert_allclose(compiled(x).data, model(prepare(x)).data, 1e-6, strict=True)


def test_the_values_of_the_first_run_are_not_kept():
    w = mg.Tensor([1.0], requires_grad=True)
    optimizer = optim.Adam([w])

    @mg.jit
    def step(x):
        optimizer.zero_grad()
        mg.sin(w * x).sum().backward()
        optimizer.step()

    step(np.ones(1234))
    gc.collect()
    tensors = [x for x in gc.get_objects() if type(x) is mg.Tensor]
    assert not [x for x in tensors if x.shape == (1234,) and x.op]


def test_a_compiled_step_and_its_model_are_freed_with_the_collector_off():
    run = Run(mg.jit)
    run.go(2)
    weight = weakref.ref(run.model[0].weight)
    gc.disable()
    try:
        del run
        assert weight() is None
    finally:
        gc.enable()
