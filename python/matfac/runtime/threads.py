"""How many threads a job uses."""

import functools
import os
from contextlib import AbstractContextManager
from typing import Any

from matfac.runtime.checks import check_integer
from matfac.runtime.native import core

MAX_THREADS = 1024


def resolve_threads(n_threads: int | None) -> int:
    """Return `n_threads`, or for None or -1 what affinity, quotas and threadpoolctl all allow."""
    if n_threads is not None and n_threads != -1:
        return check_integer("n_threads", n_threads, 1, MAX_THREADS)
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return int(min(core.thread_limit(), _usable_cores(affinity)))


@functools.cache
def _usable_cores(affinity: int | None) -> int:
    """Read the container's quota, which is slow, once for each size of the affinity mask."""
    import joblib

    return int(joblib.cpu_count())


def blas_threads(n_threads: int) -> AbstractContextManager[Any]:
    """Hold NumPy's and SciPy's BLAS to `n_threads`; its bits change with its thread count."""
    return _blas_libraries().limit(limits=n_threads)


@functools.cache
def _blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
