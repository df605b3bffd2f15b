"""Loads transformers text models, and scores texts with them."""
