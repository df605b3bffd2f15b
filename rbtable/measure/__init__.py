"""Groups in, numbers out."""
