"""Reads the word lists and tables that are shipped in this folder."""

import io
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd


def builtin_table(name: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(_text(name)))


@cache
def builtin_lists(name: str) -> dict[str, list[str]]:
    return {key: words.split() for key, words in builtin_toml(name).items()}


@cache
def builtin_sections(name: str) -> dict[str, dict[str, list[str]]]:
    sections = builtin_toml(name).items()
    return {section: {key: words.split() for key, words in lists.items()} for section, lists in sections}


@cache
def builtin_toml(name: str) -> dict[str, Any]:
    return tomllib.loads(_text(name))


def _text(name: str) -> str:
    return (files("rbtext") / "lexicons" / name).read_text("utf-8")
