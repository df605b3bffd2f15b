"""Selects the images of a pool that fill the gaps of a set."""
