"""Fitting the models of counts, from a sparse matrix or from a frame with text ids."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import scipy.sparse.linalg
from sklearn.decomposition import NMF

import matfac as mf
from bench.harness import OURS, REFERENCE, THREADS
from bench.peers import clicks as peers
from bench.scores import Factors, implicit_loss, recall, with_biases
from bench.sweep import data
from bench.sweep.grid import Contest, Point, sweep

ALPHA, REG = 10.0, 1.0


def implicit_als(point: Point) -> Contest:
    counts = data.counts(point)
    events = counts if point.ids == "integer" else data.plays(point, counts)
    objective = {"alpha": ALPHA, "confidence": "linear", "reg": REG, "reg_exponent": 0}
    model = mf.ImplicitALS(point.rank, **objective, max_iter=point.passes, tol=0, n_threads=THREADS)

    def theirs(fit: Callable[..., Factors], base: float) -> Factors:
        matrix = counts
        if point.ids == "text":
            codes = [pd.factorize(events[side], sort=True)[0] for side in ("user", "item")]
            matrix = sp.csr_matrix((events.plays, codes))
        weights = sp.csr_matrix((base + ALPHA * matrix.data, matrix.indices, matrix.indptr))
        return fit(weights, point.rank, point.passes, REG)

    sides = {
        OURS: lambda: (model.fit(events).user_factors_, model.item_factors_),
        "implicit": partial(theirs, peers.fit_implicit_als, 1),
        "irspack": partial(theirs, peers.fit_irspack, 0),
    }
    return Contest(sides, "loss", partial(implicit_loss, counts, ALPHA, REG))


def ranking(model: Any, train: Any, held_out: Any, others: dict[str, Any]) -> Contest:
    def score(fitted: Any) -> float:
        return recall(train, held_out, with_biases(model) if fitted is model else fitted)

    sides = {OURS: partial(model.set_params(n_threads=THREADS).fit, train), **others}
    return Contest(sides, "recall@20", score, higher_is_better=True, floor=0.005)


def bpr(point: Point) -> Contest:
    train, held_out = data.split_counts(point)
    theirs = partial(peers.fit_implicit_bpr, train, point.rank, (0.05, 0.01), point.passes)
    return ranking(mf.BPR(point.rank, max_iter=point.passes), train, held_out, {"implicit": theirs})


def pure_svd(point: Point) -> Contest:
    train, held_out = data.split_counts(point)
    train, rank = train.sign(), data.fitting_rank(point, train)

    def svds() -> Factors:
        left, values, right = scipy.sparse.linalg.svds(train, rank, tol=0.01, random_state=0)
        return left * values, right.T

    return ranking(mf.PureSVD(rank), train, held_out, {"ARPACK": svds})


def plsa(point: Point) -> Contest:
    """pLSA's likelihood is NMF's KL divergence."""
    train, held_out = data.split_counts(point)
    peer = NMF(point.rank, solver="mu", beta_loss=1, init="random", max_iter=point.passes, tol=0)
    others = {"scikit-learn": lambda: (peer.fit_transform(train), peer.components_.T)}
    return ranking(mf.PLSA(point.rank, max_iter=point.passes, tol=0), train, held_out, others)


def popularity(point: Point) -> Contest:
    train, held_out = data.split_counts(point)
    ones = np.ones((train.shape[0], 1))
    others = {REFERENCE: lambda: (ones, train.getnnz(axis=0)[:, None])}
    return ranking(mf.Popularity(), train, held_out, others)


sweep("implicit-als", implicit_als, "rank shape ids passes")
sweep("bpr", bpr, "rank shape passes")
sweep("pure-svd", pure_svd, "rank shape")
sweep("plsa", plsa, "rank shape", "10m", rank=20)
sweep("popularity", popularity, "shape")
