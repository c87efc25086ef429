"""Peers that rank items from counts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.harness import THREADS
from bench.scores import Factors
from matfac.runtime.threads import blas_threads


def fit_implicit_als(confidences: sp.csr_matrix, rank: int, passes: int, reg: float) -> Factors:
    from implicit.cpu.als import AlternatingLeastSquares

    with blas_threads(1):
        model = AlternatingLeastSquares(
            rank, reg, iterations=passes, num_threads=THREADS, random_state=0
        )
        model.fit(confidences, show_progress=False)
    return model.user_factors, model.item_factors


def fit_irspack(weights: sp.csr_matrix, rank: int, passes: int, reg: float) -> Factors:
    from irspack import IALSRecommender

    objective = {"alpha0": 1.0, "reg": reg, "nu": 0.0, "loss_type": "ORIGINAL"}
    model = IALSRecommender(weights, rank, **objective, train_epochs=passes, n_threads=THREADS)
    model.learn()
    return model.get_user_embedding(), model.get_item_embedding()


def fit_implicit_bpr(
    train: sp.csr_matrix, rank: int, step_and_penalty: tuple[float, float], passes: int
) -> Factors:
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    model = BayesianPersonalizedRanking(
        rank, *step_and_penalty, iterations=passes, num_threads=THREADS, random_state=0
    )
    model.fit(train, show_progress=False)
    return model.user_factors, model.item_factors


def implicit_with(users: np.ndarray, items: np.ndarray) -> Any:
    """Return implicit's model, holding these factors."""
    from implicit.cpu.als import AlternatingLeastSquares

    with blas_threads(1):
        peer = AlternatingLeastSquares(users.shape[1], num_threads=THREADS)
    peer.user_factors, peer.item_factors = users, items
    return peer


def implicit_sides(run: Callable[[], Any]) -> dict[str, Callable[[], Any]]:
    """implicit asks for one BLAS thread, but its scoring can gain from more."""

    def on_one_blas_thread() -> Any:
        with blas_threads(1):
            return run()

    return {"implicit": run, "implicit, one BLAS thread": on_one_blas_thread}
