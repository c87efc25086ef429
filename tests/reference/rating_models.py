"""The objectives of SVD++, PMF and MMMF, on a dense matrix with NaN for missing ratings.

Each takes its unknowns as a dict of arrays, in the units of training.
"""

import numpy as np
import scipy.sparse as sp


def gradient(objective, unknowns, name, size=1e-5):
    """Differentiate by one array, with central differences."""
    slopes = np.zeros(unknowns[name].shape)
    for index in np.ndindex(slopes.shape):
        nudge = np.zeros_like(slopes)
        nudge[index] = size
        up, down = (objective(unknowns | {name: unknowns[name] + n}) for n in (nudge, -nudge))
        slopes[index] = (up - down) / (2 * size)
    return slopes


def scores(x):
    return x["b_user"][:, None] + x["b_item"] + x["p"] @ x["q"].T


def _row_weights(ratings):
    return [np.sqrt(np.isfinite(ratings).sum(axis)) for axis in (1, 0)]


def _squares(weights, *arrays):
    return weights @ np.square(np.column_stack(arrays)).sum(1)


def implicit_sums(touched, y):
    return touched @ y / np.sqrt(touched.sum(1).clip(1))[:, None]


def neighbour_terms(residuals, touched, is_neighbour, w, c):
    """Row i of the last three is about item i's neighbours."""
    rated = np.isfinite(residuals)
    n_rated, n_touched = ((sets.astype(int) @ is_neighbour.T).clip(1) for sets in (rated, touched))
    by_ratings = np.nan_to_num(residuals) @ (w * is_neighbour).T
    return by_ratings / np.sqrt(n_rated) + touched @ (c * is_neighbour).T / np.sqrt(n_touched)


def svdpp(x, ratings, touched, reg, implicit_reg, terms=0.0):
    users, items = _row_weights(ratings)
    whole = x | {"p": x["p"] + implicit_sums(touched, x["y"])}
    penalty = _squares(users, x["p"], x["b_user"]) + _squares(items, x["q"], x["b_item"])
    penalty += implicit_reg * users[users > 0].mean() * np.square(x["y"]).sum()
    return np.nansum((ratings - scores(whole) - terms) ** 2) + reg * penalty


def pmf(x, ratings, link, offset, noise, user, item, bias):
    """Return 2·noise times the negative log posterior, up to a constant."""
    predictions = offset + scores(x)
    if link == "logistic":
        predictions = 1 / (1 + np.exp(-predictions))
    priors = np.square(x["p"] - x["m_user"]).sum() / user
    priors += np.square(x["q"] - x["m_item"]).sum() / item
    priors += (np.square(x["b_user"]).sum() + np.square(x["b_item"]).sum()) / bias
    return np.nansum((ratings - predictions) ** 2) + noise * priors


def smooth_hinge(z):
    return np.where(z <= 0, 0.5 - z, 0.5 * np.maximum(1 - z, 0) ** 2)


def mmmf(x, levels, reg):
    """`levels` numbers the ratings from 0."""
    users, items = _row_weights(levels)
    margins = (x["shared"] + x["own"])[:, None, :] - scores(x)[..., None]
    signs = np.where(np.arange(len(x["shared"])) >= levels[..., None], 1, -1)
    penalty = _squares(users, x["p"]) + _squares(items, x["q"])
    penalty += 0.3 * (_squares(users, x["b_user"], x["own"]) + _squares(items, x["b_item"]))
    return smooth_hinge(signs * margins)[np.isfinite(levels)].sum() + reg * penalty


def train_svdpp(users, items, values, rank, n_passes, reg=0.05, step=0.03):
    """Vectorised SGD on batches of ratings, with y moved after each. Returns all predictions."""
    random, mean = np.random.default_rng(0), values.mean()
    sets = sp.csr_array((np.bincount(users)[users] ** -0.5, (users, items)))
    p, q, y = (random.normal(0, 0.1, (sets.shape[side], rank)) for side in (0, 1, 1))
    b_user, b_item = np.zeros(len(p)), np.zeros(len(q))
    for _ in range(n_passes):
        for batch in np.array_split(random.permutation(len(values)), len(values) // 1000 + 1):
            u, i = users[batch], items[batch]
            whole = (p + sets @ y)[u]
            errors = values[batch] - mean - b_user[u] - b_item[i] - np.sum(whole * q[i], 1)
            pulls = np.zeros_like(p)
            np.add.at(pulls, u, errors[:, None] * q[i])
            np.add.at(q, i, step * (errors[:, None] * whole - reg * q[i]))
            np.add.at(b_user, u, step * (errors - reg * b_user[u]))
            np.add.at(b_item, i, step * (errors - reg * b_item[i]))
            p += step * (pulls - reg * np.bincount(u, minlength=len(p))[:, None] * p)
            y += 0.1 * step * (sets.T @ pulls - 10 * y)
    return mean + scores({"b_user": b_user, "b_item": b_item, "p": p + sets @ y, "q": q})
