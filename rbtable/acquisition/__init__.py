"""Chooses what to add to a data set: items from a pool, draws from sources, or synthetic rows."""
