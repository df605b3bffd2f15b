"""Finds and reads images and the tables that describe them."""
