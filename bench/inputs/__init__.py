"""Benchmark inputs: the public data sets, and generated workloads cached on disk."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from bench.inputs import workloads


class MissingDataError(Exception):
    """A case needs a data set that the user has not downloaded."""


def data_path(name: str) -> Path:
    path = Path(os.environ.get("MATFAC_DATA", "data")) / name
    if not path.exists():
        raise MissingDataError(f"{path} is missing; docs/benchmarks.md says where to get it")
    return path


def cache_dir() -> Path:
    folder = Path(os.environ.get("MATFAC_BENCH_CACHE", Path(tempfile.gettempdir(), "matfac-bench")))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(name: str, make: Callable[[], tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
    path = cache_dir() / f"{name}.npz"
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(partial, *make())
        partial.replace(path)
    with np.load(path) as arrays:
        return tuple(arrays.values())


def ratings(shape: str, seed: int = 0) -> tuple[np.ndarray, ...]:
    """Return users, items and half-star ratings in random order."""
    return cached(
        f"ratings-{shape}-{seed}", lambda: workloads.ratings(workloads.SHAPES[shape], seed)
    )


def counts(shape: str, seed: int = 0) -> sp.csr_matrix:
    def make() -> tuple[np.ndarray, ...]:
        matrix = workloads.counts(workloads.SHAPES[shape], seed)
        return matrix.data, matrix.indices, matrix.indptr

    return sp.csr_matrix(cached(f"counts-{shape}-{seed}", make), shape=workloads.SHAPES[shape][:2])
