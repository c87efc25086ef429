"""Probabilistic matrix factorization on the stratified SGD engine."""
