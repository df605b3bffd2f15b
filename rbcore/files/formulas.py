"""Keep text from running as a formula when a CSV file is opened in a spreadsheet."""

import pandas as pd

# Text that starts with apostrophes of its own gets one more, so that taking one off is always right.
_FORMULA = r"'*(?:[\t\r]|\s*[=+\-@])"
_NUMBER = r"'*[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|'*-"


def guard(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run. Numbers such as -5 stay as they are."""
    formula = _is_formula(cells)
    return cells.mask(formula, "'" + cells) if formula.any() else cells


def unguard(cells: pd.Series) -> pd.Series:
    """The inverse of `guard`."""
    quoted = cells.str.startswith("'", na=False)
    return cells.mask(quoted & _is_formula(cells), cells.str.slice(1)) if quoted.any() else cells


def _is_formula(cells: pd.Series) -> pd.Series:
    risky = cells.str.match(_FORMULA, na=False)
    return risky & ~cells.str.fullmatch(_NUMBER, na=False) if risky.any() else risky
