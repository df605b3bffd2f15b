"""Pretrained models turn images into table rows."""
