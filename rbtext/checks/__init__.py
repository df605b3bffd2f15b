"""Each check runs a measure and words its findings."""
