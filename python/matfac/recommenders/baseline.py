"""The rating model that the others must beat."""

from dataclasses import dataclass

from matfac.recommenders.base import Recommender
from matfac.runtime.checks import check_number
from matfac.serving.snapshot import Snapshot
from matfac.solvers.biases import BiasSolver
from matfac.solvers.job import Job


@dataclass(eq=False, repr=False, kw_only=True)
class Baseline(Recommender):
    """Predict the mean rating plus a user bias and an item bias.

    Parameters
    ----------
    reg
        The L2 penalty on each bias, which acts as that many ratings at the mean. "auto" estimates
        one for users and one for items from the data.
    max_iter, tol
        Training stops after `max_iter` passes, or when one changes the loss by the share `tol`.
    """

    reg: float | str = "auto"
    max_iter: int = 30
    tol: float = 1e-5

    def _check_settings(self) -> None:
        if self.reg != "auto":
            check_number("reg", self.reg)

    def _train(self, job: Job) -> Snapshot:
        solver = BiasSolver(job, None if self.reg == "auto" else float(self.reg))
        return job.run(solver, self.max_iter, self.tol)
