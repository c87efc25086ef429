import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import matfac as mf
from matfac.runtime.sparse import Csr

FILLS = ["zero", "mean", "user_mean", "item_mean"]
RANDOM = np.random.default_rng(0)
RATINGS = np.where(RANDOM.random((40, 25)) < 0.4, RANDOM.integers(1, 6, (40, 25)), np.nan)
USERS, ITEMS = np.nonzero(~np.isnan(RATINGS))


def events(scale=1.0):
    return mf.Interactions.from_arrays(USERS, ITEMS, RATINGS[USERS, ITEMS] * scale)


@pytest.mark.parametrize("scale", [1, 1e6, 1e-6])
@pytest.mark.parametrize("rank", [4, 60])
@pytest.mark.parametrize("fill", FILLS)
def test_matches_the_svd_of_the_filled_matrix(fill, rank, scale):
    axis = {"user_mean": 1, "item_mean": 0}.get(fill)
    filling = 0 if fill == "zero" else np.nanmean(RATINGS, axis, keepdims=True)
    U, S, Vh = np.linalg.svd(np.nan_to_num(RATINGS - filling), full_matrices=False)
    expected = filling + (U[:, :rank] * S[:rank]) @ Vh[:rank]
    model = mf.PureSVD(rank, fill=fill).fit(events(scale))
    predicted = model.predict(*np.indices(RATINGS.shape).reshape(2, -1)) / scale
    assert_allclose(
        predicted, (expected if fill == "zero" else expected.clip(1, 5)).ravel(), atol=1e-3
    )
    assert_allclose(model.singular_values_[:4] / scale, S[:4], rtol=1e-4)


@pytest.mark.parametrize("fill", FILLS)
def test_folding_in_a_known_row_gives_its_factors(fill):
    snapshot = mf.PureSVD(4, fill=fill).fit(events()).snapshot
    pairs: Csr = snapshot.history.pairs
    for side, rows, known in [
        ("user", pairs, snapshot.users),
        ("item", pairs.transpose(1), snapshot.items),
    ]:
        folded = snapshot.fold_in.solve(snapshot, rows, None, side, 1)
        assert_allclose(folded.factors, known.factors, atol=1e-4)
        assert_allclose(folded.biases, known.biases, atol=1e-6)


@pytest.mark.parametrize("fill", FILLS)
def test_saved_and_resumed_models_serve_a_new_user(fill, tmp_path):
    model = mf.PureSVD(4, fill=fill).fit(events(), checkpoint=tmp_path / "run")
    mf.PureSVD(4, fill=fill).fit(events(), checkpoint=tmp_path / "run").save(tmp_path / "model")
    own = ITEMS[USERS == 3]
    items, scores = mf.load(tmp_path / "model").recommend_for(own, RATINGS[3, own], n=5)
    assert_array_equal(items, model.recommend(3, n=5).items)
    assert_allclose(scores, model.recommend(3, n=5).scores, rtol=1e-5)


def test_only_the_means_need_values():
    clicks = mf.Interactions.from_arrays(USERS, ITEMS)
    assert len(mf.PureSVD(3).fit(clicks).recommend(0, n=4).items) == 4
    with pytest.raises(ValueError, match="ImplicitALS"):
        mf.PureSVD(3, fill="mean").fit(clicks)


def test_constant_ratings_are_predicted():
    model = mf.PureSVD(3, fill="item_mean").fit(mf.Interactions.from_arrays([1, 2], [1, 2], [4, 4]))
    assert_array_equal(model.predict([1], [2]), [4])


@pytest.mark.parametrize("fill", FILLS)
def test_update_with_a_twin_of_every_user_changes_no_score(fill):
    model = mf.PureSVD(4, fill=fill).fit(events())
    before = model.predict(USERS, ITEMS)
    model.update(mf.Interactions.from_arrays(USERS + 100, ITEMS, RATINGS[USERS, ITEMS]))
    assert_allclose(model.predict(USERS, ITEMS), before, atol=1e-3)
    assert_allclose(model.predict(USERS + 100, ITEMS), before, atol=1e-3)


@pytest.mark.parametrize("fill", FILLS)
def test_contributions_add_up_to_the_product_of_factors(fill):
    snapshot = mf.PureSVD(4, fill=fill).fit(events()).snapshot
    row = snapshot.history.pairs.take_rows(np.array([3]))
    expected = snapshot.users.factors[3] @ snapshot.items.factors[7]
    assert_allclose(
        snapshot.fold_in.contributions(snapshot, row, None, 3, 7).sum(), expected, atol=1e-5
    )
