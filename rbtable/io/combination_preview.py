"""Shows a table of combinations of groups on the page."""

import pandas as pd
from msgspec.structs import replace

from rbcore.report.content import Rows
from rbcore.report.previews import table_preview
from rbtable.io.grouping import describe_groups

_MAX_ROWS = 15


def combinations_preview(caption: str, table: pd.DataFrame, name: str) -> Rows:
    """Write each row of a `count_table` as one phrase, which stays narrow however many attributes there are."""
    top = table.head(_MAX_ROWS)
    phrases = [describe_groups(row) or "any group" for row in top.drop(columns="count").to_dict("records")]
    preview = pd.DataFrame({"count": top["count"].to_numpy(), "combination": phrases})
    return replace(table_preview(caption, preview, name), total=len(table))
