"""Gradient methods for ratings, from the equations."""

import numpy as np

LOSSES = {
    "squared": lambda s, v: (v - s) ** 2,
    "absolute": lambda s, v: np.abs(v - s),
    "kl": lambda s, v: v * np.log(np.maximum(v, 1e-30) / s) - v + s,
    "logistic": lambda s, v: np.logaddexp(0, s) - v * s,
}


def error_term(loss, score, value):
    """Return -½ ∂loss/∂score by central differences, so that no derivative is written twice."""
    return (LOSSES[loss](score - 1e-6, value) - LOSSES[loss](score + 1e-6, value)) / 4e-6


class Side:
    """Rows in float64, with each row's penalty for one of its ratings."""

    def __init__(self, factors, biases, counts, reg, reg_exponent):
        self.factors, self.biases = factors.astype(float), biases.astype(float)
        self.counts = np.maximum(counts, 1).astype(float)
        self.decay = reg * self.counts ** (reg_exponent - 1)

    def move(self, row, n, direction, error, step, bias_step, l1=False, least=(-np.inf, -np.inf)):
        """Take the proximal step for `n` ratings whose pulls add up to `direction` and `error`."""
        moved, shrink = self.factors[row] + step * direction, n * step * self.decay[row]
        moved = (
            np.sign(moved) * np.maximum(np.abs(moved) - shrink / 2, 0)
            if l1
            else moved / (1 + shrink)
        )
        self.factors[row] = np.maximum(moved, least[0])
        bias = (self.biases[row] + bias_step * error) / (1 + n * bias_step * self.decay[row])
        self.biases[row] = max(bias, least[1])


def sgd_steps(users, items, batches, loss, steps, offset=0.0, damped=False, **bounds):
    """Learn from (user, [(item, value), ...]) in turn: items move at once, the user at the end.

    `steps` is ((user step, user bias step), (item step, item bias step)) at 100 ratings or so.
    """

    def sizes(side, row, pace):
        return [10 * step / np.sqrt(side.counts[row] + 25) for step in pace]

    total = 0.0
    for user, ratings in batches:
        p, direction, errors = users.factors[user].copy(), 0.0, 0.0
        for item, value in ratings:
            q = items.factors[item].copy()
            score = offset + users.biases[user] + items.biases[item] + p @ q
            error = error_term(loss, score, value)
            if damped:
                gains = [
                    (size := sizes(side, row, pace)[0]) / (1 + size * side.decay[row])
                    for side, row, pace in [(users, user, steps[0]), (items, item, steps[1])]
                ]
                error /= 1 + gains[0] * q @ q + gains[1] * p @ p
            total += LOSSES[loss](score, value)
            direction, errors = direction + error * q, errors + error
            items.move(item, 1, error * p, error, *sizes(items, item, steps[1]), **bounds)
        users.move(user, len(ratings), direction, errors, *sizes(users, user, steps[0]), **bounds)
    return total


def gradient_step(users, items, cells, values, loss, step, **bounds):
    """Move every row by its whole gradient, over 5 more than its number of ratings."""
    u, i = cells
    p, q = users.factors.copy(), items.factors.copy()
    errors = error_term(loss, users.biases[u] + items.biases[i] + np.sum(p[u] * q[i], 1), values)
    for side, rows, others in [(users, u, q[i]), (items, i, p[u])]:
        for row, count in enumerate(side.counts):
            mine, size = rows == row, step / (count + 5)
            side.move(
                row,
                count,
                errors[mine] @ others[mine],
                errors[mine].sum(),
                size,
                size / 4,
                **bounds,
            )


def minibatch_sgd(users, items, values, rank, n_passes, reg=0.05, step=0.03, seed=0):
    """Plain vectorised SGD with weighted L2, as one would write it. Returns a predictor."""
    random, mean = np.random.default_rng(seed), values.mean()
    p, q = (
        random.normal(0, 0.1, (ids.max() + 1, rank)).astype(np.float32) for ids in (users, items)
    )
    for _ in range(n_passes):
        for batch in np.array_split(random.permutation(len(values)), len(values) // 1000 + 1):
            u, i = users[batch], items[batch]
            errors = (values[batch] - mean - np.einsum("ij,ij->i", p[u], q[i]))[:, None]
            pull_p, pull_q = errors * q[i] - reg * p[u], errors * p[u] - reg * q[i]
            np.add.at(p, u, step * pull_p)
            np.add.at(q, i, step * pull_q)
    return lambda u, i: (
        mean + np.einsum("ij,ij->i", p[u.clip(max=len(p) - 1)], q[i.clip(max=len(q) - 1)])
    )


def bpr_objective(model, is_chosen, reg, reg_exponent):
    """Return BPR's objective for each observed pair, with the rival averaged over all items."""
    scores = model.user_factors_ @ model.item_factors_.T + model.item_biases_
    u, i = np.nonzero(is_chosen)
    loss = (
        np.sum(np.logaddexp(0, scores[u] - scores[u, i][:, None]) * ~is_chosen[u]) / scores.shape[1]
    )
    user_weights = is_chosen.sum(1) ** reg_exponent
    item_weights = (is_chosen.sum(0) + len(u) / scores.shape[1]) ** reg_exponent
    item_norms = np.sum(model.item_factors_**2, 1) + model.item_biases_**2
    paid = user_weights @ np.sum(model.user_factors_**2, 1) + item_weights @ item_norms
    return (loss + reg * paid) / len(u)
