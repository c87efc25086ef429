"""Probabilistic matrix factorization."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

from matfac.recommenders.stochastic import StochasticRecommender
from matfac.runtime.checks import check_choice, check_number
from matfac.serving.snapshot import Snapshot
from matfac.solvers.job import Job
from matfac.solvers.pmf.objective import GaussianObjective
from matfac.solvers.pmf.solver import PmfSolver, Variances
from matfac.solvers.scaling import Scaling


@dataclass(eq=False, repr=False)
class PMF(StochasticRecommender):
    """Mnih and Salakhutdinov's PMF: the most probable factors under Gaussian noise and priors.

    Parameters
    ----------
    n_components
        The number of factors.
    link
        "logistic" maps the ratings to [0, 1] and predicts ``logistic(score)``. "identity" predicts
        standardised ratings by the score itself. Variances are in those units.
    noise_variance, user_variance, item_variance, bias_variance
        The variance of a rating around its prediction, and of each user factor, item factor and
        bias around its prior mean. One that is "auto" adapts during training.
    adaptive_means
        Whether the prior means of the factors adapt too, or stay zero.
    biases
        Whether users and items have biases.
    learning_rate, max_iter, tol, n_bands
        As in `MF`.

    Attributes
    ----------
    noise_variance_, user_variance_, item_variance_
        The variances that were given or chosen.
    """

    _: KW_ONLY
    link: str = "logistic"
    noise_variance: float | str = "auto"
    user_variance: float | str = "auto"
    item_variance: float | str = "auto"
    bias_variance: float | str = "auto"
    adaptive_means: bool = True
    biases: bool = True

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("link", self.link, ["logistic", "identity"])
        for name in ("adaptive_means", "biases"):
            check_choice(name, getattr(self, name), [True, False])
        self._variances()

    def _variances(self) -> Variances:
        given = {f"{n}_variance": getattr(self, f"{n}_variance") for n in Variances._fields}
        return Variances(
            *(None if v == "auto" else check_number(n, v, 1e-9, 1e9) for n, v in given.items())
        )

    def _train(self, job: Job) -> Snapshot:
        centred = Scaling.measure(job.history.pairs, job.n_threads)
        model = int(self.n_components), bool(self.biases), self.link
        solver = PmfSolver(
            job,
            GaussianObjective.measure(centred, *model),
            self._sgd_settings("auto"),
            self._variances(),
            bool(self.adaptive_means),
        )
        snapshot, priors = job.run(solver, self.max_iter, self.tol), solver.fold_in()
        job.chosen.update(
            noise_variance_=priors.noise_variance,
            user_variance_=priors.users.variance,
            item_variance_=priors.items.variance,
        )
        return snapshot
