from dataclasses import replace

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp

from matfac.runtime.sparse import Csr
from matfac.solvers.rows import Cholesky, ConjugateGradient, NonNegative, RowProblem, half_sweep
from tests.reference import als

EXACT_WAYS = [Cholesky(), ConjugateGradient(steps=500, tolerance=1e-7)]
WAYS = [Cholesky(), ConjugateGradient(2), ConjugateGradient(1, relaxation=1.5), NonNegative()]


def make(kind, rank, dtype=np.float32, shape=(23, 150)):
    """Return a problem, a starting point, and the problem as the reference takes it."""
    rng = np.random.default_rng(rank)
    mask = rng.random(shape) < np.linspace(0, 1, shape[0])[:, None]
    values = mask * rng.uniform(1, 4, shape)
    fixed = (rng.normal(size=(shape[1], rank)) / np.sqrt(rank)).astype(dtype)
    cells = Csr.from_scipy(sp.csr_array(values), dtype)
    problem = RowProblem(cells, fixed, rng.uniform(0.5, 2, shape[0]))
    weights, targets, means = mask * 1.0, values, np.zeros((shape[0], rank))
    penalties = problem.penalties[:, None] * np.ones(rank)
    if kind == "weighted":
        weights, shifts = mask * rng.uniform(0, 3, shape), rng.normal(size=shape[1])
        means, by_column = rng.normal(size=means.shape), rng.uniform(1, 2, rank)
        targets, penalties = values - shifts, penalties * by_column
        problem = replace(
            problem, weights=weights[mask], shifts=shifts, means=means, column_penalties=by_column
        )
    elif kind != "plain":
        if kind == "diagonal":
            fixed = (fixed @ np.linalg.eigh(fixed.T @ fixed)[1]).astype(dtype)
        gram = fixed.T @ fixed
        weights, targets = np.where(mask, values, 1), mask * 1.0
        problem = replace(problem, fixed=fixed, gram=gram if kind == "gram" else [np.diag(gram)])
    start = rng.random((shape[0], rank)).astype(dtype)
    return problem, start, (weights, targets, fixed.astype(float), penalties), means


kinds = pytest.mark.parametrize("kind", ["plain", "weighted", "gram", "diagonal"])


@kinds
@pytest.mark.parametrize("way", EXACT_WAYS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rank", [1, 5, 32, 40, 64, 65, 100, 128, 140])
def test_solutions_match_the_normal_equations(kind, way, dtype, rank):
    problem, rows, dense, means = make(kind, rank, dtype)
    half_sweep(problem, rows, way, 2)
    tolerance = 2e-4 if dtype == np.float32 else 1e-5
    np.testing.assert_allclose(rows, als.solve_rows(*dense, means), atol=tolerance)


@kinds
@pytest.mark.parametrize("way", WAYS)
def test_the_reported_loss_is_the_objective_and_falls(kind, way):
    problem, rows, dense, means = make(kind, 20)
    before = als.row_losses(*dense, rows, means)
    losses = half_sweep(problem, rows, way, 2)
    np.testing.assert_allclose(losses, als.row_losses(*dense, rows, means), rtol=1e-4, atol=1e-3)
    assert (losses < before).all()


@pytest.mark.parametrize("n_free", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nonnegative_solves_match_bounded_least_squares(n_free, dtype):
    problem, rows, (weights, targets, fixed, penalties), means = make("weighted", 9, dtype)
    half_sweep(problem, rows, NonNegative(1000, 0, n_free), 2)
    low = np.r_[np.zeros(9 - n_free), np.full(n_free, -np.inf)]
    for i, row in enumerate(rows):
        roots = np.sqrt(np.r_[weights[i], penalties[i]])
        design = roots[:, None] * np.vstack([fixed, np.eye(9)])
        goal = roots * np.r_[targets[i], means[i]]
        best = scipy.optimize.lsq_linear(design, goal, (low, np.inf), method="bvls")
        np.testing.assert_allclose(row, best.x, atol=1e-4)


@pytest.mark.parametrize("kind", ["plain", "gram"])
@pytest.mark.parametrize("way", WAYS)
def test_a_band_of_rows_gets_the_same_bits(kind, way):
    problem, start, _, _ = make(kind, 24, shape=(900, 200))
    whole, band, marked = start.copy(), start[101:600].copy(), start.copy()
    losses = half_sweep(problem, whole, way, 3)
    rows = np.arange(101, 600)
    part = replace(problem, cells=problem.cells.take_rows(rows), penalties=problem.penalties[rows])
    assert np.array_equal(half_sweep(part, band, way, 1), losses[rows])
    assert np.array_equal(band, whole[rows])
    active = np.arange(900) % 3 == 0
    half_sweep(replace(problem, active=active), marked, way, 2)
    assert np.array_equal(marked, np.where(active[:, None], whole, start))


@pytest.mark.parametrize("way", EXACT_WAYS)
def test_rows_with_fewer_cells_than_unknowns_and_no_penalty_fit_them(way):
    for rank in range(25, 65):
        problem, rows, (weights, targets, fixed, _), _ = make("plain", rank, shape=(30, 12))
        half_sweep(replace(problem, penalties=0.0), rows, way, 1)
        assert np.abs(weights * (targets - rows @ fixed.T)).max() < 0.01
        assert np.abs(rows).max() < 1000


@pytest.mark.parametrize("way", EXACT_WAYS)
def test_a_gram_matrix_with_row_weights_is_a_penalty(way):
    problem, rows, (weights, targets, fixed, penalties), _ = make("plain", 20)
    shares = np.linspace(0, 2, len(rows))
    half_sweep(replace(problem, gram=fixed.T @ fixed, gram_weights=shares), rows, way, 1)
    total = weights + shares[:, None]
    expected = als.solve_rows(total, weights * targets / total.clip(1e-9), fixed, penalties)
    np.testing.assert_allclose(rows, expected, atol=2e-4)


def test_shapes_are_checked():
    problem, rows, _, _ = make("plain", 4)
    with pytest.raises(ValueError, match="disagree in shape"):
        half_sweep(replace(problem, shifts=np.ones(3)), rows, Cholesky(), 1)
