"""Exact factorizations through LAPACK, as named results that can rebuild the matrix."""

from matfac.linalg.elimination import LU, det, inv, lu, solve
from matfac.linalg.spectra import SVD, Eigen, LowRank, eig, eigh, low_rank, rank, svd

__all__ = [
    "LU", "SVD", "Eigen", "LowRank",
    "det", "eig", "eigh", "inv", "low_rank", "lu", "rank", "solve", "svd",
]  # fmt: skip
