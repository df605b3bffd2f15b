"""Plans that close the gaps in a table."""
