"""Audit images: who is in them, who is missing, how sure that is, and what to collect."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
