"""The files under a folder, and the classes that its subfolders stand for."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rbcore.report.storage import JSON_NAME, unedited_files

_LITTER_FILE = re.compile(r"\._.*|\.ds_store|\.localized|\.directory|(eh)?thumbs\.db|desktop\.ini|icon\r", re.I)
_LITTER_FOLDER = re.compile(r"\..*|__macosx|@eadir|\$recycle\.bin|system volume information", re.I)
_SPLIT = re.compile(r"(train(ing)?|val(id(ation)?)?|dev|test(ing)?)([ _-]?(set|\d{4}))?", re.I)


def list_files(root: Path) -> tuple[list[Path], list[Path]]:
    """The files to read, sorted, and what was passed over: litter, reports, and second links to a folder.

    A folder that cannot be listed is among the files, so that it is reported with its reason.
    """
    files: list[Path] = []
    passed: list[Path] = []
    seen = {root.resolve()}
    for name, subfolders, names in os.walk(root, onerror=lambda e: files.append(Path(e.filename)), followlinks=True):
        folder, kept = Path(name), []
        for subfolder in sorted(subfolders):
            path = folder / subfolder
            target = path.resolve()
            linked_within = path.is_symlink() and target.is_relative_to(root.resolve()) and not _hidden(target, root)
            if _LITTER_FOLDER.fullmatch(subfolder) or target in seen or linked_within:
                passed.append(path)
            else:
                seen.add(target)
                kept.append(subfolder)
        subfolders[:] = kept
        report = unedited_files(folder) if JSON_NAME in names else set()
        for file in names:
            (passed if _LITTER_FILE.fullmatch(file) or folder / file in report else files).append(folder / file)
    return sorted(files), sorted(passed)


def relative_name(path: Path, root: Path) -> str:
    """The path below `root` as valid text, even where its bytes are in no known encoding."""
    return os.fsencode(path.relative_to(root).as_posix()).decode(errors="backslashreplace")


def folder_classes(names: Sequence[str]) -> pd.DataFrame:
    """For each name its `label`, the first level of folders that tells images apart, and `subfolder`, the next.

    Levels that are the same for all, or only split the set into train and test, are passed over.
    """
    folders = pd.DataFrame([dict(enumerate(name.split("/")[:-1])) for name in names], dtype="str")
    levels = [
        level
        for _, level in folders.items()
        if level.nunique() > 1 and not level.dropna().str.fullmatch(_SPLIT.pattern, case=False).all()
    ]
    return pd.DataFrame(dict(zip(("label", "subfolder"), levels, strict=False)), index=range(len(names)))


def _hidden(folder: Path, root: Path) -> bool:
    return any(map(_LITTER_FOLDER.fullmatch, folder.relative_to(root.resolve()).parts))
