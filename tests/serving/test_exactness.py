import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matfac.serving import lists
from matfac.serving.cosine import CosineIndex
from tests.reference.ranking import top_n
from tests.serving.made_models import Neighbours, all_scores, random_model

KINDS = ["long tail", "ties", "near ties", "parallel", "huge", "tiny"]


def assert_brute_force(model, is_eligible, n, **filters):
    scores = all_scores(model)
    frame = model.recommend_batch(n=n, **filters)
    for user, row in enumerate(scores):
        expected = top_n(row, is_eligible[user], n)
        in_batch = frame[frame["user"].to_numpy() == user]
        for items, found in [model.recommend(user, n, **filters), (in_batch.item, in_batch.score)]:
            assert items.tolist() == expected.tolist()
            assert found.tolist() == row[expected].tolist()
        assert in_batch["rank"].tolist() == list(range(1, len(expected) + 1))


@pytest.mark.parametrize("kind", KINDS)
@given(
    seed=st.integers(0, 2**32),
    n_users=st.integers(1, 20),
    n_items=st.sampled_from([1, 7, 64, 65, 300, 1500]),
    rank=st.sampled_from([0, 1, 3, 16, 37, 64, 130]),
    n=st.sampled_from([1, 10, 70, 10**12]),
    offset=st.sampled_from([0.0, 3.5, 1e12]),
)
def test_lists_equal_a_full_sort(kind, seed, n_users, n_items, rank, n, offset):
    rng = np.random.default_rng(seed)
    model, seen = random_model(rng, n_users, n_items, rank, kind, offset=offset)
    assert_brute_force(model, ~seen, n, min_count=0)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    used=st.tuples(*[st.booleans()] * 6),
    min_count=st.integers(0, 3),
)
def test_all_filters_apply_together(seed, used, min_count):
    exclude_seen, allow_all, allow_each, block_all, block_each, has_term = used
    rng = np.random.default_rng(seed)
    terms = (Neighbours(rng.normal(size=(150, 150)).astype(np.float32)),) if has_term else ()
    model, seen = random_model(rng, 9, 150, 5, terms=terms)
    is_eligible = ~(seen & exclude_seen) & (seen.sum(axis=0) >= min_count)

    def draw(for_all, for_each, keeps):
        ids = rng.integers(160, size=90) if for_all else None  # with repeats and unknown ids
        mapping = {u: rng.integers(160, size=20 * u) for u in (0, 2, 3, 8, 12)} if for_each else {}
        for user, given_ids in [(slice(None), ids), *mapping.items()]:
            if given_ids is not None and user != 12:
                is_eligible[user] &= np.isin(np.arange(150), given_ids) == keeps
        return (ids, mapping) if for_all and for_each else mapping or ids

    allow, block = draw(allow_all, allow_each, True), draw(block_all, block_each, False)
    filters = {"exclude_seen": exclude_seen, "min_count": min_count, "allow": allow, "block": block}
    assert_brute_force(model, is_eligible, 12, **filters)


def test_many_users_on_any_thread_count():
    model, seen = random_model(np.random.default_rng(0), 700, 900, 24)
    scores = np.where(seen, -np.inf, all_scores(model))
    expected = np.argsort(-scores, kind="stable")[:, :10].ravel()
    for model.n_threads in (1, 2, 8):
        assert np.array_equal(model.recommend_batch(min_count=0).item, expected)


def test_a_term_is_asked_for_a_few_users_at_a_time(monkeypatch):
    rng, sizes = np.random.default_rng(0), []

    class Watched(Neighbours):
        def row_scores(self, snapshot, pairs, *others):
            sizes.append(pairs.shape[0])
            return super().row_scores(snapshot, pairs, *others)

    monkeypatch.setattr(lists, "_BLOCK_CELLS", 4 * 50)
    term = Watched(rng.normal(size=(50, 50)).astype(np.float32))
    model, seen = random_model(rng, 10, 50, 0, terms=(term,))
    seen[5, :25] = True
    assert_brute_force(model, ~seen, 5, block={5: range(25)})
    assert sizes[:3] == [4, 4, 2]


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_cosine_search(scale):
    rng = np.random.default_rng(0)
    vectors, queries = rng.normal(size=(200, 9)), rng.normal(size=(5, 9))
    cosines = (
        queries @ vectors.T / np.outer(*(np.linalg.norm(m, axis=1) for m in (queries, vectors)))
    )
    vectors[7] = cosines[:, 7] = 0
    rows, found = CosineIndex(np.float32(vectors * scale)).search(
        queries, 500, 2, exclude=[3, 3, 4]
    )
    is_eligible = ~np.isin(np.arange(200), [3, 4])
    assert rows.tolist() == [top_n(row, is_eligible, 500).tolist() for row in cosines]
    np.testing.assert_allclose(found, np.take_along_axis(cosines, rows, 1), atol=1e-6)
