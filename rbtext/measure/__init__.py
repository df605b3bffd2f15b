"""Counts or vectors in, numbers out."""
