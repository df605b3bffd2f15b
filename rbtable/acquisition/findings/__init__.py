"""The findings of `select`."""
