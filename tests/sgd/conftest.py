import numpy as np
import pytest

import matfac as mf


@pytest.fixture(scope="session")
def planted():
    """Make (train, test) from a matrix of unit variance and known rank, plus noise."""

    def make(shape=(300, 200), rank=4, density=0.3, noise=0.3, observe=lambda scores: scores):
        random = np.random.default_rng(0)
        truth = random.normal(size=(shape[0], rank)) @ random.normal(size=(rank, shape[1]))
        users, items = np.nonzero(random.random(shape) < density)
        scores = truth[users, items] / np.sqrt(rank) + random.normal(0, noise, len(users))
        return mf.split(mf.Interactions.from_arrays(users, items, observe(scores)), test_size=0.1)

    return make
