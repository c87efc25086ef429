"""Fixtures that run a test on every recommender. A new model joins through `RECOMMENDERS`."""

import multiprocessing
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

import matfac as mf
from matfac.recommenders.choice import RECOMMENDERS

VARIANTS = {name: (name, {}) for name in RECOMMENDERS} | {
    "MF-als": ("MF", {"solver": "als"}),
    "MF-gd": ("MF", {"solver": "gd", "max_iter": 60}),
    "MF-kl": ("MF", {"loss": "kl"}),
}


@pytest.fixture(scope="session")
def events():
    """Timed ratings by two camps of users, each of which rates and likes its own items more."""
    random = np.random.default_rng(0)
    is_own = np.arange(120)[:, None] % 2 == np.arange(60) % 2
    users, items = np.nonzero(random.random(is_own.shape) < np.where(is_own, 0.55, 0.12))
    stars = 2.2 + 1.8 * is_own[users, items] + random.normal(0, 0.4, 60)[items]
    frame = pd.DataFrame(
        {
            "user": [f"u{user:03}" for user in users],
            "item": 10 * items + 5,
            "value": (stars + random.normal(0, 0.4, len(users))).round().clip(1, 5),
            "time": 1_600_000_000 + random.integers(10**7, size=len(users)),
        }
    )
    return frame.sample(frac=1, random_state=0, ignore_index=True)


@pytest.fixture(scope="session", params=VARIANTS)
def make(request):
    """Build the model under test, ignoring the settings that it lacks."""
    name, fixed = VARIANTS[request.param]

    def build(**settings):
        model = getattr(mf, name)(**fixed)
        wanted = {"n_components": 4} | settings
        return model.set_params(**{k: v for k, v in wanted.items() if k in model.get_params()})

    build.name = request.param
    return build


@pytest.fixture(scope="session")
def fitted(make, events):
    """Shared between tests, which must leave it as it is."""
    return make().fit(events)


@pytest.fixture(scope="session")
def all_scores(events):
    """Predict every pair of the events' users and items."""
    users, items = np.meshgrid(np.unique(events.user), np.unique(events.item), indexing="ij")
    return lambda model: model.predict(users.ravel(), items.ravel()).reshape(users.shape)


@pytest.fixture
def in_forked_child():
    """Call a function after a fork, and return its result."""
    if sys.platform != "linux":
        pytest.skip("needs fork")

    def run(function):
        receiver, sender = multiprocessing.Pipe(duplex=False)
        context = multiprocessing.get_context("fork")
        with warnings.catch_warnings(action="ignore"), sender:  # Python warns of live threads
            context.Process(target=lambda: sender.send(function()), daemon=True).start()
        assert receiver.poll(120), "the child hangs"
        return receiver.recv()

    return run
