"""The grid, the schedule and the steps, against the equations."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import matfac as mf
from matfac.data.history import History
from matfac.solvers.job import Job
from matfac.solvers.objective import RatingObjective
from matfac.solvers.sgd.descent import GradientDescent
from matfac.solvers.sgd.rows import Pace
from matfac.solvers.sgd.schedule import draw_strata, in_groups
from matfac.solvers.sgd.solver import SgdSettings, SgdSolver
from tests.reference import sgd as reference


def make_solver(objective, settings, kind=SgdSolver, shape=(30, 50), n_threads=3):
    random = np.random.default_rng(1)
    users, items = np.nonzero(random.random(shape) < 0.4)
    values = (
        random.random(len(users))
        if objective.loss == "logistic"
        else random.uniform(1, 5, len(users))
    )
    history = History.from_interactions(mf.Interactions.from_arrays(users, items, values), False, 1)
    return kind(Job(label="", history=history, seed=3, n_threads=n_threads), objective, settings)


def reference_sides(solver, reg):
    sides = zip(solver.executor.gather(1.0), solver.counts, strict=True)
    exponent = solver.objective.reg_exponent
    return [reference.Side(side.factors, side.biases, n, reg, exponent) for side, n in sides]


def bounds(solver):
    return {"l1": solver.rule.l1, "least": (solver.rule.least_factor, solver.rule.least_bias)}


def assert_same_rows(solver, expected):
    for side, wanted in zip(solver.executor.gather(1.0), expected, strict=True):
        assert_allclose(side.factors, wanted.factors, atol=2e-5)
        assert_allclose(side.biases, wanted.biases, atol=2e-5)


def batches_in_order(solver, strata):
    """List a pass's ratings from the bands alone, as the reference takes them."""
    pairs, (users, items) = (
        solver.scaling.standardise(solver.job.history.pairs),
        solver.executor.layout.bands,
    )
    for user_band, item_band, _ in strata.reshape(-1, 3):
        band = set(items.order[items.starts[item_band] : items.starts[item_band + 1]])
        for user in users.order[users.starts[user_band] : users.starts[user_band + 1]]:
            row = pairs.take_rows(np.array([user]))
            ratings = [
                (i, float(v)) for i, v in zip(row.columns, row.values, strict=True) if i in band
            ]
            for start in range(0, len(ratings), solver.rule.step_ratings):
                yield user, ratings[start : start + solver.rule.step_ratings]


OBJECTIVES = [
    *(RatingObjective(rank) for rank in (3, 32, 40, 64, 70, 100, 128, 150)),
    *(RatingObjective(rank, loss) for rank in (5, 64) for loss in ("absolute", "logistic")),
    RatingObjective(5, "kl", nonnegative=True),
    RatingObjective(5, nonnegative=True, biases=False),
    RatingObjective(5, penalty="l1"),
    RatingObjective(5, reg_exponent=0),
    RatingObjective(5, reg_exponent=1),
]


@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
def test_a_pass_matches_the_reference_step_for_step(objective):
    solver = make_solver(objective, SgdSettings(5, reg=0.05, n_bands=2))
    expected = reference_sides(solver, 0.05)
    steps = (0.02, 0.01), (0.03, 0.015)
    paces = [Pace(*pair, 0.05, solver.rule.l1) for pair in steps]
    for index in range(2):
        strata = draw_strata(2, 0, index)
        totals = solver.executor.run(strata, solver.rule, paces)
        batches = batches_in_order(solver, strata)
        loss = reference.sgd_steps(
            *expected, batches, objective.loss, steps, solver.rule.offset, **bounds(solver)
        )
        assert totals.loss == pytest.approx(loss, rel=1e-4)
    assert_same_rows(solver, expected)


@pytest.mark.parametrize(
    "objective",
    [o for o in OBJECTIVES if o.rank == 5 and o.biases and o.loss != "logistic"],
    ids=str,
)
def test_gradient_descent_matches_the_reference(objective):
    settings = SgdSettings(5, reg=0.05, step="constant", learning_rate=0.1)
    solver = make_solver(objective, settings, GradientDescent)
    expected, pairs = (
        reference_sides(solver, 0.05),
        solver.scaling.standardise(solver.job.history.pairs),
    )
    for index in range(3):
        solver.run_pass(index)
        cells = pairs.rows(), pairs.columns
        reference.gradient_step(
            *expected, cells, pairs.values.astype(float), objective.loss, 0.1, **bounds(solver)
        )
    assert_same_rows(solver, expected)


def test_damped_steps_match_the_reference():
    solver = make_solver(RatingObjective(5), SgdSettings(5, reg=0.05, n_bands=2))
    solver.safer_step()
    expected, steps, strata = reference_sides(solver, 0.05), [(2.0, 0.01)] * 2, draw_strata(2, 0, 0)
    solver.executor.run(strata, solver.rule, [Pace(*pair, 0.05) for pair in steps])
    reference.sgd_steps(*expected, batches_in_order(solver, strata), "squared", steps, damped=True)
    assert_same_rows(solver, expected)


@given(log_bands=st.integers(0, 6), index=st.integers(0, 99))
def test_a_pass_is_a_latin_square_whose_groups_keep_to_themselves(log_bands, index):
    n = 2**log_bands
    strata = draw_strata(n, 7, index)
    assert (np.sort(strata[..., 1], axis=0) == np.arange(n)[:, None]).all()
    assert (np.sort(strata[..., 1], axis=1) == np.arange(n)).all()
    for size in 2 ** np.arange(log_bands + 1):
        assert (np.ptp(in_groups(strata, size)[..., :2] // size, axis=2) == 0).all()


def test_strata_differ_between_passes_and_bands_hold_equal_shares():
    assert len({draw_strata(16, 0, index)[..., 1].tobytes() for index in range(10)}) == 10
    solver = make_solver(RatingObjective(3), SgdSettings(1, n_bands=4), shape=(900, 300))
    for counts, bands in zip(solver.counts, solver.executor.layout.bands, strict=True):
        shares = np.add.reduceat(counts[bands.order], bands.starts[:-1]) / counts.sum()
        assert_allclose(shares, 0.25, atol=0.005)


def test_every_rating_is_visited_once_as_learned_or_held_out():
    solver = make_solver(RatingObjective(3), SgdSettings(1, n_bands=2), shape=(1300, 40))
    still, strata = [Pace(0, 0, 0)] * 2, draw_strata(2, 0, 0)
    pairs = solver.job.history.pairs
    scores = solver.snapshot().scores(pairs.rows(), pairs.columns, 1)
    squares = np.sum((scores - pairs.values) ** 2) / solver.scaling.scale**2
    whole = solver.executor.run(strata, solver.rule, still)
    assert (whole.n_learned, whole.loss) == (pairs.size, pytest.approx(squares, rel=1e-5))
    parted = solver.executor.run(strata, solver.rule._replace(holds_out=True), still)
    assert parted.n_held == pytest.approx(1000, rel=0.15)
    assert parted.n_learned + parted.n_held == pairs.size
    assert parted.loss + parted.held_squared_error == pytest.approx(squares, rel=1e-5)


def test_any_grouping_and_thread_count_gives_the_same_bits():
    results = []
    for size, n_threads in itertools.product([1, 4, 8], [1, 5]):
        solver = make_solver(
            RatingObjective(8), SgdSettings(1, n_bands=8), shape=(2500, 60), n_threads=n_threads
        )
        blocks = in_groups(draw_strata(8, 0, 0), size).reshape(1, -1, 3)
        solver.executor.run(blocks, solver.rule, solver.paces(0.1, 1.0))
        results.append(solver.snapshot().items.factors)
    for result in results[1:]:
        assert_array_equal(result, results[0])
