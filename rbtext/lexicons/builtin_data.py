"""Reads the word lists and tables that are shipped in this folder."""

import io
import tomllib
from functools import cache
from importlib.resources import files

import pandas as pd


def builtin_table(name: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(_text(name)))


@cache
def builtin_lists(name: str) -> dict[str, list[str]]:
    return {key: words.split() for key, words in tomllib.loads(_text(name)).items()}


@cache
def builtin_sections(name: str) -> dict[str, dict[str, list[str]]]:
    sections = tomllib.loads(_text(name)).items()
    return {section: {key: words.split() for key, words in lists.items()} for section, lists in sections}


def _text(name: str) -> str:
    return (files("rbtext") / "lexicons" / name).read_text("utf-8")
