"""Fast matrix factorization: recommenders, NMF, SVD, PCA and ICA on a C++ core."""

import lazy_loader

# The stub beside this file lists the public names; each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
