import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

import minigrad as mg
from minigrad import data, nn, optim

GRID = np.arange(24.0).reshape(2, 3, 4)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "état.safetensors"


@pytest.mark.parametrize(
    "array",
    [
        GRID.T,
        GRID[:, ::-2, 1:],
        np.broadcast_to(GRID[0, 0], (2, 4)),
        GRID[:0],
        np.array(3.0),
        GRID > 5,
        GRID.astype(np.float16),
        GRID.astype(np.uint8),
        GRID.astype(">f4"),
        mg.Tensor(GRID, True).mT,
    ],
    ids=range(10),
)
def test_the_same_values_come_back(path, array):
    mg.save(array, path)
    assert_array_equal(mg.load(path), mg.ops.detach(array).data, strict=True)


NESTED = {
    "a": {"b": GRID, 0: [None, "é\n", (True, 2**100, 0.1, float("inf"))]},
    "a.b": -GRID,
    "__metadata__": GRID[0],
    "dict": {"array": "not one", (1, 2): {}},
}


def test_nesting_and_plain_values(path):
    mg.save(NESTED, path)
    assert repr(mg.load(path)) == repr(NESTED)


def test_a_file_of_format_version_1_opens():
    stored = mg.load(Path(__file__).with_name("version-1.safetensors"))
    assert repr(stored["nested"]) == repr(NESTED)
    run = Training(optim.AdamW)
    run.restore(stored["training"])
    assert_equal(run.state(), stored["training"])
    run.epochs(1)


class Training:
    def __init__(self, kind, **settings):
        self.model = nn.Sequential(
            nn.Linear(4, 8), nn.ReLU(), nn.Dropout(0.3), nn.Linear(8, 2)
        )
        self.model.scale = nn.Parameter(1.0)
        self.optimizer = kind(self.model.parameters(), lr=0.01, **settings)
        self.schedule = optim.lr_scheduler.CosineAnnealingLR(self.optimizer, 20)

    def epochs(self, count):
        for _ in range(count):
            for x, y in data.batches(np.sin(GRID).reshape(6, 4), np.arange(6) % 2, 2):
                self.optimizer.zero_grad()
                loss = nn.functional.cross_entropy(self.model(x), y)
                (loss * self.model.scale).backward()
                self.optimizer.step()
                self.schedule.step()

    def state(self):
        parts = {name: part.state_dict() for name, part in vars(self).items()}
        return parts | {"rng": mg.get_rng_state()}

    def restore(self, state):
        for name, part in vars(self).items():
            part.load_state_dict(state[name])
        mg.set_rng_state(state["rng"])


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (optim.SGD, {"momentum": 0.9}),
        (optim.RMSprop, {"momentum": 0.5}),
        (optim.Adam, {}),
        (optim.AdamW, {}),
    ],
)
def test_training_resumes_bit_for_bit(path, kind, settings):
    straight = Training(kind, **settings)
    straight.epochs(2)
    mg.save(straight.state(), path)
    straight.epochs(3)
    expected = straight.state()

    resumed = Training(kind, **settings)
    resumed.restore(mg.load(path))
    resumed.epochs(3)
    assert_equal(resumed.state(), expected)


def test_every_truncation_is_refused(path):
    mg.save({"w": GRID[0, 0]}, path)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated"):
            mg.load(path)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"minigrad.version": "2"}, "version 2.*Upgrade"),
        ({"minigrad.outline": "{"}, "damaged"),
        ({"minigrad.outline": '{"array": "gone"}'}, "damaged"),
    ],
)
def test_bad_metadata(path, metadata, message):
    import safetensors.numpy

    safetensors.numpy.save_file({"w": GRID}, path, metadata)
    with pytest.raises(ValueError, match=message):
        mg.load(path)


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def disk_full(_):
        raise OSError("No space left on device")

    mg.save({"w": 1}, path)
    with pytest.raises(TypeError, match=r"'model'.*state_dict"):
        mg.save({"model": nn.Linear(1, 1)}, path)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        mg.save({"w": 2}, path)
    assert (mg.load(path), list(path.parent.iterdir())) == ({"w": 1}, [path])


def test_missing_places(path):
    with pytest.raises(FileNotFoundError, match="no such file"):
        mg.load(path)
    with pytest.raises(FileNotFoundError, match="create"):
        mg.save({}, path / "inside")


def test_a_bad_random_state_changes_nothing():
    before = mg.get_rng_state()
    with pytest.raises(ValueError, match="get_rng_state"):
        mg.set_rng_state({"state": 1})
    assert mg.get_rng_state() == before
