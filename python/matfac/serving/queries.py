"""The top-n calls of every recommender."""

from matfac.serving.fitted import Fitted


class Queries(Fitted):
    pass
