"""SVD++: ratings, implicit feedback and, if wanted, item neighbourhoods."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

from matfac.data.history import History
from matfac.data.interactions import as_interactions
from matfac.recommenders.stochastic import StochasticRecommender, check_penalty
from matfac.runtime.checks import check_integer, check_number
from matfac.serving.snapshot import Snapshot
from matfac.solvers.job import Job
from matfac.solvers.objective import RatingObjective
from matfac.solvers.svdpp.feedback import FeedbackHistory, separate
from matfac.solvers.svdpp.solver import SvdppSolver
from matfac.solvers.svdpp.three_tiers import ThreeTierSolver


class _Events(NamedTuple):
    ratings: Any
    implicit: Any


@dataclass(eq=False, repr=False)
class SVDpp(StochasticRecommender):
    """Koren's SVD++: `MF` in which the items that a user touched also say what the user likes.

    A user's factors are ``p_u + |N(u)|^-½ Σ y_j``, over the items N(u) that the user rated or has
    among the `implicit` events of `fit`. `user_factors_` holds that sum.

    Parameters
    ----------
    n_components
        The number of factors.
    n_neighbors
        If above 0, each item also learns two weights for each of this many similar items: one for
        a user's rating of it, and one for having touched it.
    reg, reg_exponent
        As in `MF`.
    implicit_reg
        The penalty on each y_j, as a multiple of that on the mean user's p_u.
    neighbor_reg
        An item with n ratings pays ``neighbor_reg * √n`` times its squared weights.
    learning_rate, max_iter, tol, n_bands
        As in `MF`.

    Attributes
    ----------
    reg_
        The penalty that was given or chosen.
    implicit_factors_
        y, in the order of `item_ids_`.
    """

    _: KW_ONLY
    n_neighbors: int = 0
    reg: float | str = "auto"
    reg_exponent: float = 0.5
    implicit_reg: float = 5.0
    neighbor_reg: float = 0.5

    def fit(
        self, data: Any, validation: Any = None, *, implicit: Any = None, **options: Any
    ) -> Self:
        """Train as any recommender does.

        Parameters
        ----------
        implicit
            More events, such as views or rentals, whose values are ignored. A user who has only
            these is still predicted from them. Their items do not count as seen.
        """
        return super().fit(_Events(data, implicit), validation, **options)

    @property
    def implicit_factors_(self) -> Any:
        return self.snapshot.fold_in.feedback.factors.copy()  # type: ignore[union-attr]

    def _check_settings(self) -> None:
        super()._check_settings()
        check_penalty(self.reg, self.reg_exponent)
        check_integer("n_neighbors", self.n_neighbors)
        check_number("implicit_reg", self.implicit_reg, 1e-6, 1e12)
        check_number("neighbor_reg", self.neighbor_reg, 0, 1e20)

    def _read_history(self, data: _Events, n_threads: int) -> History:
        history = super()._read_history(data.ratings, n_threads)
        if data.implicit is None:
            return history
        return FeedbackHistory.join(history, as_interactions(data.implicit), n_threads)

    def _train(self, job: Job) -> Snapshot:
        job.history, others = separate(job.history)
        objective = RatingObjective(int(self.n_components), reg_exponent=float(self.reg_exponent))
        tiers = job, objective, self._sgd_settings(self.reg), others, float(self.implicit_reg)
        solver = (
            ThreeTierSolver(*tiers, int(self.n_neighbors), float(self.neighbor_reg))
            if self.n_neighbors
            else SvdppSolver(*tiers)
        )
        snapshot = job.run(solver, self.max_iter, self.tol)
        job.chosen["reg_"] = solver.penalty.reg
        return snapshot
