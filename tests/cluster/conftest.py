import numpy as np
import pandas as pd
import pytest

import matfac as mf

pytest.importorskip("distributed")


@pytest.fixture(scope="package")
def client():
    """Three workers, so that shards outnumber them."""
    with mf.cluster.connect(workers=3, n_threads=2) as client:
        yield client


@pytest.fixture(scope="package")
def events():
    """Half-star ratings of rank 3, with text item ids, repeated pairs and tied times."""
    rng = np.random.default_rng(5)
    size, tastes, traits = 30_000, rng.normal(size=(900, 3)), rng.normal(size=(300, 3))
    users, items = (rng.choice(n, size, p=rng.dirichlet(np.ones(n))) for n in (900, 300))
    scores = 3 + 0.5 * (tastes[users] * traits[items]).sum(1) + rng.normal(0, 0.3, size)
    return pd.DataFrame(
        {
            "user": 7 * users - 100,
            "item": [f"i{item}" for item in items],
            "rating": np.clip(np.round(2 * scores) / 2, 0.5, 5),
            "time": 1_600_000_000 + 86_400 * rng.integers(40, size=size),
        }
    )


@pytest.fixture(scope="package")
def parts(events, tmp_path_factory):
    """The events as Parquet parts, of which one is empty."""
    folder = tmp_path_factory.mktemp("parts")
    for number, (start, end) in enumerate([(0, 9000), (9000, 9000), (9000, 30_000)]):
        events[start:end].to_parquet(folder / f"part-{number}.parquet", index=False)
    return folder


@pytest.fixture(scope="package")
def assert_same():
    def check(model, expected):
        for name in ("ids", "factors", "biases"):
            for side in ("user", "item"):
                attribute = f"{side}_{name}_"
                np.testing.assert_array_equal(
                    getattr(model, attribute), getattr(expected, attribute)
                )
        assert (model.offset_, model.reg_) == (expected.offset_, expected.reg_)
        for measure in set(expected.history_.dtype.names) - {"seconds"}:
            np.testing.assert_array_equal(model.history_[measure], expected.history_[measure])

    return check
