"""Holding out events, and scoring models on them."""
