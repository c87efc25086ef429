"""Answering queries from a fitted snapshot, the same way for every recommender."""
