"""Audits whom a filter drops, and finds the smallest change that keeps them."""
