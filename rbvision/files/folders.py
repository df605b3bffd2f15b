"""The classes that subfolders stand for."""

import re
from collections.abc import Sequence

import pandas as pd

_SPLIT = re.compile(r"(train(ing)?|val(id(ation)?)?|dev|test(ing)?)([ _-]?(set|\d{4}))?", re.I)


def folder_levels(names: Sequence[str]) -> pd.DataFrame:
    """A row for each name, with its folders from the top."""
    return pd.DataFrame([dict(enumerate(name.split("/")[:-1])) for name in names], dtype="str")


def folder_classes(names: Sequence[str]) -> pd.DataFrame:
    """For each name its `label`, the first level of folders that tells images apart, and `subfolder`, the next.

    Levels that are the same for all, or only split the set into train and test, are passed over.
    """
    levels = [
        level
        for _, level in folder_levels(names).items()
        if level.nunique() > 1 and not level.dropna().str.fullmatch(_SPLIT.pattern, case=False).all()
    ]
    return pd.DataFrame(dict(zip(("label", "subfolder"), levels, strict=False)), index=range(len(names)))
