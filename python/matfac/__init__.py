"""Fast matrix factorization: recommenders, NMF, SVD, PCA and ICA on a C++ core."""

import lazy_loader

# The stub beside this file lists the public names; each is imported on first use.
_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    return _public("build_info")()["version"] if name == "__version__" else _public(name)
