"""SVD++ beside Surprise's, and PMF and MMMF beside `MF`."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import matfac as mf
from bench.harness import OURS, REFERENCE, THREADS, Result, case, race
from bench.inputs import cached, movielens, ratings
from bench.scores import rmse
from tests.reference.rating_models import train_svdpp


def fit(model: Any, train: pd.DataFrame) -> Any:
    return model.set_params(n_threads=THREADS).fit(train)


def errors(test: pd.DataFrame, metric: str, model: Any) -> float:
    return mf.evaluate(model, test, [metric.lower()])[metric.lower()]


def surprise_svdpp(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the CPU seconds of the fit, which has one thread, and the test predictions."""
    import surprise

    start = time.process_time()
    events = surprise.Dataset.load_from_df(train, surprise.Reader()).build_full_trainset()
    model = surprise.SVDpp(cache_ratings=True, random_state=0).fit(events)
    seconds = time.process_time() - start
    pairs = zip(test["user"], test["item"], strict=True)
    return np.array(seconds), np.array([model.predict(*pair).est for pair in pairs])


@case("svdpp-ml-1m")
def beside_surprise() -> Iterator[Result]:
    train, test = movielens.ml_1m()
    seconds, predictions = cached("surprise-svdpp-ml-1m", partial(surprise_svdpp, train, test))
    for model in [mf.SVDpp(), mf.SVDpp(20, max_iter=4)]:
        sides = {OURS: partial(fit, model, train)}
        result = race(f"{model} on ml-1m", sides, "RMSE", partial(errors, test, "RMSE"))
        result.seconds["Surprise"] = float(seconds)
        result.quality["Surprise"] = rmse(predictions, test)
        result.note = "Surprise ran once, and its figure is CPU time on its single thread"
        yield result


def side_by_side(name: str, train: pd.DataFrame, test: pd.DataFrame) -> Iterator[Result]:
    models = [mf.MF(), mf.SVDpp(), mf.SVDpp(n_neighbors=40), mf.PMF(), mf.PMF(link="identity")]
    for model, metric in [*((m, "RMSE") for m in models), (mf.MF(), "MAE"), (mf.MMMF(), "MAE")]:
        sides, repeats = {OURS: partial(fit, model, train)}, 3 if len(train) < 2e6 else 1
        job = f"{model} on {name}"
        yield race(job, sides, metric, partial(errors, test, metric), repeats)


@case("rating-models-movielens")
def on_movielens() -> Iterator[Result]:
    yield from side_by_side("ml-1m", *movielens.ml_1m())
    yield from side_by_side("ml-100k u1", *movielens.ml_100k())


@case("rating-models-large")
def large() -> Iterator[Result]:
    events = pd.DataFrame(dict(zip(["user", "item", "rating"], ratings("ml10m"), strict=True)))
    yield from side_by_side("the ml10m shape", events[1_000_000:], events[:1_000_000])


@case("svdpp-small", quick=True)
def small() -> Iterator[Result]:
    train, test = movielens.generated((600, 400, 50_000))
    columns = [train[name].to_numpy() for name in ("user", "item", "rating")]
    sides = {
        OURS: lambda: fit(mf.SVDpp(16), train).predict(test.user, test.item),
        REFERENCE: lambda: train_svdpp(*columns, 16, 20)[test.user, test.item].clip(0.5, 5),
    }
    score = partial(rmse, test=test)
    yield race("SVD++, 20 passes at rank 16 over 45,000 generated ratings", sides, "RMSE", score)
