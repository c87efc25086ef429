"""Peers that predict ratings. Ids are codes from 0."""

import contextlib
import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from bench.harness import THREADS, unless_stuck

Ratings = tuple[np.ndarray, ...]
Predictor = Callable[[Any, Any], np.ndarray]


def fit_libmf(train: Ratings, rank: int, passes: int, penalty: float, **options: Any) -> Predictor:
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        from libmf import mf as libmf

    options |= {"lambda_p1": 0, "lambda_q1": 0, "lambda_p2": penalty, "lambda_q2": penalty}
    model = libmf.MF(k=rank, nr_iters=passes, nr_threads=THREADS, nr_bins=20, quiet=True, **options)
    # LIBMF's threads can deadlock when its passes are very short.
    unless_stuck(lambda: model.fit(np.stack(train, axis=1, dtype=np.float32, casting="unsafe")))
    return lambda users, items: model.predict(np.asfortranarray(np.stack([users, items], axis=1)))


def fit_cmfrec(matrix: sp.coo_matrix, rank: int, passes: int, reg: float, exponent: int) -> Any:
    from cmfrec import CMF

    quick = {"use_float": True, "finalize_chol": False, "precompute_for_predictions": False}
    model = CMF(rank, reg, scale_lam=bool(exponent), niter=passes, nthreads=THREADS, **quick)
    return model.fit(matrix)


def fit_surprise(train: pd.DataFrame, name: str, **settings: Any) -> Predictor:
    import surprise

    reader = surprise.Reader(rating_scale=(train.rating.min(), train.rating.max()))
    events = surprise.Dataset.load_from_df(train[["user", "item", "rating"]], reader)
    model = getattr(surprise, name)(verbose=False, **settings).fit(events.build_full_trainset())
    return lambda users, items: np.array(
        [model.predict(*pair).est for pair in zip(users, items, strict=True)]
    )


def fit_surprise_knn(train: pd.DataFrame) -> Predictor:
    options = {"name": "pearson_baseline", "user_based": False}
    return fit_surprise(train, "KNNBaseline", sim_options=options)


def fit_myfm(
    train: pd.DataFrame, rank: int, implicit: bool, sweeps: int, shape: Any = None
) -> Predictor:
    """The predictor gives a row for each sweep. `implicit` adds both sides' sets as relations."""
    import myfm

    rated = sp.csr_matrix((np.ones(len(train)), (train.user, train.item)), shape)
    designs, groups = {}, []
    for side, sets in [("user", rated), ("item", rated.T.tocsr())]:
        scaled = sp.diags(np.diff(sets.indptr).clip(1) ** -0.5) @ sets
        parts = [sp.identity(sets.shape[0]), *([scaled] if implicit else [])]
        designs[side] = sp.hstack(parts, "csr")
        groups += [part.shape[1] for part in parts]

    def inputs(users: Any, items: Any) -> tuple[Any, list[Any]]:
        codes = {"user": np.asarray(users), "item": np.asarray(items)}
        if implicit:
            blocks = [myfm.RelationBlock(codes[side], designs[side]) for side in designs]
            return sp.csr_matrix((len(users), 0)), blocks
        return sp.hstack([designs[side][codes[side]] for side in designs], "csr"), []

    matrix, blocks = inputs(train.user, train.item)
    model = myfm.MyFMRegressor(rank).fit(
        matrix,
        train.rating.to_numpy(float),
        blocks,
        n_iter=sweeps,
        n_kept_samples=sweeps,
        group_shapes=groups,
        callback=lambda *_: (False, None),
    )

    def draws(users: Any, items: Any) -> np.ndarray:
        pairs = inputs(users, items)
        return np.array([draw.predict_score(*pairs) for draw in model.predictor_.samples])

    return draws


def averaged(draws: np.ndarray) -> np.ndarray:
    return draws[len(draws) // 5 :].mean(axis=0)
