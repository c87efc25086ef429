"""ALS beside implicit, irspack and cmfrec: the time to the loss that each reaches in set passes."""

import contextlib
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

import matfac as mf
from bench import inputs, workloads
from bench.harness import OURS, REFERENCE, THREADS, Result, case, first_to_reach, race
from matfac.runtime.products import sampled
from matfac.runtime.sparse import Csr
from tests.reference import als

Factors = tuple[Any, Any]
ALPHA, REG = 10.0, 1.0


def implicit_loss(counts: sp.csr_matrix, factors: Factors) -> float:
    """Hu, Koren and Volinsky's objective, with linear confidence and plain L2."""
    scores = sampled(Csr.from_scipy(counts, np.float32), *factors, THREADS).astype(float)
    user_gram, item_gram = (side.T @ side for side in (f.astype(float) for f in factors))
    observed = np.sum((1 + ALPHA * counts.data) * (1 - scores) ** 2 - scores**2)
    return observed + np.sum(user_gram * item_gram) + REG * np.trace(user_gram + item_gram)


def our_model(rank: int, passes: int) -> mf.ImplicitALS:
    objective = {"alpha": ALPHA, "confidence": "linear", "reg": REG, "reg_exponent": 0}
    return mf.ImplicitALS(rank, **objective, max_iter=passes, tol=0, n_threads=THREADS)


def fit_ours(counts: sp.csr_matrix, rank: int, passes: int) -> Factors:
    model = our_model(rank, passes).fit(counts)
    return model.user_factors_, model.item_factors_


def fit_implicit(confidences: sp.csr_matrix, rank: int, passes: int) -> Factors:
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            rank, REG, iterations=passes, num_threads=THREADS, random_state=0
        )
        model.fit(confidences, show_progress=False)
    return model.user_factors, model.item_factors


def fit_irspack(weights: sp.csr_matrix, rank: int, passes: int) -> Factors:
    from irspack import IALSRecommender

    objective = {"alpha0": 1.0, "reg": REG, "nu": 0.0, "loss_type": "ORIGINAL"}
    model = IALSRecommender(weights, rank, **objective, train_epochs=passes, n_threads=THREADS)
    with contextlib.redirect_stdout(io.StringIO()):  # its progress bar
        model.learn()
    return model.get_user_embedding(), model.get_item_embedding()


def race_implicit(shape: str, rank: int, passes: int, repeats: int, seed: int = 0) -> Result:
    counts = inputs.counts(shape, seed)
    weights = counts * np.float32(ALPHA)
    confidences = sp.csr_matrix((weights.data + 1, counts.indices, counts.indptr), counts.shape)
    peers = {
        "irspack": partial(fit_irspack, weights, rank, passes),
        "implicit": partial(fit_implicit, confidences, rank, passes),
    }
    return race_to_loss(
        f"implicit ALS, {shape} shape, seed {seed}, rank {rank}, peers at {passes} passes",
        partial(fit_ours, counts, rank),
        peers,
        partial(implicit_loss, counts),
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
    from cmfrec import CMF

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
        quick = {"use_float": True, "finalize_chol": False, "precompute_for_predictions": False}
        model = CMF(rank, reg, scale_lam=bool(exponent), niter=passes, nthreads=THREADS, **quick)
        model.fit(matrix)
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
        "implicit ALS, 30,000 cells, 5 passes", sides, "loss", partial(implicit_loss, counts)
    )
