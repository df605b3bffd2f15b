"""Measures of a set of embeddings."""
