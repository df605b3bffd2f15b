"""Charts as inline SVG."""

import io
import itertools
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rbcore.report.content import Bars, Chart, Curves, Matrix, Points
from rbcore.wording import percent, shortened

# Okabe and Ito's colours, which colour-blind readers can tell apart; markers and dashes say the same again.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
_MARKERS = "o^sDvP*X"
_DASHES = ("-", "--", "-.", ":")
_STYLE = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "repbias",
    "text.parse_math": False,  # a user's $ is a dollar sign
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_WIDTH = 5.0
_LONGEST_LABEL = 30
_MOST_NUMBERED_CELLS = 9


def render_svg(chart: Chart) -> str:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        height = 0.6 + 0.26 * len(chart.bars) if isinstance(chart, Bars) else 2.2 if isinstance(chart, Curves) else 3.4
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        axes = figure.subplots()
        if isinstance(chart, Bars):
            _draw_bars(axes, chart)
        elif isinstance(chart, Curves):
            _draw_curves(axes, chart)
        elif isinstance(chart, Matrix):
            _draw_matrix(axes, chart)
        else:
            _draw_points(axes, chart)
        output = io.StringIO()
        figure.savefig(output, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = output.getvalue()
    return svg[svg.index("<svg") :]


def _draw_bars(axes: Axes, chart: Bars) -> None:
    rows = range(len(chart.bars))
    axes.barh(
        rows,
        [bar.value for bar in chart.bars],
        height=0.66,
        color=["#E69F00" if bar.flagged else "#9CC7E4" for bar in chart.bars],
    )
    spans = [(row, bar.low, bar.high) for row, bar in enumerate(chart.bars) if bar.low is not None]
    if spans:
        axes.hlines(*np.array(spans).T, color="#222222", linewidth=1.2)
    marks = [(bar.expected, row) for row, bar in enumerate(chart.bars) if bar.expected is not None]
    if marks:
        axes.plot(*np.array(marks).T, "D", color="white", markeredgecolor="#222222", markersize=5, clip_on=False)
    axes.set_yticks(rows, [_label(bar.label) for bar in chart.bars])
    axes.set_ylim(len(chart.bars) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    for row, bar in enumerate(chart.bars):
        text = percent(bar.value) if chart.percent else f"{bar.value:.3g}"
        axes.text(1.02, row, text + " ◂" * bar.flagged, transform=axes.get_yaxis_transform(), va="center")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if chart.percent:
        axes.set_xlim(0, min(1.0, axes.get_xlim()[1]))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if axes.get_xlim()[1] > 0.05 else None))
    axes.set_xlabel(_label(chart.axis, 60))


def _draw_curves(axes: Axes, chart: Curves) -> None:
    centres = (np.array(chart.edges[1:]) + chart.edges[:-1]) / 2
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_DASHES))
    for heights, (colour, dash) in zip(chart.series.values(), styles, strict=False):
        axes.plot(centres, heights, color=colour, linestyle=dash)
    axes.set(xlabel=chart.axis, yticks=[], ylim=(0, None))
    axes.spines["left"].set_visible(False)
    _legend(axes, list(chart.series))


def _draw_points(axes: Axes, chart: Points) -> None:
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS))
    for points, (colour, marker) in zip(chart.series.values(), styles, strict=False):
        x, y = np.array(points).reshape(-1, 2).T
        axes.plot(x, y, marker, color=colour, markersize=3.5, markeredgewidth=0, alpha=0.75)
    if chart.axes:
        axes.set(xlabel=chart.axes[0], ylabel=chart.axes[1])
    else:
        axes.set_axis_off()
    _legend(axes, list(chart.series))


def _draw_matrix(axes: Axes, chart: Matrix) -> None:
    values = np.ma.masked_invalid(np.array(chart.values, dtype=float))
    mesh = axes.pcolormesh(values, cmap="Blues", vmin=min(0, values.filled(0).min()), edgecolors="white")
    if max(values.shape) <= _MOST_NUMBERED_CELLS:
        for (row, column), value in np.ma.ndenumerate(values):
            text = percent(value) if chart.percent else f"{value:.2g}"
            colour = "white" if np.interp(value, mesh.get_clim(), (0, 1)) > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, fontsize=8)
    else:
        axes.figure.colorbar(mesh, format=PercentFormatter(1) if chart.percent else None)
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(map(len, chart.columns)) > 36 else {}
    axes.set_xticks(np.arange(len(chart.columns)) + 0.5, [_label(name, 16) for name in chart.columns], **slant)
    axes.set_yticks(np.arange(len(chart.rows)) + 0.5, [_label(name, 16) for name in chart.rows])
    axes.set(ylabel=_label(chart.axes[0], 40), xlabel=_label(chart.axes[1], 60), ylim=(len(chart.rows), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _legend(axes: Axes, names: list[str]) -> None:
    if len(names) > 1:
        labels = [_label(name, 20) for name in names]
        axes.legend(axes.get_lines(), labels, loc="upper left", bbox_to_anchor=(1, 1), markerscale=1.6)


def _label(text: str, most: int = _LONGEST_LABEL) -> str:
    return shortened("".join(character if character.isprintable() else " " for character in text), most)
