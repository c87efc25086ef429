import numpy as np
import pytest

import matfac as mf
from tests.reference.rating_models import gradient


class Stars:
    """Ratings from 1 to 5 of rank 2, where users mostly rate what they like."""

    def __init__(self, shape, density):
        random = np.random.default_rng(0)
        self.truth = random.normal(size=(shape[0], 2)) @ random.normal(size=(2, shape[1]))
        stars = 3 + 0.8 * self.truth + random.normal(0, 0.4, (shape[0], 1))
        self.all = (stars + random.normal(0, 0.4, shape)).round().clip(1, 5)
        self.is_rated = random.random(shape) < density * (1 + 0.8 * np.tanh(self.truth))
        self.matrix = np.where(self.is_rated, self.all, np.nan)
        self.events = self.at(self.is_rated)

    def at(self, mask):
        return mf.Interactions.from_arrays(*np.nonzero(mask), self.all[mask])


@pytest.fixture(scope="session")
def tiny():
    return Stars((24, 16), 0.6)


@pytest.fixture(scope="session")
def stars():
    return Stars((400, 150), 0.15)


@pytest.fixture(scope="session")
def unknowns_of():
    """Return a model's biases and factors in the units of training."""

    def read(model):
        scale = model.snapshot.scale
        biases = {"b_user": model.user_biases_, "b_item": model.item_biases_}
        factors = {"p": model.user_factors_, "q": model.item_factors_}
        return {name: array.astype(float) / scale for name, array in biases.items()} | {
            name: array.astype(float) / np.sqrt(scale) for name, array in factors.items()
        }

    return read


@pytest.fixture(scope="session")
def assert_stationary():
    """Each array's gradient must be tiny beside what it is when that array grows by a quarter."""

    def check(objective, unknowns, names=None, share=0.05):
        for name in names or unknowns:
            here = gradient(objective, unknowns, name)
            away = gradient(objective, unknowns | {name: 1.25 * unknowns[name]}, name)
            assert np.linalg.norm(here) < share * np.linalg.norm(away), name

    return check
