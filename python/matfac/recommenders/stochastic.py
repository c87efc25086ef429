"""The settings that SVD++, PMF and MMMF share."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

from matfac.recommenders.base import Recommender
from matfac.runtime.checks import check_integer, check_number
from matfac.solvers.sgd.grid import check_bands
from matfac.solvers.sgd.solver import USUAL_PASSES, SgdSettings


@dataclass(eq=False, repr=False)
class StochasticRecommender(Recommender):
    n_components: int = 64
    _: KW_ONLY
    learning_rate: float | None = None
    max_iter: int = USUAL_PASSES
    tol: float = 1e-5
    n_bands: int | None = None

    def _check_settings(self) -> None:
        check_integer("n_components", self.n_components, 1)
        check_integer("max_iter", self.max_iter, 1)
        check_bands(self.n_bands)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, above=True)

    def _sgd_settings(self, reg: float | str) -> SgdSettings:
        fixed = None if reg == "auto" else float(reg)
        return SgdSettings(int(self.max_iter), fixed, "decay", self.learning_rate, self.n_bands)


def check_penalty(reg: float | str, reg_exponent: float) -> None:
    if reg != "auto":
        check_number("reg", reg, 0, 1e20)
    check_number("reg_exponent", reg_exponent, 0, 2)
