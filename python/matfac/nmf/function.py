"""scikit-learn's function form of NMF."""

from typing import Any

import numpy as np

from matfac.nmf.estimator import NMF


def non_negative_factorization(
    X: Any,
    W: Any = None,
    H: Any = None,
    n_components: int | str | None = "auto",
    *,
    update_H: bool = True,
    **settings: Any,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return W, H and the number of passes. `settings` are those of `NMF`.

    With `update_H=False`, the given H stays as it is and only W is solved for.
    """
    if not update_H:
        if H is None:
            raise ValueError("update_H=False needs H")
        settings |= {"fixed_components": H, "init": "random", "max_iter": 1, "tol": 0}
        n_components, W, H = len(H), None, None
    model = NMF(n_components, **settings)
    return model.fit_transform(X, W=W, H=H), model.components_, model.n_iter_
