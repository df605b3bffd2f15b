"""Audit a table of attributes: who is under-counted, which combinations are missing, and what to collect."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
