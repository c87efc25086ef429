"""Gaussian posteriors in closed form, and a plain Gibbs sampler for Bayesian MF."""

import numpy as np


def linear_posterior(design, targets, noise_precisions, prior_mean, prior_precisions):
    """Mean and covariance of x, where targets = design @ x + noise, under independent priors."""
    weighted = design.T * noise_precisions
    covariance = np.linalg.inv(weighted @ design + np.diag(prior_precisions))
    return covariance @ (weighted @ targets + prior_precisions * prior_mean), covariance


def posterior_mean(ratings, rank, sweeps, seed=0):
    """Average the scores of the last three quarters of the sweeps. NaN marks a missing rating."""
    rng = np.random.default_rng(seed)
    offset, scale = np.nanmean(ratings), np.nanstd(ratings)
    values = (ratings - offset) / scale
    sides = [rng.normal(0, 0.1, (size, rank + 1)) for size in ratings.shape]  # column 0 is the bias
    priors, noise, kept = [np.full(rank + 1, 5.0)] * 2, 1.0, []
    for sweep in range(sweeps):
        for side, matrix in enumerate([values, values.T]):
            other = sides[1 - side]
            design = np.column_stack([np.ones(len(other)), other[:, 1:]])
            for row, targets in enumerate(matrix - other[:, 0]):
                seen = np.isfinite(targets)
                mean, cov = linear_posterior(design[seen], targets[seen], noise, 0, priors[side])
                sides[side][row] = mean + np.linalg.cholesky(cov) @ rng.standard_normal(rank + 1)
            priors[side] = rng.gamma(1 + len(matrix) / 2, 2 / (0.1 + (sides[side] ** 2).sum(0)))
        users, items = sides
        scores = users[:, :1] + items[:, 0] + users[:, 1:] @ items[:, 1:].T
        errors = (values - scores)[np.isfinite(values)]
        noise = rng.gamma(1 + len(errors) / 2, 2 / (0.1 + errors @ errors))
        if sweep >= sweeps // 4:
            kept.append(scores)
    return offset + scale * np.mean(kept, axis=0)
