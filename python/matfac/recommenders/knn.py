"""The neighbourhood model for ratings."""

from dataclasses import KW_ONLY, dataclass, replace

from matfac.recommenders.base import Recommender
from matfac.runtime.checks import check_choice, check_integer, check_number
from matfac.serving.snapshot import Snapshot
from matfac.solvers.biases import BiasSolver
from matfac.solvers.job import Job
from matfac.solvers.neighbourhood import Neighbourhood, squared
from matfac.solvers.neighbours import bias_residuals, nearest_neighbours


@dataclass(eq=False, repr=False)
class KNN(Recommender):
    """Predict `Baseline` plus a weighted average of the residuals of similar items or users.

    Parameters
    ----------
    n_neighbors
        How many neighbours each item or user keeps. A prediction uses those that have a rating.
    by
        "item" averages the user's ratings of similar items, "user" similar users' ratings of
        the item.
    shrinkage
        The cosine of two rows of residuals with n raters in common is shrunk by n / (n + this).
    damping
        Added to the sum of the weights, which are squared similarities, so that a prediction with
        few or weak neighbours stays near the baseline.
    max_iter, tol
        The passes that fit the baseline, as in `Baseline`.
    """

    n_neighbors: int = 200
    _: KW_ONLY
    by: str = "item"
    shrinkage: float = 25.0
    damping: float = 0.005
    max_iter: int = 30
    tol: float = 1e-4

    def _check_settings(self) -> None:
        check_integer("n_neighbors", self.n_neighbors, 1)
        check_choice("by", self.by, ["item", "user"])
        check_number("shrinkage", self.shrinkage)
        check_number("damping", self.damping, 1e-12)

    def _train(self, job: Job) -> Snapshot:
        base = job.run(BiasSolver(job, None), self.max_iter, self.tol)
        pairs, n_threads = job.history.pairs, job.n_threads
        residuals = bias_residuals(pairs, base.offset, base.users, base.items, base.scale)
        rows = residuals if self.by == "user" else residuals.transpose(n_threads)
        search = int(self.n_neighbors), float(self.shrinkage)
        weights = squared(nearest_neighbours(rows, *search, n_threads))
        term = Neighbourhood(self.by, *search, float(self.damping), residuals, weights)
        return replace(base, terms=(term,))
