import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import matfac as mf
from tests.reference import rating_models as reference

CONVERGED = {"reg": 0.2, "max_iter": 3000, "tol": 0, "learning_rate": 0.1}


def with_thresholds(unknowns, model):
    link = model.snapshot.link
    return unknowns | {"shared": link.shared.astype(float), "own": link.own.astype(float)}


@pytest.mark.parametrize("rank", [2, 50])
def test_training_reaches_a_stationary_point_of_the_objective(
    tiny, unknowns_of, assert_stationary, rank
):
    model = mf.MMMF(rank, **CONVERGED).fit(tiny.events)
    x = with_thresholds(unknowns_of(model), model)

    def objective(x):
        return reference.mmmf(x, tiny.matrix - 1, 0.2)

    assert_stationary(objective, x)
    assert model.history_["loss"][-1] == pytest.approx(objective(x) / len(tiny.events), rel=2e-3)
    passed = (reference.scores(x)[3, :, None] > model.thresholds_[3]).sum(1)
    assert_array_equal(model.predict(3, np.arange(16)), 1 + passed)


def test_fold_in_minimises_the_objective_at_the_shared_thresholds(
    tiny, unknowns_of, assert_stationary
):
    model = mf.MMMF(2, reg=0.2).fit(tiny.events)
    snapshot, x = model.snapshot, with_thresholds(unknowns_of(model), model)
    users = snapshot.fold_in.solve(snapshot, snapshot.history.pairs, None, "user", 1)
    x |= {"p": users.factors, "b_user": users.biases, "own": 0 * x["own"]}
    assert_stationary(lambda x: reference.mmmf(x, tiny.matrix - 1, 0.2), x, ["p", "b_user"], 0.01)


def test_thresholds_learn_how_each_user_uses_the_scale(stars):
    """Even users give only 1 and 5, and odd users only 2 to 4."""
    users, items = np.nonzero(np.random.default_rng(0).random((400, 150)) < 0.5)
    truth = stars.truth[users, items]
    values = np.where(users % 2, (3 + truth).round().clip(2, 4), 3 + 2 * np.sign(truth))
    events = mf.Interactions.from_arrays(users, items, values)
    model = mf.MMMF(4).fit(events.take(users > 1)).update(events.take(users <= 1))
    spans = np.ptp(model.thresholds_, axis=1)
    assert spans[::2].max() < spans[1::2].min()


def test_only_the_order_of_the_values_matters(stars):
    frame = stars.events.to_frame()
    plain, warped = (mf.MMMF(4).fit(frame.assign(value=v)) for v in (frame.value, 10**frame.value))
    assert_allclose(warped.predict(0, np.arange(150)), 10 ** plain.predict(0, np.arange(150)))


def test_many_values_are_grouped_into_levels(stars):
    users, items = np.nonzero(stars.is_rated)
    train, test = mf.split(mf.Interactions.from_arrays(users, items, stars.truth[users, items]))
    model = mf.MMMF(4).fit(train)
    assert len(model.levels_) == 17
    assert (
        mf.evaluate(model, test)["mae"] < 0.5 * mf.evaluate(mf.Baseline().fit(train), test)["mae"]
    )


def test_an_update_that_renumbers_the_users_keeps_their_thresholds(stars):
    model = mf.MMMF(4).fit(stars.events)
    updated = copy.copy(model).update(mf.Interactions.from_arrays(["new"], [1], [4]))
    assert_array_equal(updated.thresholds_[updated.user_ids_ == "77"][0], model.thresholds_[77])
