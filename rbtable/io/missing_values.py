"""Decides which values of a column mean "missing". Some, such as NA and -1, can also be real values."""

import re

import pandas as pd

from rbcore.io.table import Table
from rbcore.names import column_key
from rbcore.wording import agreeing, command_line, listed

_MARKERS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}
_REGION_NAME = re.compile(r"(.*_)?(region|continent|market|territory|geo|geography)s?(_.*)?")
_COUNTRY_NAME = re.compile(r"(.*_)?(country|nation|iso\d?)(_.*)?")
_NON_GEOGRAPHIC_NAME = re.compile(r"(.*_)?(sex|gender|race|ethnicity|state)(_.*)?")


def missing_values(table: Table, column: str, cells: pd.Series) -> list[str]:
    """Return those of a column's distinct `cells` that count as missing, and note the decision on `table`.

    A DataFrame has its own missing values, so nothing is assumed of it.
    """
    keys, missing_keys = cells.str.casefold(), table.options.missing_keys
    if missing_keys is not None:
        return list(cells[keys.isin(missing_keys) | keys.str.removesuffix(".0").isin(missing_keys)])
    is_marker = keys.isin(_MARKERS)
    others = cells[~is_marker]
    name = column_key(column)
    # NA is a real value in a column of regions (North America) or of country codes (Namibia).
    are_codes = others.str.fullmatch("[A-Z]{2,5}").all() and not (others.str.len() > 2).all()
    is_geographic = _REGION_NAME.fullmatch(name) or (others.empty and _COUNTRY_NAME.fullmatch(name))
    is_code = bool(is_geographic or (are_codes and not _NON_GEOGRAPHIC_NAME.fullmatch(name)))
    missing = is_marker & ~((cells == "NA") & is_code) & (table.path is not None)
    if missing.any():
        table.note(
            f"In {column}, {listed(cells[missing])} {agreeing(missing.sum(), 'counts', 'count')} as missing. To count "
            f"{agreeing(missing.sum(), 'it', 'them')}, give --missing none."
        )
    if len(kept := cells[(is_marker & ~missing) | (cells == "?")]):
        option = command_line("--missing", ",".join(kept))
        count = agreeing(len(kept), "counts as a value. If it means", "count as values. If they mean")
        table.note(f"In {column}, {listed(kept)} {count} missing, give {option}.")
    return list(cells[missing])
