"""Choosing a recommender's settings on held-out events."""
