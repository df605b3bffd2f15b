"""Writes a table of combinations of groups in words."""

import pandas as pd
from msgspec.structs import replace

from rbcore.report.content import Rows
from rbcore.report.previews import table_preview
from rbtable.io.grouping import describe_groups

_MAX_ROWS = 15


def describe_combinations(table: pd.DataFrame) -> list[str]:
    """Write each row of a `count_table` as a phrase, such as `sex = female and race = Black`."""
    return [describe_groups(row) or "any group" for row in table.drop(columns="count").to_dict("records")]


def combinations_preview(caption: str, table: pd.DataFrame, name: str) -> Rows:
    """Show a `count_table` as phrases, so that it stays narrow however many attributes there are."""
    top = table.head(_MAX_ROWS)
    preview = pd.DataFrame({"count": top["count"].to_numpy(), "combination": describe_combinations(top)})
    return replace(table_preview(caption, preview, name), total=len(table))
