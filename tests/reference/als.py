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
