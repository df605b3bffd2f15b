"""The findings of `rbtable filter`."""
