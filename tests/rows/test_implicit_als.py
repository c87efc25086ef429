import datetime

import numpy as np
import pytest
import scipy.sparse as sp

import matfac as mf
from matfac.data.recency import decay, parse_half_life
from tests.reference import als

STRENGTHS = {"log": np.log1p, "linear": lambda counts: counts, "binary": np.sign}


def fit(counts, *rank, **settings):
    return mf.ImplicitALS(*rank, **settings).fit(sp.csr_array(counts))


@pytest.mark.parametrize("confidence", STRENGTHS)
@pytest.mark.parametrize(("reg", "exponent"), [(2.0, 0), (0.3, 0.5), (0.02, 1)])
@pytest.mark.parametrize("solver", ["cg", "cholesky"])
def test_it_reaches_the_reference_optimum(counts, confidence, reg, exponent, solver):
    settings = {"confidence": confidence, "reg": reg, "reg_exponent": exponent, "solver": solver}
    model = fit(counts, 3, alpha=3, max_iter=25, tol=0, **settings)
    problem = als.implicit_problem(counts, 3, reg, exponent, STRENGTHS[confidence])
    users, items = als.implicit_als(*problem, rank=3, passes=100)
    loss = als.objective(*problem, model.user_factors_, model.item_factors_)
    assert loss == pytest.approx(model.history_.loss[-1], rel=1e-5)
    assert loss == pytest.approx(als.objective(*problem, users, items), rel=1e-4)
    scores = model.user_factors_ @ model.item_factors_.T
    np.testing.assert_allclose(scores, users @ items.T, atol=5e-3)


@pytest.mark.parametrize("rank", [1, 20, 64, 300])
@pytest.mark.parametrize("reg", [0, 0.01, 100])
def test_the_loss_never_rises(counts, rank, reg):
    model = fit(counts, rank, alpha=10, reg=reg, max_iter=8, tol=0)
    losses = model.history_.loss
    assert (np.diff(losses) <= 1e-5 * counts.size).all()
    problem = als.implicit_problem(counts, 10, reg, 1)
    true_loss = als.objective(*problem, model.user_factors_, model.item_factors_)
    assert losses[-1] == pytest.approx(true_loss, rel=1e-4, abs=0.05)


def test_any_thread_count_gives_the_same_bits():
    counts = sp.random_array((3000, 1500), density=0.02, rng=np.random.default_rng(0))
    one, three = (mf.ImplicitALS(40, max_iter=3, n_threads=n).fit(counts) for n in (1, 3))
    assert np.array_equal(one.user_factors_, three.user_factors_)
    assert np.array_equal(one.item_factors_, three.item_factors_)
    assert np.array_equal(one.history_.loss, three.history_.loss)


def test_a_resumed_run_gives_the_same_bits(counts, tmp_path):
    data, path = sp.csr_array(counts), tmp_path / "run"
    model = mf.ImplicitALS(5, max_iter=6, tol=0)
    whole = model.fit(data).user_factors_
    model.fit(data, checkpoint=path, callback=lambda record: record["iteration"] == 2)
    assert np.array_equal(model.fit(data, checkpoint=path).user_factors_, whole)


@pytest.mark.parametrize("unit", [1, 1e6, 1e-6, 1e25])
@pytest.mark.parametrize("confidence", STRENGTHS)
def test_defaults_find_the_communities_at_any_scale(counts, unit, confidence):
    lists = fit(counts * unit, confidence=confidence).recommend_batch(n=3)
    assert (lists.user % 3 == lists.item % 3).mean() > 0.9


@pytest.mark.parametrize("counts", [[[1]], [[1, 2, 0]], np.ones((5, 4)), np.eye(6)])
def test_degenerate_logs_score_their_pairs_above_zero(counts):
    model, counts = fit(np.array(counts), 8), np.array(counts)
    assert (model.predict(*counts.nonzero()) > 0).all()


def test_chosen_settings_reproduce_the_fit(counts):
    auto = fit(counts)
    again = fit(counts, auto.n_components_, alpha=auto.alpha_, reg=auto.reg_)
    assert np.array_equal(auto.item_factors_, again.item_factors_)


def test_half_life_favours_current_items(counts):
    users, items = counts.nonzero()
    days = np.where(items % 2, 0, 100) + np.arange(len(items)) % 5
    times = np.datetime64("2024-01-01") + days.astype("timedelta64[D]")
    events = mf.Interactions.from_arrays(users, items, times=times)
    plain, recent = (mf.ImplicitALS(3, half_life=h).fit(events) for h in (None, "30d"))
    assert (plain.recommend_batch(n=2).item % 2).mean() > 0.3
    assert (recent.recommend_batch(n=2).item % 2).mean() < 0.1


@pytest.mark.parametrize(
    "spelling",
    [172_800, "172800", "2d", "2 Days", "48h", datetime.timedelta(2), np.timedelta64(2, "D")],
)
def test_half_life_spellings(spelling):
    assert parse_half_life(spelling) == 172_800


def test_decay_halves_with_each_half_life():
    assert decay(np.array([0.0, 10, 20, 40]), 10, now=20).tolist() == [0.25, 0.5, 1, 1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 0}, "n_components"),
        ({"alpha": -1}, "alpha"),
        ({"alpha": 1e20}, "greatest confidence"),
        ({"reg": float("nan")}, "reg"),
        ({"confidence": "square"}, "confidence"),
        ({"half_life": "3 fortnights"}, "units are"),
        ({"half_life": "3m"}, "units are"),
        ({"half_life": 0}, "above 0"),
        ({"half_life": "3d"}, "needs events with times"),
        ({"n_components": 10**8}, "GB of memory"),
    ],
)
def test_bad_settings_are_named(counts, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(counts, **settings)


def test_huge_confidences_converge_about_as_fast_as_exact_solves(counts):
    settings = {"confidence": "linear", "alpha": 40, "reg": 0.1, "reg_exponent": 0, "tol": 0}
    cg, exact = (fit(counts**3, 8, solver=name, **settings) for name in ("cg", "cholesky"))
    assert cg.history_.loss[-1] < 1.1 * exact.history_.loss[-1]
