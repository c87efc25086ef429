"""The MovieLens splits and features on which rating models are compared."""

import numpy as np
import pandas as pd

import matfac as mf
from bench.inputs import data_path, workloads
from bench.scores import rmse

Split = tuple[pd.DataFrame, pd.DataFrame]


def ml_1m() -> Split:
    """Return the fixed 90/10 split, with the columns user, item and rating."""
    train, test = (pd.read_csv(data_path(f"ml-1m/{part}.csv.gz")) for part in ("train", "test"))
    return train, test


def ml_100k() -> Split:
    """Return the split u1, with the columns user, item, rating and time."""
    names = ["user", "item", "rating", "time"]
    train, test = (
        pd.read_csv(data_path(f"ml-100k/u1.{part}"), sep="\t", names=names)
        for part in ("base", "test")
    )
    return train, test


def generated(shape: workloads.Shape) -> Split:
    """Return a 90/10 split of generated ratings, in the form of `ml_1m`."""
    events = pd.DataFrame(
        dict(zip(["user", "item", "rating"], workloads.ratings(shape), strict=True))
    )
    return events[len(events) // 10 :], events[: len(events) // 10]


def features_100k() -> dict[str, pd.DataFrame]:
    """Return age, sex, job and postal region, and release date and genres, as `fit` takes them."""
    names = ["age", "sex", "job", "zip"]
    users = pd.read_csv(data_path("ml-100k/u.user"), sep="|", names=names, dtype={"zip": str})
    items = pd.read_csv(
        data_path("ml-100k/u.item"), sep="|", header=None, index_col=0, encoding="latin-1"
    )
    released = pd.to_datetime(items[2], format="%d-%b-%Y")
    return {
        "user_features": users.assign(zip=users.zip.str[0]),
        "item_features": items.loc[:, 5:].assign(released=released),
    }


def noise_features_100k() -> dict[str, pd.DataFrame]:
    """Return 20 random numbers and one of 50 random categories for each user and item."""
    rng = np.random.default_rng(0)
    return {
        name: pd.DataFrame(rng.normal(size=(len(real), 20)), real.index).assign(
            category=rng.integers(50, size=len(real)).astype(str)
        )
        for name, real in features_100k().items()
    }


def cold_items_100k(seed: int = 10) -> Split:
    """Hold out all the ratings of a random fifth of the items."""
    events = pd.concat(ml_100k())
    items = np.random.default_rng(seed).permutation(np.unique(events.item))
    is_cold = events.item.isin(items[: len(items) // 5])
    return events[~is_cold], events[is_cold]


def cold_baseline_rmse(train: pd.DataFrame, test: pd.DataFrame) -> float:
    """Score `Baseline` on unknown items, beside one known pair so that it accepts the batch."""
    pairs = pd.concat([train[:1], test])
    return rmse(mf.Baseline().fit(train).predict(pairs.user, pairs.item)[1:], test)
