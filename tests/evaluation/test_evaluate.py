import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matfac as mf
from matfac.evaluation.metrics import LIST_METRICS
from matfac.evaluation.ranking import ranking_loss
from tests.reference import ranking as reference
from tests.serving.made_models import Neighbours, all_scores, made_model, random_model, side

events = mf.Interactions.from_arrays


@pytest.fixture
def model():
    """Everyone ranks items 0 to 5 in that order, and user u has seen item u."""
    items = side([6, 5, 4, 3, 2, 1], np.empty((6, 0)))
    return made_model(np.eye(3, 6), side([0, 0, 0], np.empty((3, 0))), items)


def test_hand_computed_case(model):
    # User 0 lists 1 2 3 and hits the 1st and 3rd; user 1 lists 0 2 3 and hits the 2nd.
    test = events([0, 0, 0, 0, 1], [1, 3, 4, 5, 2])
    second = 1 / np.log2(3)
    expected = {
        "precision@3": (2 / 3 + 1 / 3) / 2,
        "recall@3": (2 / 4 + 1) / 2,
        "ndcg@3": (1.5 / (1.5 + second) + second) / 2,
        "map@3": ((1 + 2 / 3) / 3 + 1 / 2) / 2,
        "mrr@3": (1 + 1 / 2) / 2,
        "hit_rate@1": 1 / 2,
        "precision@100": 5 / 200,
        "coverage@3": 4 / 6,
        "auc": (1 / 4 + 3 / 4) / 2,
    }
    counts = {"unknown_pairs": 0, "cold_users": 0}
    assert mf.evaluate(model, test, expected) == pytest.approx(expected | counts)


def test_rating_errors_cover_unknown_pairs_and_count_them(model):
    result = mf.evaluate(model, events([0, 1, 9, 9, 2], [0, 1, 2, 3, 77], [6, 2, 4, 3, 4]))
    assert result == pytest.approx(
        {"rmse": 5**0.5, "mae": 1.4, "unknown_pairs": 3, "cold_users": 1}
    )


def test_seen_items_leave_both_list_and_truth(model):
    test = events([0, 0, 1], [0, 1, 1])
    assert mf.evaluate(model, test, "recall@1")["recall@1"] == 1
    assert mf.evaluate(model, test, "recall@1", exclude_seen=False)["recall@1"] == 0.25


def test_unknown_items_are_misses_and_cold_users_are_not_averaged(model):
    test = events(["0", "0", "0", "0", "new"], ["1", "1", "a", "b", "1"])
    assert mf.evaluate(model, test, "recall@5")["recall@5"] == pytest.approx(1 / 3)


def test_min_value_and_candidate_lists(model):
    test = events([0, 0, 1], [1, 4, 5], [1, 4, 2])
    assert mf.evaluate(model, test, "mrr@5", min_value=4)["mrr@5"] == 1 / 4
    result = mf.evaluate(model, test, ["mrr@5", "auc"], min_value=4, allow={0: [3, 4, 5]})
    assert (result["mrr@5"], result["auc"]) == (1 / 2, 1 / 2)


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (events([0], [1]), {"metrics": ["ndcg@0"]}, "unknown metric"),
        (events([0], [1]), {"metrics": ["rmse@5"]}, "unknown metric"),
        (events([0], [1]), {}, "rmse needs test events with values"),
        (events([0], [1]), {"metrics": "auc", "min_value": 1}, "min_value needs"),
        (events([0], [0]), {"metrics": "ndcg@5"}, "exclude_seen=False"),
        (events([0], [1], [1]), {"metrics": "ndcg@5", "min_value": 2}, "below min_value"),
        (events([8], [1], [1]), {}, "none of these users"),
        (events([0], ["x"], [1]), {}, "none of these items"),
    ],
)
def test_refusals(model, test, options, message):
    with pytest.raises(ValueError, match=message):
        mf.evaluate(model, test, **options)


@given(seed=st.integers(0, 2**32), k=st.sampled_from([1, 10, 200]), has_term=st.booleans())
def test_metrics_equal_their_definitions(seed, k, has_term):
    rng = np.random.default_rng(seed)
    terms = (Neighbours(np.float32(rng.integers(2, size=(90, 90)))),) if has_term else ()
    model, seen = random_model(rng, 20, 90, 4, "ties", terms=terms)
    users, items = rng.integers(22, size=150), rng.integers(95, size=150)
    by_user, areas = [], []
    for user, scores in enumerate(all_scores(model)):
        if relevant := set(items[users == user]) - set(np.flatnonzero(seen[user])):
            listed = reference.top_n(scores, ~seen[user], k)
            by_user.append(reference.list_metrics(listed, relevant, k))
        if (is_relevant := np.isin(np.arange(90), list(relevant))).any():
            areas.append(reference.auc(scores[is_relevant], scores[~is_relevant & ~seen[user]]))
    expected = {f"{name}@{k}": np.mean([row[name] for row in by_user]) for name in LIST_METRICS}
    expected["auc"] = np.mean(areas)
    result = mf.evaluate(model, events(users, items), expected)
    assert {name: result[name] for name in expected} == pytest.approx(expected)


def test_validation_loss_is_one_minus_ndcg(model):
    loss = ranking_loss(model.snapshot.history, events([1], [3]), 1)
    assert loss(model.snapshot) == pytest.approx(1 - 1 / np.log2(4))
