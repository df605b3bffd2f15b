"""Selects the documents of a pool that fill the gaps of a corpus."""
