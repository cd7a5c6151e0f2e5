"""A cohort in memory: its subjects, regions and nuisance variables, and checks of its quality."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
