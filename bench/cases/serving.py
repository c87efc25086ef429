"""Top-10 lists and ranking evaluation. Every side is given the same trained factors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas  # noqa: F401  (imported ahead, so that no side is timed importing it)
import scipy.sparse as sp

import matfac as mf
from bench import inputs
from bench.harness import OURS, REFERENCE, THREADS, Result, case, race
from bench.inputs import workloads
from bench.peers.clicks import implicit_sides, implicit_with
from bench.scores import with_biases
from tests.reference.ranking import top_n

N = 10
_BLOCK = 1024
_SINGLE_CALLS = 1000


@dataclass
class Trained:
    """A fitted model, and the same as peers take it: item biases are one more factor."""

    label: str
    model: Any
    test: mf.Interactions
    users: np.ndarray
    items: np.ndarray
    seen: sp.csr_matrix
    held_out: sp.csr_matrix

    def cold(self) -> Any:
        """Return the model without its index, so that building that is timed too."""
        self.model.snapshot.cache.clear()
        return self.model

    def mean_score(self, codes: np.ndarray) -> float:
        """Return the mean score of some users' lists, which is greatest for exact ones."""
        rows = np.arange(0, len(codes), 37)
        scores = np.einsum("uk,unk->un", self.users[rows], self.items[codes[rows]], dtype=float)
        return float(scores.mean())


def _train(label: str, model: Any, matrix: Any) -> Trained:
    seen, held_out = workloads.hold_out(matrix)
    model.set_params(n_threads=THREADS).fit(seen)
    users, items = np.array(model.user_factors_), np.array(model.item_factors_)
    if model.item_biases_.any():
        users, items = with_biases(model)
    test = mf.Interactions.from_sparse(held_out)
    return Trained(label, model, test, users, items, seen, held_out)


def _irspack(trained: Trained) -> Any:
    from irspack import IALSRecommender

    rank = trained.users.shape[1]
    peer = IALSRecommender(trained.seen, n_components=rank, n_threads=THREADS)
    peer.start_learning()
    core = peer.trainer_as_ials.core_trainer
    core.user, core.item = trained.users, trained.items
    return peer


def _our_lists(trained: Trained) -> Callable[[], np.ndarray]:
    return lambda: np.reshape(trained.cold().recommend_batch(n=N, min_count=0)["item"], (-1, N))


def _all_lists(trained: Trained, repeats: int) -> Result:
    import faiss
    from irspack.utils.id_mapping import retrieve_recommend_from_score

    implicit_model, irspack_model, n_users = (
        implicit_with(trained.users, trained.items),
        _irspack(trained),
        len(trained.users),
    )

    def by_implicit() -> np.ndarray:
        return implicit_model.recommend(np.arange(n_users), trained.seen, N)[0]

    def by_irspack() -> np.ndarray:
        lists = []
        for start in range(0, n_users, _BLOCK):
            scores = irspack_model.get_score_remove_seen_block(start, min(start + _BLOCK, n_users))
            lists += retrieve_recommend_from_score(scores, [], N, THREADS)
        return np.array([[item for item, _ in pairs] for pairs in lists])

    def by_faiss() -> np.ndarray:
        faiss.omp_set_num_threads(THREADS)
        index = faiss.IndexFlatIP(trained.items.shape[1])
        index.add(trained.items)
        return index.search(trained.users, N)[1]

    sides = {OURS: _our_lists(trained), **implicit_sides(by_implicit), "irspack": by_irspack}
    sides["Faiss (keeps seen items)"] = by_faiss
    job = f"top-10 for every user, {trained.label}"
    return race(job, sides, "mean score", trained.mean_score, repeats)


def _evaluation(trained: Trained, repeats: int) -> Result:
    from implicit.evaluation import ranking_metrics_at_k
    from irspack import Evaluator

    implicit_model, irspack_model = implicit_with(trained.users, trained.items), _irspack(trained)
    metrics = [f"{name}@{N}" for name in ("precision", "recall", "map", "ndcg")]
    sides = {
        OURS: lambda: mf.evaluate(trained.cold(), trained.test, metrics)[f"ndcg@{N}"],
        **implicit_sides(
            lambda: ranking_metrics_at_k(
                implicit_model, trained.seen, trained.held_out, N, False, THREADS
            )["ndcg"]
        ),
        "irspack": lambda: Evaluator(trained.held_out, cutoff=N, n_threads=THREADS).get_score(
            irspack_model
        )["ndcg"],
    }
    return race(f"ranking evaluation, {trained.label}", sides, "NDCG@10", float, repeats)


def _single_calls(trained: Trained) -> Result:
    peer, users = implicit_with(trained.users, trained.items), range(_SINGLE_CALLS)
    rows = [trained.seen[user] for user in users]
    trained.model.recommend(0, N, min_count=0)
    sides = {
        OURS: lambda: np.array([trained.model.recommend(u, N, min_count=0)[0] for u in users]),
        **implicit_sides(lambda: np.array([peer.recommend(u, rows[u], N)[0] for u in users])),
    }
    job = f"{_SINGLE_CALLS:,} recommend calls, {trained.label}"
    return race(job, sides, "mean score", trained.mean_score)


def _races(trained: Trained, repeats: int = 3) -> Iterator[Result]:
    yield _all_lists(trained, repeats)
    yield _evaluation(trained, repeats)
    yield _single_calls(trained)


@case("serving-implicit")
def implicit_model() -> Iterator[Result]:
    model = mf.ImplicitALS(64)
    yield from _races(_train("ImplicitALS(64), ml10m shape", model, inputs.counts("ml10m")))


@case("serving-ratings")
def rating_model() -> Iterator[Result]:
    users, items, values = inputs.ratings("ml10m")
    matrix = sp.coo_matrix((values, (users, items)))
    yield from _races(_train("MF(64), ml10m shape", mf.MF(64), matrix))


@case("serving-gowalla")
def real_check_ins() -> Iterator[Result]:
    events = mf.read_interactions(inputs.data_path("gowalla/train.csv.gz"))
    users, items = events.users.codes(), events.items.codes()
    matrix = sp.coo_matrix((np.ones(len(events), np.float32), (users, items)))
    yield from _races(_train("ImplicitALS(128), Gowalla", mf.ImplicitALS(128), matrix), repeats=1)


@case("serving-reference", quick=True)
def small() -> Iterator[Result]:
    matrix = workloads.counts((2000, 3000, 100_000))
    trained = _train("2,000 users by 3,000 items", mf.ImplicitALS(32), matrix)

    def by_reference() -> np.ndarray:
        scores, is_new = trained.users @ trained.items.T, trained.seen.toarray() == 0
        return np.array([top_n(*row, N) for row in zip(scores, is_new, strict=True)])

    sides = {OURS: _our_lists(trained), REFERENCE: by_reference}
    yield race(f"top-10 for every user, {trained.label}", sides, "mean score", trained.mean_score)
