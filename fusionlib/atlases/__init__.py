"""The bundled atlases, the names and shapes of regions, and matching an atlas to the data's columns."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
