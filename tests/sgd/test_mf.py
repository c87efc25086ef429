import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import matfac as mf


def rmse(model, test):
    return mf.evaluate(model, test, ["rmse"])["rmse"]


def objective(model, train, reg, exponent):
    frame = train.to_frame()
    scale = frame.value.std(ddof=0)
    u, i = (
        np.searchsorted(model.user_ids_, frame.user),
        np.searchsorted(model.item_ids_, frame.item),
    )
    scores = model.offset_ + model.user_biases_[u] + model.item_biases_[i]
    scores += np.sum(model.user_factors_[u] * model.item_factors_[i], axis=1)
    total = np.sum((scores - frame.value) ** 2) / scale**2
    for rows, biases, factors in [
        (u, model.user_biases_, model.user_factors_),
        (i, model.item_biases_, model.item_factors_),
    ]:
        norms = (biases / scale) ** 2 + np.sum(factors**2, axis=1) / scale
        total += reg * np.bincount(rows) ** exponent @ norms
    return total / len(frame)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"solver": "sgd"},
        {"solver": "gd"},
        {"solver": "als"},
        {"step": "bold"},
        {"step": "constant"},
        {"biases": False},
        {"loss": "absolute"},
        {"penalty": "l1"},
        {"reg_exponent": 0},
        {"reg_exponent": 1},
    ],
    ids=str,
)
def test_defaults_come_near_the_noise(planted, settings):
    train, test = planted()
    assert rmse(mf.MF(**settings).fit(train), test) < 0.39


@pytest.mark.parametrize("noise, bound", [(0.02, 0.06), (1.0, 1.16), (10.0, 10.2)])
def test_the_penalty_follows_the_noise(planted, noise, bound):
    train, test = planted(noise=noise)
    assert rmse(mf.MF().fit(train), test) < bound


@pytest.mark.parametrize("exponent, reg", [(0, 5.0), (0.5, 0.6), (1, 0.07)])
def test_all_solvers_reach_the_stated_objective(planted, exponent, reg):
    train, _ = planted()
    shared = {"reg": reg, "reg_exponent": exponent, "tol": 0}
    best = objective(
        mf.MF(4, solver="als", row_solver="cholesky", max_iter=50, **shared).fit(train),
        train,
        reg,
        exponent,
    )
    for solver in ("dsgd", "sgd", "gd"):
        model = mf.MF(4, solver=solver, max_iter=200, **shared).fit(train)
        assert objective(model, train, reg, exponent) == pytest.approx(best, rel=2e-3)
        assert model.history_["loss"][-1] == pytest.approx(best, rel=2e-3)


def test_the_bold_driver_follows_its_rule(planted):
    passes = mf.MF(step="bold", reg=0.5, max_iter=60, tol=0).fit(planted()[0]).history_
    has_fallen = np.diff(passes["loss"])[:-1] < 0
    assert not has_fallen.all()
    assert_allclose(passes["step"][2:] / passes["step"][1:-1], np.where(has_fallen, 1.05, 0.5))


def test_gradient_descent_never_raises_the_objective(planted):
    model = mf.MF(solver="gd", reg=0.5, learning_rate=50, max_iter=60).fit(planted()[0])
    assert (np.diff(model.history_["loss"]) <= 0).all()
    assert model.history_["loss"][-1] < 0.5


@pytest.mark.parametrize(
    "settings", [{}, {"loss": "absolute"}, {"solver": "gd", "step": "constant"}]
)
def test_a_step_that_diverges_is_cut_back(planted, settings):
    train, test = planted()
    model = mf.MF(learning_rate=1e6, **settings).fit(train)
    assert model.history_["step"][-1] < 10
    assert rmse(model, test) < 0.45


def test_wild_outliers_leave_the_factors_finite(planted):
    train, _ = planted(observe=lambda scores: np.exp(6 * scores))
    for loss in ("squared", "kl"):
        assert np.isfinite(mf.MF(loss=loss).fit(train).user_factors_).all()


def test_long_tailed_values_are_still_learned(planted):
    train, test = planted(rank=2, noise=0, observe=lambda scores: np.exp(0.7 * scores))
    assert rmse(mf.MF().fit(train), test) < 0.7 * rmse(mf.Baseline().fit(train), test)


def test_the_absolute_loss_shrugs_off_outliers(planted):
    train, _ = planted(observe=lambda s: s + 10 * (np.random.default_rng(5).random(len(s)) < 0.03))
    errors = [rmse(mf.MF(loss=loss).fit(train), planted()[1]) for loss in ("absolute", "squared")]
    assert errors[0] < 0.7 * errors[1]


def test_the_logistic_loss_gives_calibrated_chances(planted):
    flip = np.random.default_rng(2).logistic
    train, test = planted(noise=0, observe=lambda s: 2 * s - 1 + flip(size=len(s)) > 0)
    pairs = test.to_frame()
    chances = mf.MF(loss="logistic").fit(train).predict(pairs.user, pairs.item)
    assert chances.std() > 0.12
    for half in (chances < np.median(chances), chances > np.median(chances)):
        assert chances[half].mean() == pytest.approx(pairs.value[half].mean(), abs=0.06)


@pytest.mark.parametrize("settings", [{"loss": "kl"}, {"nonnegative": True}])
def test_non_negative_fits_without_biases_are_plain_products(settings):
    random = np.random.default_rng(0)
    rates = random.gamma(1, 2, (200, 3)) @ random.gamma(1, 1, (3, 100))
    users, items = np.nonzero(random.random(rates.shape) < 0.5)
    counts = random.poisson(rates[users, items])
    model = mf.MF(8, biases=False, **settings).fit(
        mf.Interactions.from_arrays(users, items, counts)
    )
    assert model.user_factors_.min() >= 0 and model.item_factors_.min() >= 0
    product = model.user_factors_ @ model.item_factors_.T
    assert_allclose(
        model.predict(users, items), product[users, items].clip(0, counts.max()), 1e-4, 1e-5
    )
    assert np.linalg.norm(product - rates) < 0.2 * np.linalg.norm(rates)


def test_l1_zeroes_factors_and_no_penalty_fits_closest(planted):
    train, _ = planted()
    assert np.mean(mf.MF(penalty="l1", reg=0.1).fit(train).user_factors_ == 0) > 0.2
    assert rmse(mf.MF(penalty=None).fit(train), train) < 0.7 * rmse(mf.MF().fit(train), train)


def test_validation_stops_early_and_restores_the_best_pass(planted):
    train, test = planted(noise=1.0)
    model = mf.MF(reg=0.01, max_iter=100).fit(train, test)
    scores = model.history_["validation"]
    assert len(scores) < 50 and scores[-1] > scores.min()
    assert rmse(model, test) == pytest.approx(scores.min())


def test_seeds_differ_and_threads_do_not(planted):
    train, _ = planted(shape=(3000, 400))
    one, two, eight = (mf.MF(max_iter=4, n_threads=n).fit(train) for n in (1, 2, 8))
    assert_array_equal(one.user_factors_, two.user_factors_)
    assert_array_equal(one.history_["loss"], eight.history_["loss"])
    assert not np.allclose(
        mf.MF(max_iter=4, random_state=1).fit(train).user_factors_, one.user_factors_
    )


def test_a_pipe_gets_no_progress_unless_asked(planted, capfd):
    mf.MF(max_iter=2).fit(planted()[0])
    assert capfd.readouterr() == ("", "")
    mf.MF(max_iter=2, verbose=True).fit(planted()[0])
    assert "pass 2/2" in capfd.readouterr().err


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"n_components": 0}, "n_components"),
        ({"solver": "adam"}, "solver"),
        ({"reg": -1}, "reg"),
        ({"reg": "big"}, "reg"),
        ({"n_bands": 12}, "power of two"),
        ({"n_threads": 0}, "n_threads"),
        ({"solver": "als", "loss": "absolute"}, "squared loss"),
        ({"loss": "kl"}, "at least 0"),
        ({"loss": "logistic"}, "from 0 to 1"),
    ],
)
def test_bad_settings_name_their_cause(planted, settings, cause):
    with pytest.raises(ValueError, match=cause):
        mf.MF(**settings).fit(planted()[0])


@pytest.mark.parametrize(
    "train, test, bound",
    [
        ("ml-1m/train.csv.gz", "ml-1m/test.csv.gz", 0.838),
        ("ml-100k/u1.base", "ml-100k/u1.test", 0.916),
    ],
)
def test_default_accuracy_on_movielens(data_dir, train, test, bound):
    model = mf.MF().fit(mf.read_interactions(data_dir / train))
    assert rmse(model, mf.read_interactions(data_dir / test)) < bound


@pytest.mark.parametrize("solver", ["dsgd", "als"])
def test_sparse_data_with_only_user_biases_is_fitted_about_as_well_as_by_baseline(solver):
    random = np.random.default_rng(0)
    users, items = random.integers(4000, size=(2, 12_000))
    values = random.normal(0, 1, 4000)[users] + random.normal(0, 0.4, len(users))
    train, test = mf.split(mf.Interactions.from_arrays(users, items, values), test_size=0.2)
    assert rmse(mf.MF(solver=solver).fit(train), test) < 1.05 * rmse(mf.Baseline().fit(train), test)
