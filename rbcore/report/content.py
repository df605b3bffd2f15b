"""The parts of a report: findings, sections, tables and charts. All are plain data, so they can be stored as JSON."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import UNSET, Struct, UnsetType

from rbcore.report.legacy_titles import job_from_title

if TYPE_CHECKING:
    import pandas as pd

Severity = Literal["info", "warn", "fail"]
SEVERITIES: tuple[Severity, ...] = ("info", "warn", "fail")
READING_NOTE = "reading"  # the check of a note on input that could be read two ways, which is shown above the findings
OVERVIEW = "overview"  # among the checks of a section, it puts its grid of counts or bar chart above the findings


class Finding(Struct, frozen=True):
    """One statement that a report makes about the data. It is immutable.

    Args:
        check: The name of the check that made it, such as `shares`.
        severity: `info` for a fact, `warn` for a gap that chance does not explain, `fail` for one that is also large.
        summary: The finding in plain words. A page shows its first sentence large, and the rest in smaller type.
        subject: What it is about, such as an attribute. `rbtable.diff` matches findings by `check` and `subject`.
        observed: The number that was counted or measured.
        expected: The number that unbiased data would give, in the same unit.
        interval: The low and high end of the 95% confidence interval of `observed`.
        examples: The names of items in the data that show it.
        action: What to do about it.
        command: A shell command that helps with that.

    Example:
        >>> rbtable.Finding("minors", "warn", "12 rows are of people under 18.", subject="age", observed=12).severity
        'warn'
    """

    check: str
    severity: Severity
    summary: str
    subject: str | None = None
    observed: float | None = None
    expected: float | None = None
    interval: tuple[float, float] | None = None
    examples: tuple[str, ...] = ()
    action: str | None = None
    command: str | None = None


class Skipped(Struct, frozen=True):
    """A check that did not run, or ran only in part. `Report.skipped` lists them.

    Args:
        check: The name of the check, or of the part of it that is missing.
        reason: Why it did not run, and usually what would let it.

    Example:
        >>> [skipped.check for skipped in rbtable.audit(pd.DataFrame({"sex": ["f", "m"]})).skipped]
        ['label_associations']
    """

    check: str
    reason: str


class Text(Struct, tag="text"):
    """A paragraph."""

    text: str


class Rows(Struct, tag="rows"):
    """The first rows of a list, ready to show. `table` names the report's table that has all `total` of them."""

    caption: str
    columns: list[str]
    rows: list[list[str]]
    total: int
    table: str | None = None


class Bar(Struct):
    """One bar, with the ends of its confidence interval and a marker at the expected value."""

    label: str
    value: float
    low: float | None = None
    high: float | None = None
    expected: float | None = None
    flagged: bool = False


class Bars(Struct, tag="bars"):
    """A horizontal bar chart. Its axis reaches at least `axis_max`, so that charts to be compared can share it."""

    caption: str
    axis: str
    bars: list[Bar]
    percent: bool = True
    axis_max: float | UnsetType = UNSET


class Curves(Struct, tag="curves"):
    """Distributions over shared bins: `edges` has one entry more than each series."""

    caption: str
    axis: str
    edges: list[float]
    series: dict[str, list[float]]

    def __post_init__(self) -> None:
        if any(len(heights) != len(self.edges) - 1 for heights in self.series.values()):
            raise ValueError("A curve does not fit its bins")


class Points(Struct, tag="points"):
    """A scatter plot with a colour for each series."""

    caption: str
    series: dict[str, list[tuple[float, float]]]
    axes: tuple[str, str] | None = None


class Matrix(Struct, tag="matrix"):
    """A heat map. `values` has a list for each of `rows`; None is an empty cell. `axes` names rows, then columns."""

    caption: str
    rows: list[str]
    columns: list[str]
    values: list[list[float | None]]
    axes: tuple[str, str]
    percent: bool = True

    def __post_init__(self) -> None:
        if list(map(len, self.values)) != [len(self.columns)] * len(self.rows):
            raise ValueError("A heat map does not fit its rows and columns")


class Picture(Struct):
    caption: str
    jpeg: bytes


class Gallery(Struct, tag="gallery"):
    """Thumbnails, which start collapsed if `folded`."""

    caption: str
    pictures: list[Picture]
    folded: bool = False
    large: bool = False


Chart = Bars | Curves | Points | Matrix
Block = Text | Rows | Chart | Gallery


class Section(Struct):
    """A titled part of the page below the findings. The findings of the named `checks` link to it."""

    title: str
    blocks: list[Block]
    checks: tuple[str, ...] = ()


@dataclass(repr=False, eq=False)
class ReportData:
    """The fields of a `Report`, which documents them. Rendering and storage depend on this class alone."""

    title: str
    summary: str = ""
    findings: list[Finding] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    tables: "dict[str, pd.DataFrame]" = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    _sections: list[Section] = field(default_factory=list)
    _inputs: list[Path] = field(default_factory=list)
    job: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        self.job = self.job or job_from_title(self.title)
