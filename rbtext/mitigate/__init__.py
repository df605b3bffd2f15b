"""Text or vectors in, fairer ones out."""
