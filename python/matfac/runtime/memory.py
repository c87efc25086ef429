"""Allocating arrays for the kernels, and refusing jobs that cannot fit."""

import math
from pathlib import Path

import numpy as np
import numpy.typing as npt

from matfac.runtime.native import core

CACHE_LINE = 64
_ALWAYS_FITS = 64 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class TooLargeError(ValueError, MemoryError):
    """A job needs more memory than this process can have."""


def require_memory(n_bytes: float, job: str) -> None:
    """Raise before `job` starts if it needs more memory than is free."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := _free_memory()):
        raise TooLargeError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free"
        )


def _free_memory() -> int:
    import psutil

    free = [psutil.virtual_memory().available]
    used = psutil.Process().memory_info()
    for path in map(Path, _CONTAINER_LIMITS):
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            free.append(int(limit) - used.rss)
    if hasattr(psutil, "RLIMIT_AS"):
        address_space, _ = psutil.Process().rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            free.append(address_space - used.vms)
    return int(min(free))


def padded_width(rank: int, dtype: npt.DTypeLike = np.float32) -> int:
    """Round `rank` up so that a row fills whole cache lines."""
    per_line = CACHE_LINE // np.dtype(dtype).itemsize
    return math.ceil(rank / per_line) * per_line


def aligned_zeros(shape: tuple[int, ...], dtype: npt.DTypeLike = np.float32) -> np.ndarray:
    """Return zeros that start on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    require_memory(size, f"an array of shape {shape}")
    buffer = np.zeros(size + CACHE_LINE, np.uint8)
    start = -core.address(buffer) % CACHE_LINE
    return buffer[start : start + size].view(dtype).reshape(shape)


def padded(matrix: np.ndarray) -> np.ndarray:
    """Copy `matrix` into aligned rows of whole cache lines, filled up with zeros."""
    rows, rank = matrix.shape
    result = aligned_zeros((rows, padded_width(rank, matrix.dtype)), matrix.dtype)
    result[:, :rank] = matrix
    return result
