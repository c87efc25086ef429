"""The neighbourhood model on dense matrices, in which NaN marks a missing rating."""

import numpy as np


def similarities(residuals, n_neighbors, shrinkage):
    """Each row's largest positive shrunk cosines with the other rows; zero elsewhere."""
    present, filled = np.isfinite(residuals).astype(float), np.nan_to_num(residuals)
    unit = filled / np.linalg.norm(filled, axis=1, keepdims=True).clip(1e-6)
    shared = present @ present.T
    result = (unit @ unit.T * shared / (shared + shrinkage).clip(1e-30)).clip(0)
    np.fill_diagonal(result, 0)
    beyond = np.argsort(-result, axis=1, kind="stable")[:, n_neighbors:]
    np.put_along_axis(result, beyond, 0, axis=1)
    return result


def averages(residuals, n_neighbors, shrinkage, damping):
    """For each cell, the damped average of its column over the neighbours of its row."""
    weights = similarities(residuals, n_neighbors, shrinkage) ** 2
    return weights @ np.nan_to_num(residuals) / (damping + weights @ np.isfinite(residuals))
