"""Turns the results of the evaluation into findings, tables and charts."""
