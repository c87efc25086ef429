"""Each draw of the sampler, against a posterior that is known in closed form."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.stats

from matfac.data.ids import IdIndex
from matfac.runtime.memory import padded
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.solvers.gibbs.chain import Chain
from matfac.solvers.gibbs.design import Design
from matfac.solvers.gibbs.draws import Draw, SampledRows
from matfac.solvers.gibbs.ordinal import OrdinalRatings
from matfac.solvers.rows import RowProblem, half_sweep
from tests.reference.gibbs import linear_posterior

reflections = pytest.mark.parametrize("reflection", [0.0, 0.8])


def assert_drawn_from(samples, mean, covariance, tolerance):
    """Whitened by the posterior, the samples must be standard normal."""
    white = np.linalg.solve(np.linalg.cholesky(covariance), (samples - mean).T)
    np.testing.assert_allclose(white.mean(axis=1), 0, atol=tolerance)
    np.testing.assert_allclose(np.cov(white), np.eye(len(mean)), atol=1.5 * tolerance)
    assert abs(scipy.stats.kurtosis(white, axis=None)) < 5 * np.sqrt(24 / white.size)


def copies_of_one_row(n_rows, count, rank, rng):
    """Return a problem whose rows are all alike, the columns' weights, and their posterior."""
    fixed = (0.2 + rng.normal(0, 0.5, (count, rank))).astype(np.float32)
    values, shifts, mean = rng.normal(size=count), rng.normal(size=count), rng.normal(size=rank)
    weights, priors = rng.uniform(0.3, 3, count).astype(np.float32), rng.uniform(2, 9, rank)
    cells = Csr.from_scipy(sp.csr_array(np.tile(values, (n_rows, 1))), np.float32)
    means = np.tile(mean, (n_rows, 1))
    problem = RowProblem(cells, fixed, 0.7, column_penalties=priors, shifts=shifts, means=means)
    return problem, weights, linear_posterior(fixed, values - shifts, weights / 0.7, mean, priors)


@reflections
@pytest.mark.parametrize(("count", "rank"), [(0, 3), (5, 2), (37, 19)])
def test_rows_follow_their_posterior(count, rank, reflection):
    rng = np.random.default_rng(0)
    problem, weights, (mean, covariance) = copies_of_one_row(4000, count, rank, rng)
    rows, centres = (padded(np.zeros((4000, rank), np.float32)) for _ in range(2))
    for _ in range(50):
        way = SampledRows(Draw.overrelaxed(reflection, rng), weights, centres)
        half_sweep(problem, rows, way, 2)
    assert_drawn_from(rows[:, :rank], mean, covariance, 0.06)
    np.testing.assert_allclose(centres[:, :rank].mean(axis=0), mean, atol=0.02)
    assert not rows[:, rank:].any()


@pytest.mark.parametrize(("count", "rank"), [(1, 1), (16, 16), (17, 5), (300, 40)])
def test_without_noise_a_row_descends_to_its_mode(count, rank):
    problem, weights, (mean, covariance) = copies_of_one_row(
        2, count, rank, np.random.default_rng(1)
    )
    rows, centres, variances = (padded(np.zeros((2, rank), np.float32)) for _ in range(3))
    residuals = np.empty(2 * count, np.float32)
    way = SampledRows(Draw(0.0, 0.0, 0), weights, centres, variances, residuals)
    for _ in range(300):
        losses = half_sweep(problem, rows, way, 1)
    errors = problem.cells.values[:count] - problem.shifts - problem.fixed @ mean
    np.testing.assert_allclose(rows[1, :rank], mean, atol=1e-4)
    np.testing.assert_allclose(residuals[count:], errors, atol=1e-3)
    np.testing.assert_allclose(losses, weights @ errors**2, rtol=1e-3)
    np.testing.assert_allclose(1 / variances[1, :rank], np.linalg.inv(covariance).diagonal(), 1e-4)


@reflections
def test_coefficients_follow_their_posterior(reflection):
    rng = np.random.default_rng(2)
    design = rng.normal(size=(31, 6)) * (rng.random((31, 6)) < 0.5)
    targets, groups = rng.normal(size=31), np.array([1, 1, 2, 2, 2, 2], np.int32)
    # Every column is the same regression, and so an independent chain.
    remainders, precisions = (
        np.tile(np.float32(column)[:, None], 4000) for column in (targets, [2, 0.5, 30])
    )
    coefficients = np.zeros((6, 4000), np.float32)
    features = Csr.from_scipy(sp.csr_array(design.T), np.float32)
    for _ in range(40):
        draw = Draw.overrelaxed(reflection, rng)
        core.draw_coefficients(features, groups, precisions, draw, coefficients, remainders, 2)
    posterior = linear_posterior(design, targets, 2, 0, precisions[groups, 0])
    assert_drawn_from(coefficients.T, *posterior, 0.06)
    np.testing.assert_allclose(remainders, targets[:, None] - design @ coefficients, atol=1e-4)


@reflections
def test_time_effects_follow_their_posterior(reflection):
    rng = np.random.default_rng(3)
    values, weights = np.float32([1.5, -0.5, 2]), np.float32([1, 2, 4])
    members = np.arange(15000, dtype=np.int32).reshape(3, -1).T.ravel()
    bins = np.arange(0, 15001, 3), members, weights.repeat(5000)
    residuals, (effects, centres) = values.repeat(5000), np.zeros((2, 5000), np.float32)
    for _ in range(30):
        draw = Draw.overrelaxed(reflection, rng)
        total = core.draw_effects(*bins, 3.0, draw, effects, centres, residuals, 2)
    mean, covariance = linear_posterior(np.ones((3, 1)), values, weights, 0, np.array([3.0]))
    assert_drawn_from(effects[:, None], mean, covariance, 0.05)
    np.testing.assert_allclose(centres, mean[0], atol=1e-5)
    np.testing.assert_allclose(residuals, values.repeat(5000) - np.tile(effects, 3), atol=1e-5)
    assert total == pytest.approx(15000 * covariance[0, 0], rel=1e-5)


def test_the_prior_learns_the_variances_of_remainders_and_coefficients():
    rng = np.random.default_rng(4)
    sets = sp.csr_array(rng.random((400, 3000)) < 0.02)
    rated = np.flatnonzero(sets.sum(axis=0))
    implicit = Csr.from_scipy(sets[:, rated], np.float32)
    design = Design.build("user", IdIndex(np.arange(3000)), rated, None, implicit)
    chain = Chain(design, 2, rng)
    own, regressed = np.array([0.3, 0.1, 0.5]), np.array([0.2, 0.6, 0.4])
    matrix = (sets[:, rated] / np.sqrt(sets[:, rated].sum(axis=0))).T
    chain.rows[:, :3] = matrix @ rng.normal(0, regressed, (400, 3))
    chain.rows[:, :3] += rng.normal(0, own, (len(rated), 3))
    deviations = []
    for _ in range(150):
        chain.draw_prior(Draw.overrelaxed(0.5, rng), rng, 1)
        deviations.append(chain.precisions[[0, 2], :3] ** -0.5)
    np.testing.assert_allclose(np.mean(deviations[50:], axis=0), [own, regressed], rtol=0.1)


@pytest.mark.parametrize(
    "bounds", [(-1, 0.5), (-0.3, 3), (0.5, 1), (2, np.inf), (-np.inf, -9), (20, 20.2), (-9, 9)]
)
def test_latents_are_truncated_normals(bounds):
    scores, deviations, latents = np.float32([1, 2, 0]).repeat(20_000).reshape(3, -1)
    edges = 1 + 2 * np.array(bounds, float)
    core.draw_latents(scores, deviations, np.zeros(20_000, np.uint8), edges, 0, latents, 2)
    assert scipy.stats.kstest(latents, scipy.stats.truncnorm(*bounds, 1, 2).cdf).pvalue > 1e-3


def test_cutpoints_are_recovered_and_latents_lie_between_them():
    rng = np.random.default_rng(5)
    scores, deviations = rng.normal(size=50_000), rng.uniform(0.4, 1, 50_000)
    truth = np.array([-1.5, -0.2, 0.1, 2.0])
    levels = truth.searchsorted(rng.normal(scores, deviations))
    cutpoints, latents = OrdinalRatings(10.0 * levels).draw(
        *np.float32([scores, deviations]), rng, 2
    )
    np.testing.assert_allclose(cutpoints, truth, atol=0.04)
    assert np.mean(cutpoints.searchsorted(latents) == levels) > 0.9999
