"""One subject's graphs: the views that are fused, and networks as vectors of edges."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
