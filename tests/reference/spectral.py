"""Truncated SVD, PCA, ICA, completion and window counts, straight from their equations."""

import numpy as np


def subspace_svd(matrix, rank, tol=1e-6, seed=0):
    """Orthogonal iteration on twice the rank, until the singular values settle. Returns S, Vh."""
    right = np.random.default_rng(seed).normal(size=(matrix.shape[1], 2 * rank))
    values = np.zeros(rank)
    while True:
        left = np.linalg.qr(matrix @ right).Q
        right, triangle = np.linalg.qr(matrix.T @ left)
        rotation, new, _ = np.linalg.svd(triangle)
        if np.allclose(new[:rank], values, rtol=tol, atol=0):
            return new[:rank], (right @ rotation[:, :rank]).T
        values = new[:rank]


def pca(samples):
    """Return the eigenvalues of the covariance, largest first, and its eigenvectors as rows."""
    variances, axes = np.linalg.eigh(np.cov(samples, rowvar=False))
    return variances[::-1], axes.T[::-1]


def bell_sejnowski(samples, rates=(0.1, 0.1, 0.05, 0.02, 0.005, 0.001), batch=20, seed=0):
    """Return the unmixing matrix by W += rate · ((1 - 2 logistic(W x)) xᵀ + W⁻ᵀ), on white data."""
    variances, axes = pca(samples)
    whitening = axes / np.sqrt(variances)[:, None]
    white, random = (samples - samples.mean(axis=0)) @ whitening.T, np.random.default_rng(seed)
    unmixing = np.eye(len(whitening))
    for rate in np.repeat(rates, 3):
        for x in np.array_split(random.permutation(white), len(white) // batch):
            score = 1 - 2 / (1 + np.exp(-x @ unmixing.T))
            unmixing += rate * (score.T @ x / len(x) + np.linalg.inv(unmixing).T)
    return unmixing @ whitening


def amari_distance(unmixing, mixing):
    """Return 0 if the product is a scaled permutation, and more the further it is from one."""
    power = (unmixing @ mixing) ** 2
    leaks = [np.mean(power.sum(axis) / power.max(axis) - 1) for axis in (0, 1)]
    return float(np.mean(leaks))


def soft_impute(matrix, penalty, tol=1e-9):
    """Fill the NaNs from the fit, take `penalty` off each singular value, and repeat."""
    fit = np.zeros_like(matrix)
    while True:
        left, values, right = np.linalg.svd(np.where(np.isnan(matrix), fit, matrix), False)
        fit, before = (left * np.maximum(values - penalty, 0)) @ right, fit
        if np.linalg.norm(fit - before) <= tol * np.linalg.norm(fit):
            return fit


def ppmi(documents, terms, window, smoothing):
    """Return the dense positive pointwise mutual information of lists of tokens."""
    counts = np.zeros((len(terms), len(terms)))
    for document in documents:
        codes = [terms.index(token) for token in document if token in terms]
        for i, term in enumerate(codes):
            for j, context in enumerate(codes):
                if 0 < abs(i - j) <= window:
                    counts[term, context] += (window - abs(i - j) + 1) / window
    contexts = counts.sum(axis=0) ** smoothing
    ratios = counts / counts.sum(axis=1, keepdims=True) / (contexts / contexts.sum())
    return np.log(np.maximum(ratios, 1))
