"""The Report that every job returns, and the ways to show and store it."""
