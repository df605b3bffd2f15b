"""Lets the folder of an audit stand for the data that was audited."""

import os
from pathlib import Path
from typing import Any

from rbcore.errors import InputError
from rbcore.report.report import Report
from rbcore.report.storage import JSON_NAME


def path_setting(source: object) -> str | None:
    """What an audit stores of an input, so that `audited_source` finds it from any working folder."""
    return str(Path(source).absolute()) if isinstance(source, str | os.PathLike) else None


def audited_source(source: Any, job: str) -> tuple[list[Path], Any, dict[str, Any]]:
    """The audit's files, the path of its data, and its settings. Any other source is returned as it is."""
    if not isinstance(source, str | os.PathLike) or not Path(source, JSON_NAME).is_file():
        return [], source, {}
    audit = Report.load(source)
    if audit.job != job:
        raise InputError(
            f"{source} holds a report of {audit.job}, not of {job}.", "Give the data, or the folder of its audit."
        )
    if not (path := audit.settings.get("data")) or not Path(path).exists():
        cause = f"was of {path}, which is no longer there" if path else "does not say where its data is"
        raise InputError(f"The audit in {source} {cause}.", "Give the data itself.")
    return [Path(source, JSON_NAME)], path, audit.settings
