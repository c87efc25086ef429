"""Turn the sampler's averages into a fitted model."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from matfac.data.history import History
from matfac.runtime.products import times
from matfac.serving.snapshot import Snapshot
from matfac.serving.spread import SideSpread, Spread
from matfac.serving.time_effects import BinEffects, TimeEffects
from matfac.solvers.gibbs.average import ScoreAverage, Sums
from matfac.solvers.gibbs.chain import Chain
from matfac.solvers.gibbs.fold_in import PosteriorFoldIn
from matfac.solvers.gibbs.observations import Observations
from matfac.solvers.gibbs.ordinal import OrdinalLink
from matfac.solvers.gibbs.row_prior import RowPrior, as_side
from matfac.solvers.gibbs.scores import weighted_mean


@dataclass(eq=False)
class Posterior:
    """Side 0 is the users and side 1 the items."""

    history: History
    chains: list[Chain]
    data: Observations
    average: ScoreAverage
    sums: Sums
    shares: list[np.ndarray]
    n_threads: int

    def snapshot(self) -> Snapshot:
        scaling = self.data.scaling
        if self.data.ordinal:
            scaling = replace(scaling, offset=0.0, scale=1.0)
        variance = float(np.sum(self.shares[0] * self.average.variances[0]))
        time = self._time_effects(scaling.scale)
        noise = self.sums.mean("noise") * self._typical_noise(0) * self._typical_noise(1)
        noise += time.timeless_variance if time else 0.0
        # Half of a score's variance comes from the side that a fold-in takes as known.
        fold_in_noise = noise + variance / 2
        priors = [self._prior(side, fold_in_noise) for side in (0, 1)]
        users, items = (as_side(self._all_rows(s, priors[s]), scaling.scale) for s in (0, 1))
        spreads = [self._spread(side, priors[side]) for side in (0, 1)]
        spread = Spread(spreads[0], spreads[1], self.sums.mean("noise"), variance)
        return scaling.wrap(
            self.history,
            users,
            items,
            PosteriorFoldIn(self.history, priors[0], priors[1], fold_in_noise, spread),
            offset=scaling.offset + scaling.scale * self.average.scores.offset,
            link=self._link((noise + variance) ** 0.5),
            terms=(time,) if time else (),
        )

    def _rows(self, side: int) -> np.ndarray:
        return self.average.scores.stacks[side][: len(self.shares[side])]

    def _squares(self, side: int) -> np.ndarray:
        """Return the mean square of what multiplies each coordinate of the other side's rows."""
        return np.append(1, weighted_mean(self._rows(side)[:, 1:] ** 2, self.shares[side]))

    def _all_rows(self, side: int, prior: RowPrior) -> np.ndarray:
        design = self.chains[side].design
        rows = prior.unrated_rows(design.features, self.n_threads)
        rows[design.rated] = self._rows(side)
        return rows

    def _prior(self, side: int, noise: float) -> RowPrior:
        design, other = self.chains[side].design, self.chains[1 - side].design
        n_rows, n_features = len(design.rated), design.features.n_columns
        stack = self.average.scores.stacks[side]
        intercept, slopes, implicit = np.split(stack[n_rows:].copy(), [1, 1 + n_features])
        by_id = np.zeros((other.features.shape[0] if len(implicit) else 0, stack.shape[1]), "f")
        by_id[other.rated[: len(implicit)]] = implicit
        typical = design.features.take_rows(design.rated).to_scipy().T @ self.shares[side]
        return RowPrior(
            ids=(self.history.users, self.history.items)[side],
            encoder=design.encoder,
            features=design.features,
            slopes=slopes,
            unrated_slopes=slopes + design.slopes_through_sets(implicit, self.n_threads),
            typical=typical,
            intercept=intercept[0],
            implicit=by_id,
            variances=self._prior_variances(side, noise),
        )

    def _prior_variances(self, side: int, noise: float) -> np.ndarray:
        """Return the variances under which a fold-in moves rows as far as the posterior has.

        With the prior variance v and the precision h from its ratings, a coordinate's posterior
        mean scatters around its prior mean with the variance v · hv / (1 + hv).
        """
        design, rows, shares = self.chains[side].design, self._rows(side), self.shares[side]
        coefficients = self.average.scores.stacks[side][len(rows) :]
        means = times(design.columns.transpose(self.n_threads), coefficients, self.n_threads)
        scatter = weighted_mean((rows - means) ** 2, shares)
        counts, kinds = np.unique(self.data.targets[side].row_counts(), return_inverse=True)
        precisions = counts[:, None] * self._squares(1 - side).clip(1e-8) / noise
        variances, count_shares = np.ones(rows.shape[1]), np.bincount(kinds, shares)
        for _ in range(20):
            kept = weighted_mean(1 / (1 + 1 / (precisions * variances)), count_shares)
            variances = np.sqrt(variances * scatter / kept).clip(1e-8)
        return variances

    def _noises(self, side: int) -> np.ndarray:
        return self.sums.mean(("user_noises", "item_noises")[side])

    def _typical_noise(self, side: int) -> float:
        return float(np.sum(self.shares[side] * self._noises(side)))

    def _spread(self, side: int, prior: RowPrior) -> SideSpread:
        """An id without ratings is as uncertain as the others are far from what it is given."""
        design, rows, shares = self.chains[side].design, self._rows(side), self.shares[side]
        known = self.average.variances[side]
        from_features = prior.unrated_rows(design.features, self.n_threads)[design.rated]
        described, unknown = (
            np.sum(shares * known)
            + np.sum(weighted_mean(misses**2, shares) * self._squares(1 - side))
            for misses in (rows - from_features, rows)
        )
        has_features = np.append(design.features.row_counts() > 0, [True, False])
        variances = np.where(has_features, described, unknown).astype(np.float32)
        noises = np.full_like(variances, self._typical_noise(side))
        noises[design.rated], variances[design.rated] = self._noises(side), known
        return SideSpread(prior.ids, noises, variances)

    def _time_effects(self, scale: float) -> TimeEffects | None:
        if not (time := self.data.time):
            return None
        effects, pairs = self.sums.mean("effects") * np.float32(scale), self.history.pairs
        tables = [
            BinEffects(bins.binning, bins.keys, effects[part], *map(float, variances))
            for bins, part, variances in zip(
                time.bins, time.parts, self.sums.mean("time_variances"), strict=True
            )
        ]
        users, items = time.row_means(time.effects)
        drawn = self.data.values - self.data.targets[0].values
        drawn -= np.repeat(users, pairs.row_counts()) + items[pairs.columns]
        user_means, item_means = time.row_means(effects)
        ids = self.history.users, self.history.items
        return TimeEffects(*ids, user_means, item_means, tables, float(np.mean(drawn**2)))

    def _link(self, deviation: float) -> OrdinalLink | None:
        if not (ordinal := self.data.ordinal):
            return None
        levels, means = ordinal.levels.astype(np.float64), ordinal.level_means(self.data.values)
        return OrdinalLink(levels, self.sums.mean("cutpoints"), means, deviation)
