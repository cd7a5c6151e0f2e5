"""Views to fused networks and group templates: neighbour sets, the solver and its kernel."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
