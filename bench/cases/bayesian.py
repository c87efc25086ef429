"""BayesianMF beside myFM, and the accuracy that times and features add."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import matfac as mf
from bench.harness import OURS, REFERENCE, THREADS, Result, case, first_to_reach, race
from bench.inputs import cached, movielens, ratings
from bench.peers.ratings import averaged, fit_myfm
from bench.scores import rmse
from tests.reference.gibbs import posterior_mean

TARGET = 0.834
LADDER = [*range(10, 40, 5), *range(40, 131, 10)]
# myFM's rank, and whether it gets the implicit sets of both sides as relation blocks.
MYFM_GRID = [(32, False), (16, True)]


def ours(model: Any, train: pd.DataFrame, test: pd.DataFrame, **features: Any) -> np.ndarray:
    model.set_params(n_threads=THREADS).fit(train, **features)
    return model.predict(test.user, test.item, times=test.get("time"))


def myfm_draws(
    train: pd.DataFrame, test: pd.DataFrame, rank: int, implicit: bool, sweeps: int
) -> np.ndarray:
    shape = [max(train[side].max(), test[side].max()) + 1 for side in ("user", "item")]
    return fit_myfm(train, rank, implicit, sweeps, shape)(test.user, test.item)


def myfm_sweeps(split: movielens.Split, rank: int, implicit: bool) -> int:
    """Return the first count on the ladder that reaches the target, or 0; one run serves all."""

    def search() -> tuple[np.ndarray]:
        draws = myfm_draws(*split, rank, implicit, LADDER[-1] // (1 + implicit))
        sweeps = first_to_reach(
            TARGET, LADDER, lambda n: rmse(averaged(draws[:n]).clip(1, 5), split[1])
        )
        return (np.array(sweeps or 0),)

    return int(cached(f"myfm-sweeps-{rank}-{implicit}", search)[0])


@case("bayesian-to-target")
def time_to_target() -> Iterator[Result]:
    split = movielens.ml_1m()
    score = partial(rmse, test=split[1])

    def run(sweeps: int) -> np.ndarray:
        return ours(mf.BayesianMF(30, max_iter=sweeps), *split)

    sweeps = first_to_reach(TARGET, LADDER, lambda n: score(run(n))) or LADDER[-1]
    peers = {
        f"myFM {setting}, {n} sweeps": lambda s=setting, n=n: averaged(
            myfm_draws(*split, *s, n)
        ).clip(1, 5)
        for setting in MYFM_GRID
        if (n := myfm_sweeps(split, *setting))
    }
    note = f"matfac at rank 30 with {sweeps} sweeps; myFM at (rank, implicit sets)"
    sides = {OURS: partial(run, sweeps), **peers}
    yield race(f"RMSE {TARGET} on ml-1m", sides, "RMSE", score, note=note, patience=5)


@case("bayesian-ml-1m")
def on_ml_1m() -> Iterator[Result]:
    train, test = movielens.ml_1m()
    score = partial(rmse, test=test)
    for model, repeats in [
        (mf.BayesianMF(), 3),
        (mf.BayesianMF(implicit=False), 1),
        (mf.BayesianMF(ordinal=True), 1),
        (mf.BayesianMF(120), 1),
        (mf.RLFM(), 1),
    ]:
        sides = {OURS: partial(ours, model, train, test)}
        yield race(f"{model} on ml-1m", sides, "RMSE", score, repeats)


@case("bayesian-large")
def large() -> Iterator[Result]:
    users, items, values = ratings("ml10m")
    events = pd.DataFrame({"user": users, "item": items, "rating": values})
    train, test = events[1_000_000:], events[:1_000_000]
    score = partial(rmse, test=test)
    for model in [mf.BayesianMF(max_iter=40), mf.KNN()]:
        sides = {OURS: partial(ours, model, train, test)}
        yield race(f"{model} on the ml10m shape", sides, "RMSE", score, repeats=1)


@case("bayesian-ml-100k")
def on_ml_100k() -> Iterator[Result]:
    train, test = movielens.ml_100k()
    score = partial(rmse, test=test)
    real, noise = movielens.features_100k(), movielens.noise_features_100k()
    for model, name, features in [
        (mf.BayesianMF(implicit=False, time_effects=False), "no", {}),
        (mf.BayesianMF(time_effects=False), "no", {}),
        (mf.BayesianMF(), "no", {}),
        (mf.BayesianMF(), "real", real),
        (mf.BayesianMF(ordinal=True), "real", real),
        (mf.BayesianMF(), "noise", noise),
        (mf.RLFM(), "no", {}),
        (mf.RLFM(), "real", real),
        (mf.RLFM(), "noise", noise),
    ]:
        run = partial(ours, model, train, test, **features)
        yield race(f"{model} on ml-100k u1, {name} features", {OURS: run}, "RMSE", score)
    train, test = movielens.cold_items_100k()
    quality = {"Baseline": movielens.cold_baseline_rmse(train, test)}
    for model in [mf.RLFM(), mf.RLFM(time_effects=False), mf.BayesianMF()]:
        name = repr(model)
        quality[name] = rmse(ours(model, train, test, **real), test)
    yield Result("ml-100k with a fifth of the items held out whole", metric="RMSE", quality=quality)


@case("bayesian-small", quick=True)
def small() -> Iterator[Result]:
    train, test = movielens.generated((300, 200, 15_000))
    matrix = np.full((300, 200), np.nan)
    matrix[train.user, train.item] = train.rating
    sides = {
        OURS: partial(ours, mf.BayesianMF(10, implicit=False, max_iter=40), train, test),
        REFERENCE: lambda: posterior_mean(matrix, 10, 40)[test.user, test.item].clip(0.5, 5),
    }
    score = partial(rmse, test=test)
    yield race("40 sweeps at rank 10 over 15,000 generated ratings", sides, "RMSE", score)
