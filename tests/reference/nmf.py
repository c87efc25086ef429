"""NMF from its equations, on dense float64 arrays. C holds the weight of each cell."""

import numpy as np
from scipy.special import xlogy


def divergence(X, Y, beta, C=1.0):
    if beta == 1:
        terms = xlogy(X, X) - xlogy(X, np.maximum(Y, 1e-300)) - X + Y
    elif beta == 0:
        terms = X / Y - np.log(X / Y) - 1
    else:
        cross = X * np.where(X > 0, Y, 1) ** (beta - 1)
        terms = (X**beta + (beta - 1) * Y**beta - beta * cross) / (beta * (beta - 1))
    return np.sum(C * terms)


def gradient_parts(X, W, H, beta, C):
    """The gradient with respect to W is the second minus the first."""
    Y = np.maximum(W @ H, 1e-30)
    return (C * X * Y ** (beta - 2)) @ H.T, (C * Y ** (beta - 1)) @ H.T


def multiplicative_update(X, W, H, beta, C, l1, l2):
    pull, push = gradient_parts(X, W, H, beta, C)
    if beta == 1 and l2:  # the positive root of l2·w² + (push + l1)·w = W·pull
        return (np.sqrt((push + l1) ** 2 + 4 * l2 * W * pull) - push - l1) / (2 * l2)
    if beta > 2:
        power = 1 / (beta - 1)
    else:
        power = 1 / (3 - beta) if l2 else 1 / (2 - beta) if beta < 1 else 1
    return W * (pull / np.maximum(push + l1 + l2 * W, 1e-300)) ** power


def multiplicative(X, W, H, beta, passes, C=None, W_penalty=(0, 0), H_penalty=(0, 0)):
    """Return W, H and the loss after each pass."""
    C = np.ones_like(X) if C is None else C
    losses = []
    for _ in range(passes):
        W = multiplicative_update(X, W, H, beta, C, *W_penalty)
        H = multiplicative_update(X.T, H.T, W.T, beta, C.T, *H_penalty).T
        penalties = [
            l1 * F.sum() + l2 * (F**2).sum() / 2 for F, (l1, l2) in ((W, W_penalty), (H, H_penalty))
        ]
        losses.append(divergence(X, W @ H, beta, C) + sum(penalties))
    return W, H, np.array(losses)


def hals(X, W, H, passes):
    """Plain HALS: the exact non-negative minimum in one component at a time."""
    W, Ht = W.copy(), H.T.copy()
    for _ in range(passes):
        for data, own, other in ((X, W, Ht), (X.T, Ht, W)):
            linear, gram = data @ other, other.T @ other
            for j in np.flatnonzero(gram.diagonal()):
                own[:, j] = np.maximum(own[:, j] + (linear[:, j] - own @ gram[j]) / gram[j, j], 0)
    return W, Ht.T


def lloyd(X, centers, passes):
    """k-means as X ≈ Z·M. Return the means and the labels."""
    for _ in range(passes):
        labels = ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
        Z = np.eye(len(centers))[labels]
        centers = Z.T @ X / Z.sum(axis=0)[:, None]
    return centers, ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
