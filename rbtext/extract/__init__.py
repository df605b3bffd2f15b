"""Lexicons and models turn text into counts and groups."""
