"""Each check judges some measures and words its findings."""
