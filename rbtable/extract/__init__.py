"""Turns raw columns into groups."""
