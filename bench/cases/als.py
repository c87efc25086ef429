"""ALS beside implicit, irspack and cmfrec: the time to the loss that each reaches in set passes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

import matfac as mf
from bench import inputs, workloads
from bench.harness import OURS, REFERENCE, THREADS, Result, case, race
from matfac.runtime.products import sampled
from matfac.runtime.sparse import Csr

Factors = tuple[np.ndarray, np.ndarray]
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
    model.learn()
    return model.get_user_embedding(), model.get_item_embedding()


def race_implicit(shape: str, rank: int, passes: int, repeats: int, seed: int = 0) -> Result:
    """The peers run `passes`; matfac runs the fewest that reach the faster peer's loss."""
    counts = inputs.counts(shape, seed)
    weights = counts * np.float32(ALPHA)
    confidences = sp.csr_matrix((weights.data + 1, counts.indices, counts.indptr), counts.shape)
    peers = {
        "irspack": partial(fit_irspack, weights, rank, passes),
        "implicit": partial(fit_implicit, confidences, rank, passes),
    }
    loss = partial(implicit_loss, counts)
    (targets,) = inputs.cached(
        f"als-peers-{shape}-{seed}-{rank}-{passes}",
        lambda: (np.array([loss(run()) for run in peers.values()]),),
    )
    probe = our_model(rank, 100).fit(counts, callback=lambda done: done["loss"] <= targets.min())
    needed = len(probe.history_)
    return race(
        f"implicit ALS, {shape} shape, rank {rank}",
        {OURS: partial(fit_ours, counts, rank, needed), **peers},
        "loss",
        loss,
        repeats,
        f"{needed} passes against {passes}; median of {repeats}",
    )
