"""Cohorts that need no files of the user's: simulations, and the ABIDE download."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
