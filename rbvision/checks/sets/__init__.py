"""Several data sets side by side."""
