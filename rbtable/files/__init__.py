"""Reads the files that describe a table."""
