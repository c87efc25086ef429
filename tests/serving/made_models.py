"""Recommenders whose factors are given, not trained."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

import matfac as mf
from matfac.data.history import History
from matfac.serving.queries import Queries
from matfac.serving.snapshot import FoldIn, Side, Snapshot, Term


@dataclass(frozen=True)
class SumOfItems(FoldIn):
    def solve(self, snapshot, pairs, times, side, n_threads):
        return Side(np.zeros(1, np.float32), pairs.to_scipy() @ snapshot.items.factors)


@dataclass(frozen=True)
class Neighbours(Term):
    """The user's values times an item-by-item matrix."""

    weights: np.ndarray
    ranks = True

    def pair_scores(self, snapshot, users, items, times, n_threads):
        return (snapshot.history.pairs.to_scipy() @ self.weights)[users, items]

    def row_scores(self, snapshot, pairs, rows, users, n_threads):
        return pairs.to_scipy() @ self.weights


def side(biases, factors):
    return Side(np.asarray(biases, np.float32), np.asarray(factors, np.float32))


def made_model(seen, users, items, adds_up=False, n_threads=2, **parts):
    """`seen` is a dense users-by-items matrix of values, whose row and column numbers are ids."""
    history = History.from_interactions(mf.Interactions.from_sparse(sp.coo_array(seen)), adds_up, 1)
    model = Queries(n_threads=n_threads)
    model.snapshot_ = Snapshot(history, users, items, SumOfItems(), **parts)
    return model


def random_model(rng, n_users, n_items, rank, kind="long tail", density=0.2, **parts):
    def draw(count):
        biases, factors = rng.normal(size=count), rng.normal(size=(count, rank + 1))
        if kind == "ties":
            biases, factors = biases.round(), factors.round()
        elif kind == "near ties":
            biases, factors = 1 + 1e-7 * biases, factors[0] + 1e-7 * factors
        elif kind == "parallel":  # the bound by norms is met exactly
            biases, factors = 0 * biases, np.outer(1 + 1e-6 * biases, np.arange(rank + 1) / 7)
        else:
            factors *= rng.lognormal(size=(count, 1)) * 0.8 ** np.arange(rank + 1)
        unit = {"huge": 1e12, "tiny": 1e-18}.get(kind, 1)
        return Side(np.float32(biases * unit**2), np.float32(factors * unit)[:, 1:])

    seen = (rng.random((n_users, n_items)) < density * 2 * rng.random(n_items)).astype(float)
    seen[0, 0] = 1
    return made_model(seen, draw(n_users), draw(n_items), **parts), seen > 0


def all_scores(model):
    n_users, n_items = len(model.user_ids_), len(model.item_ids_)
    users, items = np.divmod(np.arange(n_users * n_items), n_items)
    return model.predict(users, items).reshape(n_users, n_items)
