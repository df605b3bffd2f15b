"""Audit a graph, and train node embeddings that predict links without giving a group away."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
