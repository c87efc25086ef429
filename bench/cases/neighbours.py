"""KNN beside Surprise's KNNBaseline: fitting, and then predicting the test pairs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import matfac as mf
from bench import movielens
from bench.harness import OURS, REFERENCE, THREADS, Result, case, race
from tests.reference.neighbours import averages


def ours(train: pd.DataFrame, test: pd.DataFrame, by: str = "item") -> np.ndarray:
    return mf.KNN(by=by, n_threads=THREADS).fit(train).predict(test.user, test.item)


def surprise_knn(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    import surprise

    reader = surprise.Reader(rating_scale=(train.rating.min(), train.rating.max()))
    events = surprise.Dataset.load_from_df(train[["user", "item", "rating"]], reader)
    options = {"name": "pearson_baseline", "user_based": False}
    model = surprise.KNNBaseline(sim_options=options, verbose=False)
    model.fit(events.build_full_trainset())
    return np.array([model.predict(*pair).est for pair in zip(test.user, test.item, strict=True)])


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
    score = partial(movielens.rmse, test=split[1])
    result = race("KNN on ml-1m, fit and predict", {OURS: partial(ours, *split)}, "RMSE", score)
    peer = race("", {"Surprise": partial(surprise_knn, *split)}, "RMSE", score, repeats=1)
    result.seconds |= peer.seconds
    result.quality |= peer.quality
    result.note = "Surprise ran once"
    yield result
    yield race('KNN(by="user") on ml-1m', {OURS: partial(ours, *split, "user")}, "RMSE", score)


@case("knn-ml-100k")
def on_ml_100k() -> Iterator[Result]:
    split = movielens.ml_100k()
    sides = {OURS: partial(ours, *split), "Surprise": partial(surprise_knn, *split)}
    score = partial(movielens.rmse, test=split[1])
    yield race("KNN on ml-100k, fit and predict", sides, "RMSE", score)


@case("knn-small", quick=True)
def small() -> Iterator[Result]:
    split = movielens.generated((1000, 1000, 100_000))
    sides = {OURS: partial(ours, *split), REFERENCE: partial(numpy_knn, *split)}
    score = partial(movielens.rmse, test=split[1])
    yield race("KNN on 100,000 generated ratings, fit and predict", sides, "RMSE", score)
