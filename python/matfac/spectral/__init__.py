"""Solvers for leading singular vectors and independent sources, on the threaded products."""
