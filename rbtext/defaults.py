"""Defaults that the command's help shows, kept where importing them costs nothing."""

ENTITY_MODEL = "dslim/bert-base-NER"
