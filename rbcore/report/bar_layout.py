"""Lays out a bar chart for an SVG template. Importing matplotlib for it would take longer than a small audit."""

import math
from typing import Any

from rbcore.report.content import Bars
from rbcore.wording import chart_label, percent

_MAX_RIGHT_EDGE, _MAX_PLOT_WIDTH, _ROW_HEIGHT = 425, 270, 24
_MIN_MAGNITUDE, _MAX_MAGNITUDE = 1e-100, 1e100
_LETTER_WIDTH, _MAX_LABEL_LENGTH = 6.6, 28


def bar_layout(chart: Bars) -> dict[str, Any]:
    """Return the variables of the `bars.svg` template, in SVG units."""
    labels = [chart_label(bar.label, _MAX_LABEL_LENGTH) for bar in chart.bars]
    widths = (len(label) + sum(letter >= "\u2e80" for letter in label) for label in labels)  # CJK letters are double
    left = round(min(14 + _LETTER_WIDTH * max(widths, default=0), _MAX_RIGHT_EDGE / 2))
    right = min(
        _MAX_RIGHT_EDGE, left + _MAX_PLOT_WIDTH
    )  # the narrower a chart is, the less its text shrinks on a phone
    marks = [(bar.value, bar.low, bar.high, bar.expected) for bar in chart.bars]
    shown = (*marks, (chart.axis_max or None,))
    numbers = [0, *(number for row in shown for number in row if number is not None and abs(number) < _MAX_MAGNITUDE)]
    lowest, highest = min(numbers), max(numbers) if max(map(abs, numbers)) > _MIN_MAGNITUDE else 1
    power = 10 ** math.floor(math.log10((highest - lowest) / 5))
    step = next(size * power for size in (1, 2, 5, 10) if 5.001 * size * power >= highest - lowest)
    ticks = [step * count for count in range(math.floor(lowest / step), math.ceil(highest / step - 1e-9) + 1)]

    def to_x(number: float | None) -> float | None:
        if number is None or not abs(number) < _MAX_MAGNITUDE:
            return None
        return round(left + (right - left) * (number - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    rows = [
        {
            "y": _ROW_HEIGHT * (row + 0.5),
            "label": label,
            "text": percent(bar.value) if chart.percent else f"{bar.value:.3g}",
            "flagged": bar.flagged,
            **dict(zip(("value", "low", "high", "expected"), map(to_x, row_marks), strict=True)),
        }
        for row, (bar, label, row_marks) in enumerate(zip(chart.bars, labels, marks, strict=True))
    ]
    return {
        "rows": rows,
        "left": left,
        "right": right,
        "zero": to_x(0),
        "bottom": _ROW_HEIGHT * len(rows),
        "ticks": [(to_x(tick), f"{100 * tick:g}%" if chart.percent else f"{tick:,g}") for tick in ticks],
        "axis": chart_label(chart.axis, 60),
    }
