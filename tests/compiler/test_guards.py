"""A compiled call gives what the eager call would, however it reaches its model."""

import collections
import copy
import functools
import inspect
import random
import types
import warnings
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minigrad as mg
from minigrad import nn, optim
from minigrad.nn import functional as F

X = np.random.default_rng(0).normal(size=(4, 3))


def new_class():
    class Net(nn.Module):
        scale = 2

        def __init__(self):
            self.layers = [nn.Linear(3, 3), nn.Tanh(), nn.Dropout(0.25)]
            self.head = nn.Linear(3, 1)
            self.extra = {"gain": mg.Tensor(1.0, dtype="f"), "powers": [1]}
            self.options = types.SimpleNamespace(shift=0.0)
            self.squash = F.sigmoid

        def forward(self, x):
            for layer in self.layers:
                x = layer(x)
            y = self.squash(self.head(x) + self.options.shift) * self.extra["gain"]
            return self.scale * y ** self.extra["powers"][0]

        def loss(self, x):
            return self(x).sum()

    return Net


class Slotted:
    __slots__ = ("net",)

    @property
    def model(self):
        return self.net


def in_globals(text):
    def route(model):
        scope = {"model": model}
        return eval(text, scope), functools.partial(scope.__setitem__, "model")

    return route


def in_a_closure(model):
    def replace(new):
        nonlocal model
        model = new

    return lambda x: model.loss(x), replace


def in_a_container(make, key):
    def route(model):
        box = make(model)
        return lambda x: box[key].loss(x), functools.partial(box.__setitem__, key)

    return route


def on_an_object(make, wrap=lambda f, box: f):
    def route(model):
        box = make()
        box.net = model
        name = "model" if isinstance(box, Slotted) else "net"

        def f(x, box=box):
            return getattr(box, name).loss(x) if name == "model" else box.net.loss(x)

        return wrap(f, box), functools.partial(setattr, box, "net")

    return route


def by_weak_reference(model):
    box = [model, weakref.ref(model)]

    def replace(new):
        box[:] = new, weakref.ref(new)

    return lambda x: box[1]().loss(x), replace


ROUTES = {
    "closure": in_a_closure,
    "global": in_globals("lambda x: model.loss(x)"),
    "comprehension": in_globals("lambda x: sum(model.loss(x) for _ in range(2))"),
    "globals()": in_globals("lambda x: globals()['model'].loss(x)"),
    "dict": in_a_container(lambda model: {"m": model}, "m"),
    "list": in_a_container(lambda model: [0.5, model], 1),
    "deque": in_a_container(lambda model: collections.deque([model]), 0),
    "namespace": on_an_object(types.SimpleNamespace),
    "python module": on_an_object(lambda: types.ModuleType("config")),
    "class": on_an_object(lambda: type("Config", (), {})),
    "slots and a property": on_an_object(Slotted),
    "partial": on_an_object(Slotted, lambda f, box: functools.partial(f, box=box)),
    "nested jit": on_an_object(Slotted, lambda f, box: mg.jit(f)),
    "bound method": lambda model: (model.loss, lambda new: None),
    "weak reference": by_weak_reference,
}


def changes(model, replace, rng):
    number = rng.choice([0.5, 2.0, 3.0])
    state = {name: 0.9 * w for name, w in model.state_dict().items()}
    return [
        lambda: replace(new := type(model)()) or new,
        lambda: replace(new := copy.deepcopy(model)) or new,
        lambda: model.layers.__setitem__(1, rng.choice([nn.Sigmoid, nn.SiLU])()),
        lambda: model.layers.append(nn.ReLU()),
        lambda: model.layers.__delitem__(slice(3, None)),
        lambda: setattr(model, "head", nn.Linear(3, 1, bias=number > 1)),
        lambda: setattr(type(model), "scale", number),
        lambda: setattr(model, "scale", number),
        lambda: setattr(type(model), "loss", lambda self, x: self(x).mean() * number),
        lambda: setattr(model, "squash", rng.choice([F.sigmoid, mg.exp])),
        lambda: setattr(model.options, "shift", number),
        lambda: setattr(model.layers[2], "p", number / 4),
        lambda: setattr(model.head, "weight", nn.Parameter([[number, 1, 2]])),
        lambda: setattr(model.extra["gain"], "data", np.float32(number)),
        lambda: model.extra.update(gain=mg.Tensor(number, dtype="f")),
        lambda: model.extra["powers"].__setitem__(0, int(number) + 1),
        lambda: model.head.requires_grad_(number > 1) and None,
        lambda: model.train(number > 1) and None,
        lambda: model.to(rng.choice("fd")) and None,
        lambda: model.load_state_dict(state),
        lambda: None,
    ]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("route", ROUTES)
def test_a_model_changed_at_random_between_calls(route, seed):
    rng, model = random.Random(f"{route}{seed}"), new_class()()
    loss_of, replace = ROUTES[route](model)

    def step(x, loss_of=loss_of):
        loss = loss_of(x)
        loss.backward()
        return loss

    def outcome(f):
        mg.manual_seed(1)
        model.zero_grad()
        return [f(X), *(p.grad for p in model.parameters()), mg.get_rng_state()]

    compiled = mg.jit(step)
    eager = functools.partial(step, loss_of=inspect.unwrap(loss_of))
    for _ in range(25):
        with warnings.catch_warnings(action="error"):  # it does compile
            results = [outcome(compiled), outcome(compiled)]
        for got in results:
            for a, b in zip(got, outcome(eager), strict=True):
                assert_array_equal(
                    *(getattr(x, "data", x) for x in (a, b)), strict=True
                )
        new = rng.choice(changes(model, replace, rng))()
        model = model if new is None or route == "bound method" else new


def test_a_tensor_in_a_dict_and_numbers_that_stay_frozen():
    params, rate, table = {"w": mg.Tensor(2.0), "n": 1}, 1.0, np.ones(1)
    f = mg.jit(lambda x: x * params["w"] * params["n"] * rate * table)
    assert f(np.ones(1)).item() == 2
    params["n"], rate, table = 7, 7.0, 7 * table
    assert f(np.ones(1)).item() == 2
    params["w"] = mg.Tensor(5.0)
    assert f(np.ones(1)).item() == 5 * 7**3


class Counting(nn.Module):
    def __init__(self):
        self.seen, self.calls = mg.Tensor(0.0), 0

    def total(self, x):
        self.seen = self.seen + x
        return self.seen

    def count(self, x):
        self.calls += 1
        return x * mg.Tensor(1.0) * self.calls


def unrepeatable():
    """Functions that do more than ops, with what each is reported for."""
    model, kept, rng = Counting(), [], np.random.default_rng(0)
    numbers, w = iter(range(9)), mg.Tensor(1.0, requires_grad=True)
    hidden = functools.cache(lambda: mg.Tensor(3.0))
    table = mg.render.TableSampler([1.0, 2.0, 3.0], [0, 0, 0], "sequence")

    class Own(optim.Optimizer):
        def update(self, value, grad, state):
            return value - np.sign(grad)

    own, adam = Own([w]), optim.Adam([w], 0.1)
    hidden()

    def descend(x, optimizer, times):
        for _ in range(times):
            (w * x).backward()
            optimizer.step()
        return w * 1

    return {
        "changes Counting.seen": model.total,
        "changes Counting.calls": model.count,
        "changes kept": lambda x: kept.append(mg.sin(x)) or sum(kept),
        "from NumPy": lambda x: mg.add(x, rng.random()),
        "random stream": lambda x: mg.manual_seed(1) or F.dropout(x * np.ones(9)).sum(),
        "range_iterator": lambda x: mg.add(x, next(numbers)),
        "unseen route": lambda x: hidden() * x,
        "sampler": lambda x: mg.add(x, table.sample(1)[0][0]),
        "not built in": lambda x: descend(x, own, 1),
        "twice": lambda x: descend(x, adam, 2),
    }


@pytest.mark.parametrize("reason", unrepeatable())
def test_what_a_program_cannot_repeat_is_run_as_it_is_with_a_warning(reason):
    xs = [np.array(x) for x in (1.0, 2.0, 4.0)]
    eager, compiled = unrepeatable()[reason], mg.jit(unrepeatable()[reason])
    with pytest.warns(UserWarning, match=reason):
        got = [compiled(x).item() for x in xs]
    assert got == [eager(x).item() for x in xs]
    with pytest.raises(RuntimeError, match=reason):
        compiled.source(xs[0])


def test_notes_and_unrelated_changes_cause_no_new_trace():
    calls, count = [], 0

    class Trainer:
        def __init__(self):
            self.model, self.history, self.epoch = new_class()(), [], 0

        @mg.jit
        def step(self, x):
            nonlocal count
            count += 1
            calls.append(x.shape)
            return self.model.loss(x)

    trainer = Trainer()
    trainer.model.record = []
    trainer.loss = trainer.model.loss(X)
    for k in range(6):
        trainer.loss = trainer.model.loss(X)
        trainer.history.append(trainer.step(X[: 2 + k % 2]))
        trainer.model.record.append(k)
        trainer.epoch += 1
    assert (len(calls), count) == (2, 2)


def test_something_that_changes_at_every_call_is_named():
    options = types.SimpleNamespace(rate=0)
    f = mg.jit(lambda x: x * options.rate)

    def run():
        for options.rate in range(40):
            assert f(np.ones(1)).item() == options.rate

    with pytest.warns(UserWarning, match="SimpleNamespace.rate keeps changing"):
        run()


def test_one_tensor_by_two_names():
    w, other = mg.Tensor(2.0, requires_grad=True), mg.Tensor(5.0, requires_grad=True)

    @mg.jit
    def f(a, b):
        w.data = w + 1
        return a * 100 + b

    got = [f(*pair).item() for pair in [(other, other), (w, other), (other, w)] * 2]
    assert got == [505, 405, 505, 505, 705, 508]


def test_a_weight_that_is_frozen_and_released_inside():
    w = mg.Tensor(2.0, requires_grad=True)

    @mg.jit
    def f(x):
        w.requires_grad = False
        w.requires_grad = True
        return w * x

    f(np.array(1.0))
    w.data = 3.0
    assert f(np.array(1.0)).item() == 3


def test_a_number_computed_from_an_argument_is_no_mere_note():
    means = []
    f = mg.jit(lambda x: means.append(x.mean()))
    f(np.ones(2))
    with pytest.warns(UserWarning, match="changes means"):
        f(np.zeros(2))
    assert [float(x) for x in means] == [1, 0]
