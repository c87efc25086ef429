"""Training and serving on a Dask cluster. It needs `pip install "matfac[distributed]"`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
