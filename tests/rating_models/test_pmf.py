import numpy as np
import pytest
from numpy.testing import assert_allclose

import matfac as mf
from tests.reference import rating_models as reference


@pytest.mark.parametrize("adaptive_means", [False, True])
@pytest.mark.parametrize(("link", "noise"), [("logistic", 0.02), ("identity", 0.5)])
def test_training_and_fold_in_find_the_most_probable_rows(
    tiny, unknowns_of, assert_stationary, link, noise, adaptive_means
):
    variances = {"noise": noise, "user": 0.3, "item": 0.6, "bias": 0.2}
    settings = {f"{name}_variance": variance for name, variance in variances.items()}
    settings |= {"max_iter": 2000, "tol": 0, "learning_rate": 0.01 / noise}
    model = mf.PMF(2, link=link, adaptive_means=adaptive_means, **settings).fit(tiny.events)
    ratings, offset = (tiny.matrix - np.nanmean(tiny.matrix)) / np.nanstd(tiny.matrix), 0.0
    if link == "logistic":
        ratings = (tiny.matrix - 1) / 4
        offset = np.log(np.nanmean(ratings) / (1 - np.nanmean(ratings)))
    x = unknowns_of(model)
    means = {"m_user": adaptive_means * x["p"].mean(0), "m_item": adaptive_means * x["q"].mean(0)}

    def objective(x):
        return reference.pmf(x | means, ratings, link, offset, **variances)

    assert_stationary(objective, x)
    assert model.history_["loss"][-1] == pytest.approx(objective(x) / len(tiny.events), rel=2e-3)
    if link == "logistic":
        expected = 1 + 4 / (1 + np.exp(-offset - reference.scores(x)[3]))
        assert_allclose(model.predict(3, np.arange(16)), expected, atol=1e-5)
    items = np.flatnonzero(tiny.is_rated[3])
    folded = model.recommend_for(items, tiny.all[3, items])
    assert_allclose(folded.scores, model.recommend(3).scores, atol=0.01)


@pytest.mark.parametrize("link", ["logistic", "identity"])
@pytest.mark.parametrize("noise", [0.3, 1.0])
def test_the_noise_variance_adapts_to_the_data(link, noise):
    random = np.random.default_rng(0)
    truth = random.normal(size=(400, 2)) @ random.normal(size=(2, 200))
    values = (2 * np.tanh(truth / 3) + random.normal(0, noise, truth.shape)).ravel()
    events = mf.Interactions.from_arrays(*np.indices(truth.shape).reshape(2, -1), values)
    model = mf.PMF(4, link=link).fit(events)
    unit = np.ptp(values) if link == "logistic" else values.std()
    assert unit * np.sqrt(model.noise_variance_) == pytest.approx(noise, rel=0.2)


def test_a_given_variance_stays_while_the_others_adapt(stars):
    model = mf.PMF(4, user_variance=0.25).fit(stars.events)
    assert model.user_variance_ == pytest.approx(0.25)
    assert model.item_variance_ != pytest.approx(0.25)
    assert mf.PMF(4, noise_variance=0.02).fit(stars.events).noise_variance_ == 0.02


def test_adaptive_means_stand_in_for_biases(stars):
    random = np.random.default_rng(0)
    users, items = np.nonzero(stars.is_rated)
    values = random.normal(size=150)[items] + random.normal(0, 0.3, len(items))
    train, test = mf.split(mf.Interactions.from_arrays(users, items, values))
    fixed, adaptive = (
        mf.PMF(4, biases=False, adaptive_means=adapts).fit(train) for adapts in (False, True)
    )
    assert mf.evaluate(adaptive, test)["rmse"] < mf.evaluate(fixed, test)["rmse"]
    assert not adaptive.item_biases_.any()
    newcomer = adaptive.predict([0] + ["new"] * len(items), [0, *items])[1:]
    assert np.corrcoef(newcomer, values)[0, 1] > 0.9
