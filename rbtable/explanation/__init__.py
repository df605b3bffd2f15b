"""Finds the patterns of training rows that cause a gap between groups."""
