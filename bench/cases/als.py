"""ALS beside implicit, irspack and cmfrec: the time to the loss that each reaches in set passes."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

import matfac as mf
from bench import inputs
from bench.harness import OURS, REFERENCE, THREADS, Result, case, first_to_reach, race
from bench.inputs import workloads
from bench.peers.clicks import fit_implicit_als, fit_irspack
from bench.peers.ratings import fit_cmfrec
from bench.scores import implicit_loss
from matfac.runtime.products import sampled
from matfac.runtime.sparse import Csr
from tests.reference import als

Factors = tuple[Any, Any]
ALPHA, REG = 10.0, 1.0


def our_model(rank: int, passes: int) -> mf.ImplicitALS:
    objective = {"alpha": ALPHA, "confidence": "linear", "reg": REG, "reg_exponent": 0}
    return mf.ImplicitALS(rank, **objective, max_iter=passes, tol=0, n_threads=THREADS)


def fit_ours(counts: sp.csr_matrix, rank: int, passes: int) -> Factors:
    model = our_model(rank, passes).fit(counts)
    return model.user_factors_, model.item_factors_


def race_implicit(shape: str, rank: int, passes: int, repeats: int, seed: int = 0) -> Result:
    counts = inputs.counts(shape, seed)
    weights = counts * np.float32(ALPHA)
    confidences = sp.csr_matrix((weights.data + 1, counts.indices, counts.indptr), counts.shape)
    peers = {
        "irspack": partial(fit_irspack, weights, rank, passes, REG),
        "implicit": partial(fit_implicit_als, confidences, rank, passes, REG),
    }
    return race_to_loss(
        f"implicit ALS, {shape} shape, seed {seed}, rank {rank}, peers at {passes} passes",
        partial(fit_ours, counts, rank),
        peers,
        partial(implicit_loss, counts, ALPHA, REG),
        repeats,
    )


def race_to_loss(
    job: str,
    ours: Callable[[int], Factors],
    peers: dict[str, Callable[[], Factors]],
    loss: Callable[[Factors], float],
    repeats: int = 3,
) -> Result:
    """matfac runs the fewest passes that reach the lowest of the peers' losses."""

    def climb() -> tuple[np.ndarray]:
        target = min(loss(run()) for run in peers.values())
        return (np.array(first_to_reach(target, range(1, 31), lambda n: loss(ours(n))) or 30),)

    needed = int(inputs.cached(re.sub(r"\W+", "-", job), climb)[0])
    note = f"matfac ran {needed} passes; median of {repeats}"
    return race(job, {OURS: partial(ours, needed), **peers}, "loss", loss, repeats, note)


def race_explicit(
    shape: str, rank: int, passes: int, reg: float, exponent: int, repeats: int
) -> Result:
    """Ratings have unit variance, so that both sides minimise one objective."""
    users, items, values = inputs.ratings(shape)
    values = (values - values.mean(dtype=float)).astype(np.float32) / values.std()
    matrix = sp.coo_matrix((values, (users, items)))
    cells = Csr.from_scipy(matrix, np.float32)
    weights = [counts**exponent for counts in (cells.row_counts(), cells.column_counts())]

    def ours(passes: int) -> Factors:
        settings = {"reg": reg, "reg_exponent": exponent, "max_iter": passes, "tol": 0}
        model = mf.MF(rank, solver="als", **settings, n_threads=THREADS).fit(matrix)
        return (model.user_factors_, model.user_biases_), (model.item_factors_, model.item_biases_)

    def cmfrec() -> Factors:
        model = fit_cmfrec(matrix, rank, passes, reg, exponent)
        return (model.A_, model.user_bias_), (model.B_, model.item_bias_)

    def loss(sides: Factors) -> float:
        (p, user_biases), (q, item_biases) = sides
        biases = user_biases[cells.rows()] + item_biases[cells.columns]
        errors = cells.values - biases - sampled(cells, p, q, THREADS)
        paid = [w @ (np.square(f).sum(1) + b**2) for w, (f, b) in zip(weights, sides, strict=True)]
        return (np.square(errors).sum(dtype=float) + reg * sum(paid)) / cells.size

    job = f"explicit ALS, {shape} shape, rank {rank}, reg {reg}, cmfrec at {passes} passes"
    return race_to_loss(job, ours, {"cmfrec": cmfrec}, loss, repeats)


@case("als-implicit-64")
def implicit_rank_64() -> Iterator[Result]:
    yield race_implicit("ml10m", 64, 5, 3)


@case("als-implicit-64-long")
def implicit_default_passes() -> Iterator[Result]:
    yield race_implicit("ml10m", 64, 15, 1)


@case("als-implicit-256")
def implicit_rank_256() -> Iterator[Result]:
    yield race_implicit("ml10m", 256, 5, 1)


@case("als-implicit-wide")
def implicit_wide() -> Iterator[Result]:
    yield race_implicit("lastfm360k", 64, 5, 1)


@case("als-implicit-100")
def implicit_untuned_rank() -> Iterator[Result]:
    yield race_implicit("ml10m", 100, 5, 1, seed=1)


@case("als-ranks")
def pass_by_rank() -> Iterator[Result]:
    counts = inputs.counts("ml10m")
    for rank in (64, 256, 1024):
        seconds = our_model(rank, 2).fit(counts).history_.seconds[-1]
        yield Result(f"one pass of implicit ALS, ml10m shape, rank {rank}", {OURS: seconds})


@case("als-explicit")
def explicit() -> Iterator[Result]:
    yield race_explicit("ml10m", 64, 5, 0.05, 1, 3)


@case("als-explicit-long")
def explicit_default_passes() -> Iterator[Result]:
    yield race_explicit("ml10m", 64, 10, 10.0, 0, 1)


@case("als-small", quick=True)
def small() -> Iterator[Result]:
    counts = workloads.counts((1000, 500, 30_000))
    problem = als.implicit_problem(counts.toarray(), ALPHA, REG, 0, np.asarray)
    sides = {
        OURS: partial(fit_ours, counts, 32, 5),
        REFERENCE: partial(als.implicit_als, *problem, 32, 5),
    }
    yield race(
        "implicit ALS, 30,000 cells, 5 passes",
        sides,
        "loss",
        partial(implicit_loss, counts, ALPHA, REG),
    )
