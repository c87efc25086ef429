"""Bringing a fitted recommender up to date, and explaining its scores."""

from matfac.serving.fitted import Fitted


class Updates(Fitted):
    pass
