"""Fit rows under the priors that the sampler learned."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from matfac.data.history import History
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.serving.spread import Spread
from matfac.serving.trained_ids import trained_codes
from matfac.solvers.gibbs.design import used_columns, widened
from matfac.solvers.gibbs.ordinal import OrdinalLink
from matfac.solvers.gibbs.row_prior import RowPrior, as_side
from matfac.solvers.rows import Cholesky, RowProblem, half_sweep


@dataclass(frozen=True, eq=False)
class PosteriorFoldIn(FoldIn):
    """A row's posterior mean under its prior and Gaussian `noise`, given the other side's mean.

    `history` is the snapshot's own, kept so that an update can tell what is new.
    """

    history: History
    users: RowPrior
    items: RowPrior
    noise: float
    spread: Spread

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        strangers = {side: np.full(pairs.shape[0], -1, np.int32)}
        return _RowFit(self, strangers).solve(snapshot, pairs, times, side, n_threads)

    def refit(
        self, snapshot: Snapshot, users: np.ndarray, items: np.ndarray, n_threads: int
    ) -> Snapshot:
        """Move each row by as much as its new ratings move its fold-in.

        A sampled row is better than a folded one, so replacing it would lose accuracy. Its lead is
        kept, and fades as the old ratings become a smaller share of all.
        """
        history, masks = snapshot.history, {"user": users, "item": items}
        fit = _RowFit(self, {side: np.flatnonzero(m).astype(np.int32) for side, m in masks.items()})
        old = widened(self.history, history.users, history.items, n_threads)
        pairs, times = old.pairs, old.pair_times
        leads = {}
        for side, codes in fit.codes.items():
            if side == "item":
                if times is not None:
                    times = pairs.with_values(times).transpose(n_threads).values
                pairs = pairs.transpose(n_threads)
            folded = fit.refit_side(snapshot, pairs, times, side, masks[side], n_threads).take(
                codes
            )
            sampled = snapshot.sides(side)[0].take(codes)
            kept = pairs.row_counts()[codes] / getattr(history, f"{side}_counts")[codes]
            leads[side] = Side(
                np.multiply(kept, sampled.biases - folded.biases, dtype=np.float32),
                np.multiply(kept[:, None], sampled.factors - folded.factors, dtype=np.float32),
            )
        moved = replace(fit, leads=leads).refit(snapshot, users, items, n_threads)
        return replace(moved, fold_in=replace(self, history=history))


@dataclass(frozen=True, eq=False)
class _RowFit(FoldIn):
    """The fold-in, plus any `leads`, of rows whose `codes` give their features and time effects."""

    learned: PosteriorFoldIn
    codes: dict[str, np.ndarray]
    leads: dict[str, Side] = field(default_factory=dict)

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        order = 1 if side == "user" else -1
        prior, other_prior = (self.learned.users, self.learned.items)[::order]
        ids, other_ids = (snapshot.history.users, snapshot.history.items)[::order]
        codes, other = self.codes[side], snapshot.sides(side)[1]
        values = pairs.values.astype(np.float64)
        if isinstance(snapshot.link, OrdinalLink):
            values = snapshot.link.latents(values)
        for term in snapshot.terms:
            users, items = (codes[pairs.rows()], pairs.columns)[::order]
            values -= term.pair_scores(snapshot, users, items, times, n_threads)
        targets = (values - snapshot.offset - other.biases[pairs.columns]) / snapshot.scale
        used, cells = used_columns(pairs.with_values(targets.astype(np.float32)))
        fixed = np.insert(other.factors[used] / np.float32(snapshot.scale**0.5), 0, 1, axis=1)
        members = trained_codes(other_prior.ids, other_ids, used)
        means = prior.means(trained_codes(prior.ids, ids, codes), cells, members, n_threads)
        penalties = self.learned.noise / prior.variances
        rows = means.copy()
        problem = RowProblem(cells, fixed, 1.0, column_penalties=penalties, means=means)
        half_sweep(problem, rows, Cholesky(), n_threads)
        fitted = as_side(rows, snapshot.scale)
        if lead := self.leads.get(side):
            return Side(fitted.biases + lead.biases, fitted.factors + lead.factors)
        return fitted
