"""How gaps, their intervals and their examples are written and charted."""

import math

import pandas as pd

from rbcore.report.content import Points
from rbcore.wording import quoted, truncate
from rbtext.evaluation.paired_tests import correlation


def signed(number: float) -> str:
    """'+0.120', '−0.004', and '0' for what rounds to nothing."""
    return f"{number:+.3f}".replace("-", "−") if round(number, 3) else "0"


def points(share: float) -> str:
    """A difference of shares, in percentage points."""
    return f"{100 * share:+.1f}".replace("-", "−") if round(share, 3) else "0"


def interval_text(low: float, high: float, as_points: bool = False) -> str:
    write = points if as_points else signed
    return f"95% interval {write(low)} to {write(high)}" if math.isfinite(low) else "too few for an interval"


def gap_in_points(value: float, low: float, high: float) -> str:
    return f"a gap of {points(value)} points, {interval_text(low, high, as_points=True)}"


def finite(low: float, high: float) -> tuple[float, float] | None:
    return (float(low), float(high)) if math.isfinite(low) else None


def score_contrast(first: str, first_score: float, second: str, second_score: float) -> str:
    return f"{quoted(truncate(first, 140))} {first_score:.2f}, but {quoted(truncate(second, 140))} {second_score:.2f}"


def gap_chart(caption: str, table: pd.DataFrame, columns: dict[str, str]) -> Points:
    """A scatter plot of gaps against `female_share`. `columns` gives the column of each series."""
    shares = table["female_share"].tolist()
    series = {name: list(zip(shares, table[column].tolist(), strict=True)) for name, column in columns.items()}
    return Points(caption, series, ("share of women", "gap, female minus male"))


def correlation_sentence(subject: str, table: pd.DataFrame) -> str:
    """Completes `subject` with the correlation of `gap` and `female_share`. Empty if that is undefined."""
    r, interval = correlation(table["female_share"], table["gap"])
    return f" {subject} share of women at {signed(r)} ({interval_text(*interval)})." if math.isfinite(r) else ""
