import numpy as np
import pytest


@pytest.fixture
def planted():
    """Make Poisson counts around a non-negative matrix of low rank, and that matrix."""

    def make(rows=70, columns=150, rank=4, level=1.0, seed=0):
        rng = np.random.default_rng(seed)
        means = level * rng.gamma(0.5, size=(rows, rank)) @ rng.gamma(0.5, size=(rank, columns))
        return rng.poisson(means).astype(float), means

    return make
