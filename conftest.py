"""Shared by the unit tests and the doctests."""

import numpy as np
import pytest
from hypothesis import settings

import minigrad as mg

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _same_start(doctest_namespace):
    mg.manual_seed(0)
    doctest_namespace.update(np=np, mg=mg, nn=mg.nn, optim=mg.optim, data=mg.data)
