"""BPR beside implicit's."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

import matfac as mf
from bench import inputs
from bench.harness import OURS, THREADS, Result, case, first_to_reach, race, remembered
from bench.peers.clicks import fit_implicit_bpr
from bench.scores import Factors, recall, with_biases

LADDER = 2, 3, 4, 6, 8, 12, 16, 24, 32, 50, 70, 100
IMPLICIT_SETTINGS = (0.01, 0.01), (0.05, 0.01), (0.05, 0.002)  # step and penalty


def fit_ours(train: sp.csr_matrix, passes: int) -> Factors:
    return with_biases(mf.BPR(64, max_iter=passes, n_threads=THREADS).fit(train))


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
        return remembered(key, lambda: -score(fit_implicit_bpr(train, 64, setting, passes)))

    setting = min(IMPLICIT_SETTINGS, key=lambda setting: theirs(setting, LADDER[-1]))
    target = 0.99 * theirs(setting, LADDER[-1])
    their_passes = first_to_reach(target, LADDER[6:], functools.partial(theirs, setting))
    our_passes = first_to_reach(target, LADDER, lambda n: -score(fit_ours(train, n)))
    sides = {
        OURS: lambda: fit_ours(train, our_passes),
        "implicit": lambda: fit_implicit_bpr(train, 64, setting, their_passes),
    }
    note = f"{our_passes} passes against {their_passes} at step and penalty {setting}"
    job = f"BPR, time to implicit's best recall, {name}"
    return race(job, sides, "recall@20", functools.partial(recall, train, test), note=note)


@case("bpr")
def bpr() -> Iterator[Result]:
    yield from map(time_to_recall, ["ncf-ml-1m", "gowalla"])
