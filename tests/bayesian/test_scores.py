"""The compressed posterior mean, against dense matrices."""

import numpy as np
import pytest

from matfac.solvers.gibbs.scores import Scores

SIZES = 30, 20
SHARES = [np.random.default_rng(0).dirichlet(np.full(n, 3)).astype(np.float32) for n in SIZES]


def made_stacks(seed, rank=4):
    """The rows, then an intercept, then one coefficient; row 0 is the sum of those two."""
    rng = np.random.default_rng(seed)
    stacks = [rng.normal(0.3, 1, (n + 2, rank + 1)).astype(np.float32) for n in SIZES]
    for stack in stacks:
        stack[0] = stack[-2] + stack[-1]
    return stacks


def dense(scores):
    users, items = (stack[:n] for stack, n in zip(scores.stacks, SIZES, strict=True))
    return scores.offset + users[:, :1] + items[:, 0] + users[:, 1:] @ items[:, 1:].T


def test_centring_keeps_the_scores_and_makes_the_zero_row_the_average():
    scores = Scores.centred(made_stacks(1), SHARES)
    expected = dense(Scores(0.0, made_stacks(1)))
    np.testing.assert_allclose(dense(scores), expected, atol=1e-5)
    averages = scores.offset + scores.stacks[1][:20, 0]
    np.testing.assert_allclose(averages, SHARES[0] @ expected, atol=1e-5)


@pytest.mark.parametrize("rank", [1, 4, 8])
def test_a_mixture_is_truncated_to_its_weighted_svd(rank):
    first, second = (Scores.centred(made_stacks(seed), SHARES) for seed in (1, 2))
    mixed = first.mixed(second, 0.3)
    np.testing.assert_allclose(dense(mixed), 0.7 * dense(first) + 0.3 * dense(second), atol=1e-5)
    roots = np.sqrt(np.outer(*SHARES))
    product = mixed.stacks[0][:30, 1:] @ mixed.stacks[1][:20, 1:].T
    left, values, right = np.linalg.svd(roots * product)
    expected = dense(mixed) - product + left[:, :rank] * values[:rank] @ right[:rank] / roots
    truncated = mixed.truncated(rank, SHARES, 2)
    np.testing.assert_allclose(dense(truncated), expected, atol=1e-3)
    for stack in truncated.stacks:
        np.testing.assert_allclose(stack[0], stack[-2] + stack[-1], atol=1e-4)


def test_a_rank_above_both_dimensions_loses_nothing():
    scores = Scores.centred(made_stacks(3, rank=40), SHARES)
    np.testing.assert_allclose(dense(scores.truncated(40, SHARES, 1)), dense(scores), atol=1e-2)


def test_mean_squares_average_over_the_other_side():
    first, second = (Scores.centred(made_stacks(seed), SHARES) for seed in (1, 2))
    squares = (dense(first) - dense(second)) ** 2
    by_user, by_item = first.mean_squares(SHARES, 2, minus=second)
    np.testing.assert_allclose(by_user, squares @ SHARES[1], rtol=1e-4)
    np.testing.assert_allclose(by_item, SHARES[0] @ squares, rtol=1e-4)
