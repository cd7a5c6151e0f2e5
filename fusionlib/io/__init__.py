"""Files to a Cohort: the formats, the participants table and the questions between them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
