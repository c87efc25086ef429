import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import matfac as mf
from matfac.serving.snapshot import Link
from tests.serving.made_models import Neighbours, all_scores, made_model, random_model, side


@pytest.fixture
def shop():
    """Tea has 3 buyers, milk 2, and jam and salt 1 each."""
    users = ["ann", "ann", "ann", "bob", "bob", "007", "007"]
    items = ["tea", "milk", "jam", "tea", "milk", "tea", "salt"]
    return mf.Popularity().fit(mf.Interactions.from_arrays(users, items))


@pytest.fixture
def model():
    return random_model(np.random.default_rng(0), 30, 80, 6)[0]


def test_lists_are_short_and_ties_follow_the_ids(shop):
    items, scores = shop.recommend("bob", 10)
    assert (items.tolist(), scores.tolist()) == (["jam", "salt"], [1, 1])
    assert shop.recommend("bob", 0).items.tolist() == []
    assert shop.recommend("bob", allow=[]).items.tolist() == []
    assert shop.recommend("bob", block="jam").items.tolist() == ["salt"]
    assert shop.recommend("bob", allow={"salt", "gone"}).items.tolist() == ["salt"]


def test_a_batch_keeps_the_order_of_its_users(shop):
    frame = shop.recommend_batch(["bob", "ann", "bob"], 1)
    assert list(frame.columns) == ["user", "rank", "item", "score"]
    assert frame.values.tolist() == [
        ["bob", 1, "jam", 1],
        ["ann", 1, "salt", 1],
        ["bob", 1, "jam", 1],
    ]
    assert shop.recommend_batch([]).shape == shop.recommend_batch(n=0).shape == (0, 4)
    assert shop.recommend_batch([], block={"ann": ["tea"]}).empty


def test_ids_are_equal_when_their_text_is(model):
    expected = model.recommend(3, block=[5, 6]).items.tolist()
    assert model.recommend("3", block={"3": ["5", "6"]}).items.tolist() == expected
    frame = model.recommend_batch(["3"], block={3: np.array([5, 6])})
    assert (frame.user.tolist(), frame.item.tolist()) == ([3] * 10, expected)


def test_unknown_ids_raise(shop):
    for call in (shop.recommend, shop.recommend_batch, shop.similar_users, shop.similar_items):
        with pytest.raises(mf.UnknownIdError, match=r"7'? is not known"):
            call("7")
    for history in ([], ["gone"]):
        with pytest.raises(mf.UnknownIdError, match="no known item"):
            shop.recommend_for(history)


def test_new_users_can_get_popular_items(model):
    counts = model.snapshot.history.item_counts
    first, *others = np.argsort(-counts, kind="stable")[:4]
    options = {"n": 3, "unknown": "popular", "block": {"new": [first]}}
    items, scores = model.recommend("new", **options)
    assert (items.tolist(), scores.tolist()) == (others, counts[others].tolist())
    frame = model.recommend_batch(["new", 4, "newer"], **options)
    assert frame.item.tolist() == [*others, *model.recommend(4, 3).items, first, *others[:2]]
    assert model.recommend_for([999], [1], 1, unknown="popular").items.tolist() == [first]


@pytest.mark.parametrize(
    "options",
    [{"n": -1}, {"n": 2.5}, {"min_count": "many"}, {"unknown": "skip"}, {"allow": [None]}],
)
def test_bad_options_are_named(model, options):
    with pytest.raises(ValueError, match=r"must be|missing"):
        model.recommend(0, **options)


def test_rare_items_are_left_out_unless_candidates_run_short():
    seen = np.zeros((21, 400))
    seen[1:, :300] = seen[1, :] = 1
    rare_first = side(np.arange(400), np.empty((400, 0)))
    parts = seen, side(np.zeros(21), np.empty((21, 0))), rare_first
    model = made_model(*parts)
    assert model.recommend(0, 1).items == [299]
    assert model.recommend(0, 1, min_count=1).items == [399]
    assert model.recommend(0, 1, allow=range(50, 400)).items == [299]
    assert model.recommend(0, 1, allow=range(150, 400)).items == [399]
    assert model.recommend(0, 1, allow={0: range(400)}).items == [399]
    assert model.recommend(0, 1).items == [299]
    assert made_model(*parts, adds_up=True).recommend(0, 1).items == [399]


def test_scores_pass_the_link_but_are_not_clipped():
    class Stretch(Link):
        def __call__(self, scores, users):
            return scores * (users + 2)

    plain, linked = (
        random_model(np.random.default_rng(0), 5, 12, 3, **parts)[0].recommend_batch(n=12)
        for parts in ({}, {"link": Stretch(), "value_range": (0.0, 0.1)})
    )
    assert linked.score.tolist() == (plain.score * (plain.user + 2)).tolist()


@pytest.mark.parametrize(("adds_up", "merged"), [(False, [2, 4]), (True, [3, 4])])
def test_a_new_history_is_merged_and_folded_in(adds_up, merged):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(40, 40)).astype(np.float32)
    model = random_model(rng, 5, 40, 4, adds_up=adds_up, terms=(Neighbours(weights),))[0]
    factors = model.item_factors_
    expected = model.item_biases_ + merged @ (factors[[3, 8]] @ factors.T + weights[[3, 8]])
    items, scores = model.recommend_for([3, 999, 8, 3], [1, 5, 4, 2], n=50, block=[0])
    assert items.tolist() == [i for i in np.argsort(-expected) if i not in (0, 3, 8)]
    np.testing.assert_allclose(scores, expected[items], atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, 2],), {}, "needs the values"),
        (([1, 2], [1]), {}, "2 items but 1 values"),
        (([1, 2], [1.0, np.nan]), {}, "row 1 is NaN"),
        (([1], [1]), {"block": {0: [1]}}, "not mappings"),
    ],
)
def test_bad_histories_are_refused(model, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        model.recommend_for(*arguments, **options)


@pytest.mark.parametrize("name", ["user", "item"])
def test_similar_ranks_by_cosine_without_the_query(model, name):
    factors, find = getattr(model, f"{name}_factors_"), getattr(model, f"similar_{name}s")
    units = factors / np.linalg.norm(factors, axis=1, keepdims=True)
    for query in (0, 7):
        expected = np.argsort(-units @ units[query])[1:]
        ids, cosines = find(query, 1000)
        assert ids.tolist() == expected.tolist()
        np.testing.assert_allclose(cosines, units[ids] @ units[query], atol=1e-6)
        assert find(query, allow=expected[:3], block=expected[:1])[0].tolist() == list(
            expected[1:3]
        )


def test_without_factors_similar_compares_histories(shop):
    items, cosines = shop.similar_items("milk")
    assert items.tolist() == ["tea", "jam", "salt"]
    assert cosines == pytest.approx([2 / 6**0.5, 1 / 2**0.5, 0])
    assert shop.similar_users("bob").scores == pytest.approx([2 / 6**0.5, 1 / 2])


def test_an_unknown_id_is_the_typical_row():
    typical = side([1], [[2]]), side([10], [[3]])
    model = made_model(np.ones((1, 1)), side([100], [[5]]), side([1000], [[7]]), typical=typical)
    assert model.predict([0, 9, 0, 9], [0, 0, 9, 9]).tolist() == [1135, 1015, 125, 17]


def test_caches_are_neither_saved_nor_pickled(shop, tmp_path):
    shop.save(tmp_path / "before")
    expected = shop.recommend_batch(["new", "bob"], unknown="popular")
    assert shop.snapshot.cache
    shop.save(tmp_path / "after")
    assert (tmp_path / "before").stat().st_size == (tmp_path / "after").stat().st_size
    mapped = mf.load(tmp_path / "after", mmap=True)
    for twin in (pickle.loads(pickle.dumps(shop)), copy.deepcopy(shop), mapped):
        assert not twin.snapshot.cache
        assert twin.recommend_batch(["new", "bob"], unknown="popular").equals(expected)


def test_concurrent_calls_with_different_filters():
    model, seen = random_model(np.random.default_rng(0), 40, 3000, 8)
    scores = np.where(seen, -np.inf, all_scores(model))

    def is_right(call):
        user, min_count = call % 40, call % 7
        expected = np.where(seen.sum(axis=0) >= min_count, scores[user], -np.inf).argmax()
        return model.recommend(user, 1, min_count=min_count).items == [expected]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(400)))


def test_default_lists_hold_no_films_with_a_few_ratings(data_dir):
    ratings = mf.read_interactions(data_dir / "ml-latest-small/ratings.csv")
    counts = ratings.to_frame().item.value_counts()
    model = mf.Baseline(reg=1).fit(ratings)
    assert counts[model.recommend_batch(min_count=0).item].min() < 5
    assert counts[model.recommend_batch().item].min() >= 10
    assert counts[model.similar_items(1).items].min() >= 10


def test_similar_follows_a_change_of_min_count(shop):
    counts = dict(zip(shop.item_ids_, shop.snapshot.history.item_counts, strict=True))
    factored = mf.ImplicitALS(2).fit(shop.snapshot.history.pairs.to_scipy())
    for min_count in (0, 2, 2, 0):
        listed = shop.item_ids_[factored.similar_items(0, min_count=min_count).items]
        assert set(listed) == {item for item in shop.item_ids_[1:] if counts[item] >= min_count}


def test_a_kept_request_follows_the_filters_of_each_call(model):
    user, item = model.user_ids_[0], model.item_ids_[0]
    for filters in [{}, {"exclude_seen": False}, {"min_count": 10**6}, {"min_count": 0}, {}]:
        expected = model.recommend_batch([user], 1000, **filters).item.tolist()
        assert model.recommend(user, 1000, **filters).items.tolist() == expected
    alike = model.similar_items(item).items.tolist()
    assert model.similar_items(item, 3, block=alike[0]).items.tolist() == alike[1:4]
    assert model.similar_items(item).items.tolist() == alike
