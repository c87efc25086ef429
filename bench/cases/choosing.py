"""Every recommender on one split, and what tuning adds to the defaults."""

from collections.abc import Iterator
from functools import partial

import matfac as mf
from bench.harness import OURS, THREADS, Result, case, race
from bench.inputs import data_path, movielens
from matfac.recommenders.choice import RECOMMENDERS


@case("choosing")
def every_model() -> Iterator[Result]:
    train, test = movielens.ml_1m()
    for model in [*(getattr(mf, name)() for name in RECOMMENDERS), mf.SVDpp(n_neighbors=40)]:
        events = train if model.predicts_ratings else train[["user", "item"]]
        job = f"{model} on ml-1m"
        result = race(job, {OURS: partial(model.set_params(n_threads=THREADS).fit, events)})
        metrics = ["rmse", "mae"] * model.predicts_ratings + ["ndcg@10"]
        scores = mf.evaluate(model, test, metrics, min_count="auto")
        result.quality = {metric: scores[metric] for metric in metrics}
        yield result


@case("tuning")
def tuning() -> Iterator[Result]:
    stars = movielens.ml_100k()
    plays = mf.split(mf.read_interactions(data_path("lastfm-2k/user_artists.dat")))
    for model, metric, name, (train, test) in [
        (mf.MF(), "rmse", "ml-100k u1", stars),
        (mf.SVDpp(), "rmse", "ml-100k u1", stars),
        (mf.KNN(), "rmse", "ml-100k u1", stars),
        (mf.ImplicitALS(), "ndcg@10", "lastfm-2k", plays),
        (mf.PureSVD(), "ndcg@10", "lastfm-2k", plays),
    ]:
        job = f"30 trials of {model} on {name}"
        model.set_params(n_threads=THREADS)
        sides = {OURS: partial(mf.tune, model, train, metric, verbose=False)}
        score = partial(lambda t, m, tuned: mf.evaluate(tuned, t, m)[m], test, metric)
        result = race(job, sides, metric, score, repeats=1)
        result.quality["untuned"] = score(model.fit(train))
        yield result
