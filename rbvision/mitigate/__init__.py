"""Data in, better data or a better loss out."""
