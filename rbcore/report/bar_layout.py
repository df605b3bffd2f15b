"""Lays out a bar chart for an SVG template. Importing matplotlib for it would take longer than a small audit."""

import math
import textwrap
from typing import Any

from rbcore.report.content import Bars
from rbcore.wording import chart_label, decimal, percent

# A chart is as wide as a phone's screen, so that its text does not shrink there.
_WIDTH, _RIGHT_EDGE, _MIN_LEFT_EDGE = 360, 292, 20
_ROW_HEIGHT, _LINE_HEIGHT, _LETTER_WIDTH = 24, 15, 7.4
_MAX_SIDE_LETTERS, _LINE_LETTERS, _MAX_LINES = 15, 42, 3
_MIN_MAGNITUDE, _MAX_MAGNITUDE = 1e-100, 1e100


def bar_layout(chart: Bars) -> dict[str, Any]:
    """Return the variables of the `bars.svg` template, in SVG units. Long labels stand above their bars."""
    labels = [_lines(bar.label) for bar in chart.bars]
    letters = max((_letters("".join(lines)) for lines in labels), default=0)
    is_beside = letters <= _MAX_SIDE_LETTERS
    left = max(_MIN_LEFT_EDGE, round(18 + _LETTER_WIDTH * letters * is_beside))
    marks = [(bar.value, bar.low, bar.high, bar.expected) for bar in chart.bars]
    ticks = _ticks([chart.axis_max or None, *(number for row in marks for number in row)])

    def to_x(number: float | None) -> float | None:
        if number is None or not abs(number) < _MAX_MAGNITUDE:
            return None
        return round(left + (_RIGHT_EDGE - left) * (number - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    rows, bottom = [], 0
    for bar, lines, row_marks in zip(chart.bars, labels, marks, strict=True):
        bottom += _ROW_HEIGHT + (0 if is_beside else _LINE_HEIGHT * len(lines) + 2)
        rows.append(
            {
                "y": bottom - _ROW_HEIGHT / 2,
                "lines": [(line, -13 - _LINE_HEIGHT * (len(lines) - n)) for n, line in enumerate(lines, 1)],
                "text": percent(bar.value) if chart.percent else decimal(bar.value),
                "flagged": bar.flagged,
                **dict(zip(("value", "low", "high", "expected"), map(to_x, row_marks), strict=True)),
            }
        )
    texts = [f"{100 * tick:g}%" if chart.percent else decimal(tick) for tick in ticks]
    is_crowded = _LETTER_WIDTH * max(map(len, texts)) + 6 > (_RIGHT_EDGE - left) / (len(ticks) - 1)
    axis = [(line, bottom + 36 + _LINE_HEIGHT * number) for number, line in enumerate(_lines(chart.axis))]
    return {
        "rows": rows,
        "is_beside": is_beside,
        "left": left,
        "right": _RIGHT_EDGE,
        "zero": to_x(0),
        "bottom": bottom,
        "width": _WIDTH,
        "height": bottom + 26 + _LINE_HEIGHT * len(axis),
        "ticks": list(zip(map(to_x, ticks), texts, strict=True))[:: 1 + is_crowded],
        "axis": axis,
    }


def _ticks(marks: list[float | None]) -> list[float]:
    """About five round numbers that span 0 and every mark."""
    numbers = [0, *(number for number in marks if number is not None and abs(number) < _MAX_MAGNITUDE)]
    lowest, highest = min(numbers), max(numbers) if max(map(abs, numbers)) > _MIN_MAGNITUDE else 1
    power = 10 ** math.floor(math.log10((highest - lowest) / 4))
    step = next(size * power for size in (1, 2, 2.5, 5, 10) if 4.001 * size * power >= highest - lowest)
    return [step * count for count in range(math.floor(lowest / step), math.ceil(highest / step - 1e-9) + 1)]


def _letters(text: str) -> int:
    return len(text) + sum(letter >= "\u2e80" for letter in text)  # CJK letters are double


def _lines(text: str) -> list[str]:
    text = chart_label(text, _MAX_LINES * _LINE_LETTERS)
    width = _LINE_LETTERS * len(text) // _letters(text) if text else 1
    return textwrap.wrap(text, width, max_lines=_MAX_LINES, placeholder="…")
