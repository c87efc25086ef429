"""How much of a refit's gain `update` recovers, and in what share of its time."""

import copy
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import matfac as mf
from bench import inputs
from bench.cases.implicit_quality import retail_sales
from bench.harness import OURS, THREADS, Result, case, race
from bench.inputs import movielens

STALE, REFIT = "stale", "refit"
CUTS = {"time": 4, "random": 12}  # a random cut of a small set leaves a noisy gap


class Cut:
    """A test tenth, and a model that lacks the last tenth of the rest.

    Cut number k has its own seeds or, by time, leaves out the last k tenths of the log.
    """

    def __init__(self, model: Any, events: mf.Interactions, by: str, number: int) -> None:
        if by == "time" and number:
            events = mf.split(events, 0.1 * number, by)[0]
        self.known, self.test = mf.split(events, 0.1, by, random_state=2 * number)
        old, self.new = mf.split(self.known, 0.1, by, random_state=2 * number + 1)
        self.stale = copy.copy(model).set_params(n_threads=THREADS).fit(old)
        self.metric, self.options = "rmse", {}
        if not model.predicts_ratings:  # rank for the same users, with the same items left out
            test = self.test.take(self.test.users.codes_in(self.stale.snapshot.history.users) >= 0)
            self.test = test.take(~_pairs(test).isin(_pairs(self.new)))
            seen = self.new.to_frame().groupby("user").item.apply(np.asarray).to_dict()
            self.metric, self.options = "ndcg@10", {"block": seen}

    def update(self) -> Any:
        return copy.copy(self.stale).update(self.new)

    def refit(self) -> Any:
        return copy.copy(self.stale).fit(self.known)

    def score(self, model: Any) -> float:
        return mf.evaluate(model, self.test, [self.metric], **self.options)[self.metric]


def _pairs(events: mf.Interactions) -> Any:
    return events.to_frame().set_index(["user", "item"]).index


def race_update(model: Any, name: str, events: mf.Interactions, by: str, n_cuts: int) -> Result:
    """Time the first cut, and average the quality over all."""
    first = Cut(model, events, by, 0)
    sides = {OURS: first.update, REFIT: first.refit}
    result = race(f"update, {model!r}, {name}, by {by}", sides, first.metric, first.score, 7)
    scores = [[first.score(first.stale), result.quality[OURS], result.quality[REFIT]]]
    for cut in (Cut(model, events, by, number) for number in range(1, n_cuts)):
        scores.append([cut.score(fitted) for fitted in (cut.stale, cut.update(), cut.refit())])
    means = np.mean(scores, axis=0)
    result.quality = dict(zip([STALE, OURS, REFIT], means.tolist(), strict=True))
    share, *each = ((new - old) / (best - old) for old, new, best in [means, *scores])
    result.note = f"closes {share:.0%} of the gap; by cut, {min(each):.0%} to {max(each):.0%}"
    return result


@case("update")
def public_logs() -> Iterator[Result]:
    sales, timed = retail_sales(), mf.Interactions.from_frame(pd.concat(movielens.ml_100k()))
    for model in (mf.ImplicitALS(), mf.ImplicitALS(half_life="30d"), mf.BPR()):
        yield race_update(model, "online-retail", sales, "time", 4)
    tweets = mf.read_interactions(inputs.data_path("movietweetings") / "ratings.dat")
    for (name, events), by in product([("ml-100k", timed), ("movietweetings", tweets)], CUTS):
        yield race_update(mf.MF(), name, events, by, CUTS[by])
    ratings = mf.read_interactions(inputs.data_path("ml-1m") / "train.csv.gz")
    for model in (mf.ImplicitALS(), mf.MF(), mf.BPR()):
        yield race_update(model, "ml-1m", ratings, "random", 4)
    check_ins = mf.read_interactions(inputs.data_path("gowalla") / "train.csv.gz")
    yield race_update(mf.ImplicitALS(), "gowalla", check_ins, "random", 1)


@case("update-10m")
def ten_million() -> Iterator[Result]:
    ratings = mf.Interactions.from_arrays(*inputs.ratings("ml10m", 1))
    yield race_update(mf.MF(), "ml10m shape", ratings, "random", 1)
    plays = mf.Interactions.from_sparse(inputs.counts("ml10m", 1))
    yield race_update(mf.ImplicitALS(), "ml10m shape", plays, "random", 1)
