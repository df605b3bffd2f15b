"""Reads and writes corpora, word vectors and word lists."""
