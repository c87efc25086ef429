import numpy as np
import pytest


@pytest.fixture(scope="session")
def counts():
    """Plays by 90 users of 60 items, in three communities that mostly keep to their own items."""
    rng = np.random.default_rng(0)
    is_own = np.arange(90)[:, None] % 3 == np.arange(60) % 3
    return (rng.random(is_own.shape) < np.where(is_own, 0.6, 0.03)) * rng.geometric(0.4, (90, 60))


@pytest.fixture(scope="session")
def ratings():
    """Ratings near 3 of rank 3 with biases, and 0 where there is none."""
    rng = np.random.default_rng(1)
    full = 0.4 * rng.normal(size=(70, 3)) @ rng.normal(size=(3, 50)) + rng.normal(3, 0.2, (70, 50))
    full += rng.normal(0, 0.3, (70, 1)) + rng.normal(0, 0.3, 50)
    return full.clip(0.1) * (rng.random(full.shape) < 0.5)
