"""Alternating least squares, from the equations, on dense arrays."""

import numpy as np


def solve_rows(weights, targets, fixed, penalties, means=None):
    """For each row, minimise Σ_j weight_j (target_j - x·fixed_j)² + Σ_d penalty_d (x_d - m_d)²."""
    penalties = np.broadcast_to(penalties, (len(weights), fixed.shape[1]))
    means = np.zeros(penalties.shape) if means is None else means
    rows = []
    for weight, target, penalty, mean in zip(weights, targets, penalties, means, strict=True):
        normal = fixed.T @ (weight[:, None] * fixed) + np.diag(penalty)
        rows.append(np.linalg.solve(normal, fixed.T @ (weight * target) + penalty * mean))
    return np.array(rows)


def row_losses(weights, targets, fixed, penalties, rows, means=0):
    errors = targets - rows @ fixed.T
    return (weights * errors**2).sum(1) + (penalties * (rows - means) ** 2).sum(1)


def implicit_problem(counts, alpha, reg, exponent, strength=np.log1p):
    """Return every cell's confidence and target, and the penalties of the users and the items."""
    confidences = np.where(counts > 0, 1 + alpha * strength(counts), 1)
    penalties = [reg * confidences.sum(axis)[:, None] ** exponent for axis in (1, 0)]
    return confidences, (counts > 0) * 1.0, *penalties


def objective(weights, targets, user_penalties, item_penalties, users, items):
    paid = (item_penalties * items**2).sum()
    return row_losses(weights, targets, items, user_penalties, users).sum() + paid


def implicit_als(weights, targets, user_penalties, item_penalties, rank, passes, seed=0):
    users = np.random.default_rng(seed).normal(0, 0.1, (len(weights), rank))
    for _ in range(passes):
        items = solve_rows(weights.T, targets.T, users, item_penalties)
        users = solve_rows(weights, targets, items, user_penalties)
    return users, items


def solve_biased_rows(mask, ratings, other, penalties):
    """Rows are factors and then a bias: ratings ≈ p·q + b_row + b_other."""
    fixed = np.column_stack([other[:, :-1], np.ones(len(other))])
    return solve_rows(mask, ratings - other[:, -1], fixed, penalties)


def explicit_als(mask, ratings, reg, exponent, rank, passes, seed=0):
    """Fit standardised ratings where `mask` is 1; return the rows and the objective."""
    user_penalties, item_penalties = (reg * mask.sum(axis)[:, None] ** exponent for axis in (1, 0))
    users = np.random.default_rng(seed).normal(0, 0.1, (len(mask), rank + 1))
    for _ in range(passes):
        items = solve_biased_rows(mask.T, ratings.T, users, item_penalties)
        users = solve_biased_rows(mask, ratings, items, user_penalties)
    errors = ratings - users[:, :-1] @ items[:, :-1].T - users[:, -1:] - items[:, -1]
    paid = (user_penalties * users**2).sum() + (item_penalties * items**2).sum()
    return users, items, (mask * errors**2).sum() + paid
