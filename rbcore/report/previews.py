"""Builds report content that several jobs need: previews of tables, and findings on how a file was read."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import pandas as pd

from rbcore.io.table import HARMLESS_SKIP_REASONS, Table
from rbcore.report.content import READING_NOTE, Finding, Rows
from rbcore.wording import agreeing, counted, decimal, listed, truncate

_MAX_COLUMNS = 30
_MAX_CELL_LENGTH = 300
_P_VALUES = ("p_value", "q_value", "p_adjusted")


def table_preview(
    caption: str,
    frame: pd.DataFrame,
    table: str | None = None,
    limit: int = 15,
    formats: Mapping[str, Callable[[Any], str]] | None = None,
) -> Rows:
    """Format the first rows of a sorted DataFrame for the page. `table` names the report's table that has them all."""
    shown = frame.iloc[:limit, :_MAX_COLUMNS]
    writers = [
        (formats or {}).get(name, _format_p_value if name in _P_VALUES else _format_cell) for name in shown.columns
    ]
    rows = [
        ["" if pd.isna(value) else write(value) for write, value in zip(writers, row, strict=True)]
        for row in shown.itertuples(index=False, name=None)
    ]
    return Rows(caption, [str(name) for name in shown.columns], rows, len(frame), table)


def reading_findings(table: Table, harmless: Collection[str] = ()) -> list[Finding]:
    """Say how a file was read, and which lines were left out. Those warn, unless their reason is in `harmless`."""
    findings = [Finding(READING_NOTE, "info", note) for note in table.notes]
    noun = table.row_noun
    for reason, lines in table.skipped.items():
        no_loss = reason in (*HARMLESS_SKIP_REASONS, *harmless)
        findings.append(
            Finding(
                "input",
                "info" if no_loss else "warn",
                f"Left out {counted(len(lines), noun)} of {table.name} ({reason}): {noun} {listed(lines, 10)}.",
                observed=len(lines),
                action=None if no_loss else f"Mend or delete {agreeing(len(lines), f'that {noun}', f'those {noun}s')}.",
            )
        )
    return findings


def _format_p_value(value: object) -> str:
    return "<0.001" if isinstance(value, float) and value < 0.001 else _format_cell(value)


def _format_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return decimal(value)
    return f"{value:,}" if isinstance(value, int) else truncate(str(value), _MAX_CELL_LENGTH)
