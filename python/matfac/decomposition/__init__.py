"""Factorizations of fully observed matrices, as scikit-learn estimators."""
