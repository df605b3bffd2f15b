"""The checks of a text model."""
