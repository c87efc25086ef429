"""KNN beside Surprise's KNNBaseline: fitting, and then predicting the test pairs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import matfac as mf
from bench.harness import OURS, REFERENCE, THREADS, Result, case, race
from bench.inputs import movielens
from bench.peers.ratings import fit_surprise_knn
from bench.scores import rmse
from tests.reference.neighbours import averages


def ours(train: pd.DataFrame, test: pd.DataFrame, by: str = "item") -> np.ndarray:
    return mf.KNN(by=by, n_threads=THREADS).fit(train).predict(test.user, test.item)


def surprise_knn(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    return fit_surprise_knn(train)(test.user, test.item)


def numpy_knn(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    ids = np.arange(max(train.user.max(), train.item.max(), test.user.max(), test.item.max()) + 1)
    users, items = np.meshgrid(ids, ids)
    base = mf.Baseline().fit(train).predict(users.ravel(), items.ravel()).reshape(users.shape)
    ratings = np.full_like(base, np.nan)
    ratings[train.item, train.user] = train.rating
    model = mf.KNN()
    scores = base + averages(ratings - base, model.n_neighbors, model.shrinkage, model.damping)
    return scores[test.item, test.user].clip(train.rating.min(), train.rating.max())


@case("knn-ml-1m")
def on_ml_1m() -> Iterator[Result]:
    split = movielens.ml_1m()
    score = partial(rmse, test=split[1])
    sides = {OURS: partial(ours, *split), "Surprise": partial(surprise_knn, *split)}
    yield race("KNN on ml-1m, fit and predict", sides, "RMSE", score, patience=5)
    yield race('KNN(by="user") on ml-1m', {OURS: partial(ours, *split, "user")}, "RMSE", score)


@case("knn-ml-100k")
def on_ml_100k() -> Iterator[Result]:
    split = movielens.ml_100k()
    sides = {OURS: partial(ours, *split), "Surprise": partial(surprise_knn, *split)}
    score = partial(rmse, test=split[1])
    yield race("KNN on ml-100k, fit and predict", sides, "RMSE", score)


@case("knn-small", quick=True)
def small() -> Iterator[Result]:
    split = movielens.generated((1000, 1000, 100_000))
    sides = {OURS: partial(ours, *split), REFERENCE: partial(numpy_knn, *split)}
    score = partial(rmse, test=split[1])
    yield race("KNN on 100,000 generated ratings, fit and predict", sides, "RMSE", score)
