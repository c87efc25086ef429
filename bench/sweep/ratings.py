"""Fitting the rating models, with the same rank and passes on every side."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

import matfac as mf
from bench.harness import OURS, REFERENCE, THREADS
from bench.peers import ratings as peers
from bench.peers.ratings import Predictor
from bench.scores import rmse
from bench.sweep import data
from bench.sweep.grid import Contest, Point, sweep
from tests.reference.rating_models import train_svdpp
from tests.reference.sgd import minibatch_sgd

Fit = Callable[[Point, pd.DataFrame], Predictor]


def columns(train: pd.DataFrame) -> peers.Ratings:
    return tuple(train[name].to_numpy() for name in ("user", "item", "rating"))


def libmf(point: Point, train: pd.DataFrame, **options: Any) -> Predictor:
    return peers.fit_libmf(columns(train), point.rank, point.passes, 0.1, **options)


def cmfrec(point: Point, train: pd.DataFrame) -> Predictor:
    matrix = sp.coo_matrix((train.rating, (train.user, train.item)))
    return peers.fit_cmfrec(matrix, point.rank, point.passes, 25, 0).predict


def cmfrec_biases(_: Point, train: pd.DataFrame) -> Predictor:
    from cmfrec import MostPopular

    matrix = sp.coo_matrix((train.rating, (train.user, train.item)))
    return MostPopular(user_bias=True, lambda_=4, use_float=True).fit(matrix).predict


def svdpp(point: Point, train: pd.DataFrame) -> Predictor:
    settings = {"n_factors": point.rank, "n_epochs": point.passes, "cache_ratings": True}
    return peers.fit_surprise(train, "SVDpp", random_state=0, **settings)


def myfm(point: Point, train: pd.DataFrame) -> Predictor:
    draws = peers.fit_myfm(train, point.rank, False, point.passes)
    return lambda users, items: peers.averaged(draws(users, items))


def numpy_sgd(point: Point, train: pd.DataFrame) -> Predictor:
    return minibatch_sgd(*columns(train), point.rank, point.passes, reg=0.1, step=0.02)


def numpy_svdpp(point: Point, train: pd.DataFrame) -> Predictor:
    scores = train_svdpp(*columns(train), point.rank, point.passes)
    return lambda users, items: scores[users, items]


def fitting(kind: Callable[..., Any], others: dict[str, Fit], point: Point) -> Contest:
    train, test = (data.with_ids(point, part) for part in data.ratings(point))
    model = kind(n_threads=THREADS)
    if "n_components" in model.get_params():
        model.set_params(n_components=point.rank, max_iter=point.passes, tol=0)

    def theirs(fit: Fit) -> Predictor:
        if point.ids == "integer":
            return fit(point, train)
        (users, user_ids), (items, item_ids) = map(pd.factorize, (train.user, train.item))
        predict = fit(point, train.assign(user=users, item=items))
        return lambda u, i: predict(user_ids.get_indexer(u), item_ids.get_indexer(i))

    def score(predict: Predictor) -> float:
        return rmse(np.clip(predict(test.user.to_numpy(), test.item.to_numpy()), 0.5, 5), test)

    sides = {name: partial(theirs, fit) for name, fit in others.items()}
    return Contest({OURS: lambda: model.fit(train).predict, **sides}, "RMSE", score)


def add(name: str, kind: Any, others: dict[str, Fit], *line: str, **centre: Any) -> None:
    sweep(name, partial(fitting, kind, others), *line, **centre)


EVERY_AXIS = "rank shape ids passes"
add("mf", mf.MF, {"LIBMF": libmf, REFERENCE: numpy_sgd}, EVERY_AXIS)
add("mf-als", partial(mf.MF, solver="als"), {"cmfrec": cmfrec}, EVERY_AXIS)
add("mf-sgd", partial(mf.MF, solver="sgd"), {"LIBMF": libmf}, "rank shape")
add("mf-gd", partial(mf.MF, solver="gd"), {}, "rank shape")
add(
    "mf-nonnegative",
    partial(mf.MF, nonnegative=True),
    {"LIBMF": partial(libmf, do_nmf=True)},
    "rank shape",
)
add("mf-absolute", partial(mf.MF, loss="absolute"), {"LIBMF": partial(libmf, fun=1)}, "rank shape")
add("pmf", mf.PMF, {"LIBMF": libmf}, "rank shape")
add("mmmf", mf.MMMF, {}, "rank shape")
add(
    "svdpp", mf.SVDpp, {"Surprise": svdpp, REFERENCE: numpy_svdpp}, "rank shape", "1m", cells=10_000
)
add(
    "bayesian",
    partial(mf.BayesianMF, implicit=False),
    {"myFM": myfm},
    "rank shape",
    "1m",
    cells=10_000,
)
add("rlfm", mf.RLFM, {"myFM": myfm}, "rank shape", "1m", cells=10_000)
add(
    "knn",
    mf.KNN,
    {"Surprise": lambda _, train: peers.fit_surprise_knn(train)},
    "shape",
    "1m",
    cells=10_000,
)
add("baseline", mf.Baseline, {"cmfrec": cmfrec_biases}, "shape ids")
