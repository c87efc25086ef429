"""Every call on a fitted recommender, beside implicit holding the same factors."""

import copy
import csv
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

import matfac as mf
from bench.harness import OURS, REFERENCE, THREADS
from bench.inputs import cache_dir
from bench.peers.clicks import implicit_sides, implicit_with
from bench.sweep import data
from bench.sweep.grid import Contest, Point, sweep
from tests.reference.ranking import top_n

N, ALPHA, REG = 10, 10.0, 1.0
_CALLS = 100


class Served:
    """A fitted model. The peer works on codes, and is spared translating ids."""

    def __init__(self, point: Point) -> None:
        self.point, (self.seen, self.held_out) = point, data.split_counts(point)
        objective = {"alpha": ALPHA, "confidence": "linear", "reg": REG, "reg_exponent": 0}
        self.model = mf.ImplicitALS(point.rank, **objective, max_iter=4, n_threads=THREADS)
        self.model.fit(data.plays(point, self.seen))
        rows, columns = (np.flatnonzero(self.seen.getnnz(axis)) for axis in (1, 0))
        self.seen, self.held_out = (part[rows][:, columns] for part in (self.seen, self.held_out))
        self.user_ids, self.item_ids = self.model.user_ids_, self.model.item_ids_
        self.users, self.items = map(np.array, (self.model.user_factors_, self.model.item_factors_))
        self.confidences = self.seen.copy()
        self.confidences.data = 1 + np.float32(ALPHA) * self.seen.data
        self.some = range(min(_CALLS, *self.seen.shape))
        self.rows = [self.confidences[user] for user in self.some]

    @cached_property
    def peer(self) -> Any:
        peer = implicit_with(self.users, self.items)
        peer.regularization = REG
        return peer

    def events(self, matrix: Any) -> mf.Interactions:
        cells = matrix.tocoo()
        ids = self.user_ids[cells.row], self.item_ids[cells.col]
        return mf.Interactions.from_arrays(*ids, cells.data)

    def calls(self, ours: Callable[[int], Any], theirs: Callable[[int], Any]) -> Contest:
        """Race single calls, each of which returns scores."""
        sides = {OURS: lambda: [*map(ours, self.some)]}
        sides |= implicit_sides(lambda: [*map(theirs, self.some)])
        return Contest(sides, "total score", lambda lists: np.sum(np.hstack(lists)), True)


served = lru_cache(1)(Served)


def predict(it: Served) -> Contest:
    users, items = np.random.default_rng(0).permutation(it.seen.nonzero(), axis=1)
    sides = {
        OURS: partial(it.model.predict, it.user_ids[users], it.item_ids[items]),
        REFERENCE: lambda: np.einsum("ij,ij->i", it.users[users], it.items[items]),
    }
    return Contest(sides, "mean score", np.mean)


def recommend(it: Served) -> Contest:
    return it.calls(
        lambda user: it.model.recommend(it.user_ids[user], N, min_count=0).scores,
        lambda user: it.peer.recommend(user, it.rows[user], N)[1],
    )


def recommend_for(it: Served) -> Contest:
    histories = [(it.item_ids[row.indices], (row.data - 1) / ALPHA) for row in it.rows]
    return it.calls(
        lambda user: it.model.recommend_for(*histories[user], N, min_count=0).scores,
        lambda user: it.peer.recommend(user, it.rows[user], N, recalculate_user=True)[1],
    )


def similar(side: str, it: Served) -> Contest:
    ids, call = getattr(it, f"{side}_ids"), f"similar_{side}s"
    return it.calls(
        lambda code: getattr(it.model, call)(ids[code], N, min_count=0).scores,
        lambda code: getattr(it.peer, call)(code, N + 1)[1][1:],
    )


def explain(it: Served) -> Contest:
    return it.calls(
        lambda user: it.model.explain(it.user_ids[user], it.item_ids[user], None).contribution,
        lambda user: it.peer.explain(user, it.confidences, user)[0],
    )


def recommend_batch(it: Served) -> Contest:
    def ours() -> Any:
        it.model.snapshot.cache.clear()
        return it.model.recommend_batch(n=N, min_count=0).score

    def reference() -> Any:
        pairs = zip(it.users @ it.items.T, it.seen.toarray() == 0, strict=True)
        return [scores[top_n(scores, is_new, N)] for scores, is_new in pairs]

    theirs = implicit_sides(lambda: it.peer.recommend(np.arange(len(it.users)), it.seen, N)[1])
    return Contest({OURS: ours, **theirs, REFERENCE: reference}, "mean score", np.mean, True)


def evaluate(it: Served) -> Contest:
    def theirs() -> float:
        from implicit.evaluation import ranking_metrics_at_k

        return ranking_metrics_at_k(it.peer, it.seen, it.held_out, N, False, THREADS)["ndcg"]

    ours = partial(mf.evaluate, it.model, it.events(it.held_out), [f"ndcg@{N}"])
    sides = {OURS: lambda: ours()[f"ndcg@{N}"], **implicit_sides(theirs)}
    return Contest(sides, "NDCG@10", float, True)


def update(it: Served) -> Contest:
    """The peer is handed the merged matrix, and solves the same users and items once."""
    new, merged = it.events(it.held_out), it.confidences + it.held_out * np.float32(1 + ALPHA)
    users, items = map(np.unique, it.held_out.nonzero())

    def theirs() -> None:
        peer = implicit_with(it.users.copy(), it.items.copy())
        peer.partial_fit_users(users, merged[users])
        peer.partial_fit_items(items, merged.T.tocsr()[items])

    return Contest({OURS: lambda: copy.copy(it.model).update(new), **implicit_sides(theirs)})


def save_and_load(it: Served) -> Contest:
    """matfac's file also holds the ids and the events, and is flushed to the disk."""
    path = cache_dir() / "sweep-model"

    def ours() -> Any:
        it.model.save(path)
        return mf.load(path)

    return Contest({OURS: ours})


def read_csv(quoting: int, point: Point) -> Contest:
    path = cache_dir() / f"sweep-{point.cells}-{point.ids}-{quoting}.csv"
    if not path.exists():
        data.with_ids(point, data.ratings(point)[0]).to_csv(path, index=False, quoting=quoting)

    def with_pandas(engine: str) -> int:
        frame = pd.read_csv(path, engine=engine)
        return min(len(pd.factorize(frame[role])[1]) for role in ("user", "item"))

    sides = {f"pandas {engine}": partial(with_pandas, engine) for engine in ("c", "pyarrow")}
    return Contest({OURS: lambda: mf.read_interactions(path).n_items, **sides}, "items", float)


for name, call in {
    "predict": predict,
    "recommend": recommend,
    "recommend-for": recommend_for,
    "recommend-batch": recommend_batch,
    "similar-items": partial(similar, "item"),
    "similar-users": partial(similar, "user"),
    "explain": explain,
    "evaluate": evaluate,
    "update": update,
    "save-and-load": save_and_load,
}.items():
    sweep(name, lambda point, call=call: call(served(point)), "rank shape ids")
sweep("read-csv", partial(read_csv, csv.QUOTE_MINIMAL), "ids", cells=10**6)
sweep("read-quoted-csv", partial(read_csv, csv.QUOTE_ALL), "ids", cells=10**6)
