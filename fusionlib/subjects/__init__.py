"""Single subjects: their held-out scores, what those go with, and why each got theirs."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
