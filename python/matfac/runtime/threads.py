"""How many threads a job uses."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

from matfac.runtime.checks import check_integer
from matfac.runtime.native import core

MAX_THREADS = 1024

_blas_lock = threading.Lock()
_blas_requests: list[int] = []
_users_counts: list[int] = []

if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from another thread
    os.register_at_fork(
        before=_blas_lock.acquire,
        after_in_parent=_blas_lock.release,
        after_in_child=_blas_lock.release,
    )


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


@contextlib.contextmanager
def blas_threads(n_threads: int) -> Iterator[None]:
    """Hold NumPy's and SciPy's BLAS to `n_threads`; its bits change with its thread count.

    The count belongs to the whole process, so while jobs overlap the least of theirs holds.
    """
    libraries = _blas_libraries()
    with _blas_lock:
        if not _blas_requests:
            _users_counts[:] = [library.get_num_threads() for library in libraries]
        _blas_requests.append(n_threads)
        _apply_requests(libraries)
    try:
        yield
    finally:
        with _blas_lock:
            _blas_requests.remove(n_threads)
            _apply_requests(libraries)


def _apply_requests(libraries: list[Any]) -> None:
    for library, users_count in zip(libraries, _users_counts, strict=True):
        library.set_num_threads(min(_blas_requests, default=users_count))


@functools.cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
