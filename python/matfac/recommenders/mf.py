"""Matrix factorization of ratings."""

from __future__ import annotations

import dataclasses
from dataclasses import KW_ONLY, dataclass

from matfac.recommenders.base import Recommender
from matfac.runtime.checks import check_choice, check_integer, check_number
from matfac.serving.snapshot import Snapshot
from matfac.solvers.als import AlsSolver
from matfac.solvers.job import Job
from matfac.solvers.objective import LOSSES, RatingObjective
from matfac.solvers.sgd.descent import GradientDescent
from matfac.solvers.sgd.grid import check_bands
from matfac.solvers.sgd.solver import USUAL_PASSES, SgdSettings, SgdSolver
from matfac.solvers.sgd.steps import STEP_RULES

_DEFAULT_PASSES = {"dsgd": USUAL_PASSES, "sgd": USUAL_PASSES, "als": 15, "gd": 200}
# The DSGD passes that choose the penalty for ALS.
_PILOT_PASSES = 12
# ALS converges, where SGD's noise and early stop also regularise, so it wants this much more.
_CONVERGED = 1.15


@dataclass(eq=False, repr=False)
class MF(Recommender):
    """Predict a rating as a global bias + user bias + item bias + user factors · item factors.

    Training minimises the summed loss plus, for each user or item with n ratings,
    ``reg * n**reg_exponent * (bias² + |factors|²)``, on values scaled to unit variance.

    Parameters
    ----------
    n_components
        The number of factors.
    solver
        "dsgd" is stratified SGD, with the same result on any number of threads. "sgd" is lock-free
        SGD, whose result varies on several. "als" is alternating least squares, for the squared
        loss. "gd" is full-batch gradient descent.
    loss
        "squared", "absolute", "kl" (for counts; implies `nonnegative`) or "logistic" (for values
        from 0 to 1; predictions are chances).
    biases, nonnegative
        Whether users and items have biases, and whether factors are at least zero.
    penalty
        "l2", "l1" (absolute values in place of squared factors) or None.
    reg, reg_exponent
        "auto" chooses `reg` from the data. Exponent 0 is plain L2, and 1 is weighted L2.
    step
        "decay", "constant" or "bold" (the bold driver). None is "bold" for "gd", else "decay".
    learning_rate
        The first step of a user with about 100 ratings. One that diverges is cut back.
    max_iter, tol
        Training stops after `max_iter` passes (None: 20 for SGD, 15 for "als", 200 for "gd"), or
        when the loss changes by less than the share `tol`.
    n_bands
        The side of the grid: a power of two, which bounds the threads in use.
        None grows with the data.
    row_solver
        How "als" solves each row: "cg", "cholesky" or "auto".

    Attributes
    ----------
    reg_
        The penalty that was given or chosen.
    """

    n_components: int = 64
    _: KW_ONLY
    solver: str = "dsgd"
    loss: str = "squared"
    biases: bool = True
    nonnegative: bool = False
    penalty: str | None = "l2"
    reg: float | str = "auto"
    reg_exponent: float = 0.5
    step: str | None = None
    learning_rate: float | None = None
    max_iter: int | None = None
    tol: float = 1e-5
    n_bands: int | None = None
    row_solver: str = "auto"

    def _check_settings(self) -> None:
        check_integer("n_components", self.n_components, 1)
        check_choice("solver", self.solver, _DEFAULT_PASSES)
        check_choice("loss", self.loss, LOSSES)
        check_choice("biases", self.biases, [True, False])
        check_choice("nonnegative", self.nonnegative, [True, False])
        check_choice("penalty", self.penalty, ["l2", "l1", None])
        check_choice("step", self.step, [*STEP_RULES, None])
        check_choice("row_solver", self.row_solver, ["auto", "cg", "cholesky"])
        check_number("reg_exponent", self.reg_exponent, 0, 2)
        check_bands(self.n_bands)
        if self.reg != "auto":
            check_number("reg", self.reg, 0, 1e20)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, above=True)
        if self.max_iter is not None:
            check_integer("max_iter", self.max_iter, 1)
        if self.solver == "als" and (self.loss != "squared" or self.penalty == "l1"):
            raise ValueError('solver="als" needs the squared loss and no L1 penalty; use "dsgd"')

    def _check_cluster(self) -> None:
        if self.solver not in ("dsgd", "als"):
            raise ValueError(
                f'solver="{self.solver}" does not run on a cluster; use "dsgd" or "als"'
            )

    def _train(self, job: Job) -> Snapshot:
        objective = RatingObjective(
            self.n_components,
            self.loss,
            bool(self.biases),
            bool(self.nonnegative) or self.loss == "kl",
            self.penalty or "l2",
            self.reg_exponent,
        )
        settings = SgdSettings(
            self.max_iter or _DEFAULT_PASSES[self.solver],
            0.0 if self.penalty is None else None if self.reg == "auto" else float(self.reg),
            self.step or ("bold" if self.solver == "gd" else "decay"),
            self.learning_rate,
            self.n_bands,
            lock_free=self.solver == "sgd",
        )
        if self.solver == "als":
            return self._alternate(job, objective, settings)
        solver = (GradientDescent if self.solver == "gd" else SgdSolver)(job, objective, settings)
        snapshot = job.run(solver, settings.n_passes, self.tol)
        job.chosen["reg_"] = solver.penalty.reg
        return snapshot

    def _alternate(self, job: Job, objective: RatingObjective, settings: SgdSettings) -> Snapshot:
        reg, start, bias_regs = settings.reg, None, None
        if reg is None:
            pilot = SgdSolver(job, objective, SgdSettings(_PILOT_PASSES, n_bands=self.n_bands))
            quiet = dataclasses.replace(
                job, validation=None, verbose=False, callback=None, checkpoint=None
            )
            start, reg = quiet.run(pilot, _PILOT_PASSES, 0), _CONVERGED * pilot.penalty.reg
            bias_regs = pilot.penalty.bias_regs
            del pilot
        job.chosen["reg_"] = reg
        solver = AlsSolver(job, objective, reg, self.row_solver, start, bias_regs)
        return job.run(solver, settings.n_passes, self.tol)
