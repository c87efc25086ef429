"""BPR beside implicit's."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

import matfac as mf
from bench import inputs
from bench.harness import OURS, THREADS, Result, case, first_to_reach, race, remembered

Factors = tuple[np.ndarray, np.ndarray]

LADDER = 2, 3, 4, 6, 8, 12, 16, 24, 32, 50, 70, 100
IMPLICIT_SETTINGS = (0.01, 0.01), (0.05, 0.01), (0.05, 0.002)  # step and penalty


def fit_ours(train: sp.csr_matrix, passes: int) -> Factors:
    model = mf.BPR(64, max_iter=passes, n_threads=THREADS).fit(train)
    users = np.column_stack([model.user_factors_, np.ones(train.shape[0], np.float32)])
    return users, np.column_stack([model.item_factors_, model.item_biases_])


def fit_implicit(train: sp.csr_matrix, setting: tuple[float, float], passes: int) -> Factors:
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    model = BayesianPersonalizedRanking(
        64, *setting, iterations=passes, num_threads=THREADS, random_state=0
    )
    model.fit(train, show_progress=False)
    return model.user_factors, model.item_factors


def recall(train: sp.csr_matrix, held_out: sp.csr_matrix, factors: Factors) -> float:
    """Return recall@20 by brute force, over about 2,000 users."""
    users = np.flatnonzero(np.diff(held_out.indptr))
    users = users[:: len(users) // 2000 + 1]
    scores = factors[0][users] @ factors[1].T
    scores[train[users].nonzero()] = -np.inf
    top = np.argpartition(scores, -20, axis=1)[:, -20:]
    truth = held_out[users]
    hits = truth[np.arange(len(users))[:, None], top].sum(axis=1)
    return float(np.mean(hits / truth.sum(axis=1)))


def time_to_recall(name: str) -> Result:
    pairs = mf.read_interactions(inputs.data_path(f"{name}/train.csv.gz")).to_frame()
    parts = np.random.default_rng(0).choice(3, len(pairs), p=[0.8, 0.1, 0.1])
    shape = tuple(pairs.max() + 1)
    train, validation, test = (
        sp.csr_matrix((np.ones(len(part), np.float32), (part.user, part.item)), shape)
        for part in (pairs[parts == n] for n in range(3))
    )
    score = functools.partial(recall, train, validation)

    def theirs(setting: Any, passes: int) -> float:
        key = f"implicit-bpr-{name}-{setting}-{passes}"
        return remembered(key, lambda: -score(fit_implicit(train, setting, passes)))

    setting = min(IMPLICIT_SETTINGS, key=lambda setting: theirs(setting, LADDER[-1]))
    target = 0.99 * theirs(setting, LADDER[-1])
    their_passes = first_to_reach(target, LADDER[6:], functools.partial(theirs, setting))
    our_passes = first_to_reach(target, LADDER, lambda n: -score(fit_ours(train, n)))
    sides = {
        OURS: lambda: fit_ours(train, our_passes),
        "implicit": lambda: fit_implicit(train, setting, their_passes),
    }
    note = f"{our_passes} passes against {their_passes} at step and penalty {setting}"
    job = f"BPR, time to implicit's best recall, {name}"
    return race(job, sides, "recall@20", functools.partial(recall, train, test), note=note)


@case("bpr")
def bpr() -> Iterator[Result]:
    yield from map(time_to_recall, ["ncf-ml-1m", "gowalla"])
