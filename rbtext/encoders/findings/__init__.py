"""Turns the results of the encoder tests into findings, tables and charts."""
