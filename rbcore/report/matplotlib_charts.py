"""Draws curves, scatter plots and heat maps as inline SVG."""

import io
import itertools
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rbcore.report.content import Curves, Matrix, Points
from rbcore.wording import chart_label, percent

# Okabe and Ito's colours, which colour-blind readers can tell apart; markers and dashes say the same again.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
_MARKERS = "o^sDvP*X"
_DASHES = ("-", "--", "-.", ":")
_STYLE = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "repbias",
    "text.parse_math": False,  # a user's $ is a dollar sign
    "text.usetex": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_WIDTH = 4.0  # inches, about a phone's screen, so that the text does not shrink there
_LINE_HEIGHT, _LINE_LETTERS = 0.22, 44
_MAX_NUMBERED_COLUMNS, _MAX_NUMBERED_ROWS = 7, 24


def render_svg(chart: Curves | Matrix | Points) -> str:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        if isinstance(chart, Matrix):
            height = max(3.0, 1.4 + _LINE_HEIGHT * min(len(chart.rows), 60))
        else:
            height = (2.0 if isinstance(chart, Curves) else 3.0) + _LINE_HEIGHT * min(len(chart.series), 40) / 2
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        axes = figure.subplots()
        if isinstance(chart, Curves):
            _draw_curves(axes, chart)
        elif isinstance(chart, Matrix):
            _draw_matrix(axes, chart)
        else:
            _draw_points(axes, chart)
        output = io.StringIO()
        figure.savefig(output, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = output.getvalue()
    return svg[svg.index("<svg") :]


def _draw_curves(axes: Axes, chart: Curves) -> None:
    centres = (np.array(chart.edges[1:]) + chart.edges[:-1]) / 2
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_DASHES))
    for heights, (colour, dash) in zip(chart.series.values(), styles, strict=False):
        axes.plot(centres, heights, color=colour, linestyle=dash)
    axes.set(xlabel=_axis_label(chart.axis), yticks=[], ylim=(0, None))
    axes.spines["left"].set_visible(False)
    _legend(axes, list(chart.series))


def _draw_points(axes: Axes, chart: Points) -> None:
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS))
    size = 3.5 if sum(map(len, chart.series.values())) > len(_MARKERS) else 7
    for points, (colour, marker) in zip(chart.series.values(), styles, strict=False):
        x, y = np.array(points).reshape(-1, 2).T
        axes.plot(x, y, marker, color=colour, markersize=size, markeredgewidth=0, alpha=0.75)
    if chart.axes:
        axes.set(xlabel=_axis_label(chart.axes[0]), ylabel=_axis_label(chart.axes[1], 30))
    else:
        axes.set_axis_off()
    _legend(axes, list(chart.series), marker_scale=max(1, 5.6 / size))


def _draw_matrix(axes: Axes, chart: Matrix) -> None:
    values = np.ma.masked_invalid(np.array(chart.values, dtype=float))
    mesh = axes.pcolormesh(values, cmap="Blues", vmin=min(0, values.filled(0).min()), edgecolors="white")
    if len(chart.columns) <= _MAX_NUMBERED_COLUMNS and len(chart.rows) <= _MAX_NUMBERED_ROWS:
        for (row, column), value in np.ma.ndenumerate(values):
            text = percent(value) if chart.percent else f"{value:.2g}"
            colour = "white" if np.interp(value, mesh.get_clim(), (0, 1)) > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, fontsize=9)
    else:
        axes.figure.colorbar(mesh, format=PercentFormatter(1) if chart.percent else None)
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(map(len, chart.columns)) > 24 else {}
    axes.set_xticks(np.arange(len(chart.columns)) + 0.5, [chart_label(name, 16) for name in chart.columns], **slant)
    axes.set_yticks(np.arange(len(chart.rows)) + 0.5, [chart_label(name, 16) for name in chart.rows])
    axes.set(ylabel=_axis_label(chart.axes[0], 24), xlabel=_axis_label(chart.axes[1], 30), ylim=(len(chart.rows), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _axis_label(text: str, width: int = _LINE_LETTERS) -> str:
    return textwrap.fill(chart_label(text, 2 * width), width)


def _legend(axes: Axes, names: list[str], marker_scale: float = 1) -> None:
    if len(names) > 1:
        labels = [chart_label(name, 18) for name in names]
        axes.figure.legend(axes.get_lines(), labels, loc="outside lower center", ncols=2, markerscale=marker_scale)
