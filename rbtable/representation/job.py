"""The job `rbtable audit`: its context, its list of checks, and the public function that runs them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rbcore.checks import AuditContext, Check, CheckChoice, CheckList
from rbcore.errors import require_range
from rbcore.input_streams import accepts_streams
from rbcore.io.table import Table
from rbcore.io.table_reader import TableSource, read_table
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import READING_NOTE, Finding
from rbcore.report.previews import reading_findings
from rbcore.report.report import Report
from rbcore.wording import changed_option_args, command_line, counted, listed, path_argument
from rbtable.coverage.collection_plan import DEFAULT_LEVEL, ImpossibleRules
from rbtable.coverage.findings import CoverageOptions, check_coverage
from rbtable.coverage.pair_findings import impossible_args
from rbtable.io.attributes import DEFAULT_BINS, extract_attributes, find_label, named_columns, require_attributes
from rbtable.io.audited_data import path_setting
from rbtable.io.column_findings import check_columns, check_missing, check_repeats
from rbtable.io.grouped_dataset import DEFAULT_TOLERANCE, GroupedDataset, row_names, table_option_args
from rbtable.io.label_rules import read_label
from rbtable.io.missing_values import missing_values
from rbtable.io.reference import ReferenceSource, read_reference
from rbtable.io.repeated_rows import find_repeats
from rbtable.io.synthetic_marks import SYNTHETIC, is_synthetic
from rbtable.representation.association_findings import check_associations
from rbtable.representation.overview_grid import add_gender_by_age
from rbtable.representation.part_findings import check_parts
from rbtable.representation.share_findings import check_shares

_PEOPLE_COLUMN = re.compile(r"(?<![a-z])(gender|sex|race|ethnic\w*|age|skin|religion|disab\w*)(?![a-z])", re.IGNORECASE)


@dataclass
class TableContext(AuditContext):
    """What each check of a table is given. `audit` describes the attributes that a user's check may rely on."""

    frame: pd.DataFrame
    groups: pd.DataFrame
    dataset: GroupedDataset
    coverage: CoverageOptions
    parts: pd.Series | None = None


def _part_cells(table: Table, column: str) -> pd.Series:
    cells = table.frame[column].reset_index(drop=True)
    text = cells.astype("str")
    return cells.mask(text.isin(missing_values(table, column, text.dropna().drop_duplicates())))


def _coverage(context: TableContext) -> None:
    dataset = context.dataset
    if 0 < (count := (made_up := is_synthetic(context.frame)).sum()) < len(made_up):
        summary = f"Synthetic rows ({count:,}) count in the shares, but do not fill a missing combination of groups."
        context.builder.findings.append(Finding(READING_NOTE, "info", summary))
        dataset = dataset.take(np.flatnonzero(~made_up))
    check_coverage(context.builder, dataset, context.coverage)


def _parts(context: TableContext) -> None:
    if context.parts is not None:
        check_parts(context.builder, context.dataset, context.parts)


def _is_about_people(finding: Finding) -> bool:
    """In a wide table, these would otherwise be lost among the findings about other columns."""
    return finding.check == "parts" or (
        finding.severity != "info" and bool(_PEOPLE_COLUMN.search(finding.subject or ""))
    )


CHECKS: dict[str, Check] = {
    "shares": lambda context: check_shares(context.builder, context.dataset),
    "label_associations": lambda context: check_associations(context.builder, context.dataset),
    "coverage": _coverage,
    "parts": _parts,
}


@accepts_streams
def audit(
    table: TableSource,
    *,
    columns: Sequence[str] | None = None,
    label: str | None = None,
    reference: ReferenceSource | None = None,
    by: str | None = None,
    threshold: int | None = None,
    level: int = DEFAULT_LEVEL,
    impossible: ImpossibleRules = (),
    method: str = "auto",
    max_level: int | None = None,
    bins: int = DEFAULT_BINS,
    tolerance: float = DEFAULT_TOLERANCE,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
    checks: CheckChoice = None,
    skip: str | Sequence[str] | None = None,
) -> Report:
    """Audit a table: each group's share, what goes with the label, which combinations are missing, what to collect.

    Missing combinations are the maximal uncovered patterns of Asudeh, Jin and Jagadish (2019).

    Args:
        table: A DataFrame, or the path of a CSV, TSV, JSON, JSON Lines, Parquet, Arrow or xlsx file.
        columns: The attribute columns. By default, every column that is not an id or free text.
        label: The class column. By default, an audited column named `label`, `class` or `target`.
        reference: Expected shares, as `{attribute: {group: share}}` or as a table with the columns `attribute`,
            `group` and `share`. By default the groups are expected to be equal, except those of age.
        by: A column that divides the rows, such as a source or a year. Each part's shares are compared with
            the expected ones and with the other parts'.
        threshold: The number of rows that a combination of groups needs, 20 by default. If it is given, every gap of
            up to `level` attributes is a warning.
        level: The plan of what to collect covers combinations of up to this many attributes.
        impossible: Combinations that cannot exist, such as `[{"sex": "male", "pregnant": "yes"}]`. They are not gaps,
            and rows that match one are a warning.
        method: The search for gaps: `auto`, `pattern-breaker`, `pattern-combiner` or `deep-diver`. Their results agree.
        max_level: The maximum number of attributes in a gap. By default the search goes as deep as a few seconds allow.
        bins: A column with more than 12 distinct numbers is cut into this many bins; 0 keeps every number.
        tolerance: A share or count within this fraction of the expected one is no warning.
        encoding: The encoding of the text files. By default it is detected.
        sep: The separator of the table's cells: a character, `tab` or `space`. By default it is detected.
        header_row: The line of the table's header, from 1, or 0 if there is none. By default it is detected.
        missing: The values that mean missing, or [] for empty cells only. By default these are NA and the like in a
            file, and -1 in a label of codes from 0.
        label_cut: A threshold that turns a numeric label into two classes: 1 from this number up, else 0. By default
            only a share from 0 to 1 is cut, at 0.5.
        checks: The built-in checks to run, of `shares`, `label_associations`, `coverage` and `parts`; all if none is
            named. A function in the list is run after them. It takes a context, and returns or yields `Finding`
            objects. `context.frame` is a DataFrame of every column, with any `label_cut` applied, and `context.groups`
            has a categorical column for each audited attribute, with the same index.
        skip: The built-in checks to leave out.

    Returns:
        A Report with the tables `shares`, `diversity`, `uncovered`, `missing_pairs`, `collect` and, given a label,
        `label_associations`. A check that is left out adds no table.

    Example:
        >>> report = rbtable.audit(pd.DataFrame({"sex": ["female"] * 10 + ["male"] * 90}))
        >>> report.findings[0].severity, report.metrics["share[sex=female]"]
        ('fail', 0.1)
    """
    require_range("tolerance", tolerance, 0, 0.99)
    selected = CheckList(CHECKS, checks, skip)
    impossible = [impossible] if isinstance(impossible, Mapping) else list(impossible)
    coverage = CoverageOptions(threshold, level, impossible, method, max_level)
    source = read_table(table, encoding, sep=sep, header_row=header_row, missing=missing)
    columns = named_columns(source, columns)
    label_column = find_label(source, label, columns)
    read_label(source, label_column, label_cut)
    expected = read_reference(reference, encoding)
    parts = None if by is None else _part_cells(source, source.column(by))
    audited = source
    if parts is not None and parts.name not in (*columns, label_column, *map(source.column, expected)):
        audited = replace(source, frame=source.frame.drop(columns=parts.name))  # parts need not be of one size
    if is_synthetic(source.frame).any() and SYNTHETIC not in columns:
        audited = replace(audited, frame=audited.frame.drop(columns=SYNTHETIC))
    attributes = extract_attributes(audited, columns, bins=bins, label=label_column, reference=expected)
    require_attributes(attributes, source)
    label_name = attributes.report_names.get(label_column or "")
    repeats = find_repeats(source, attributes)
    clusters = repeats.clusters if repeats else None
    dataset = GroupedDataset(attributes, "row", row_names(source), (), label_name, clusters, tolerance=tolerance)
    options = {"threshold": threshold, "level": level, "method": method, "max_level": max_level, "tolerance": tolerance}
    if source.path:
        path = path_argument(source.path)
        args = table_option_args(source, columns, label, label_cut, reference, bins, encoding)
        dataset.weights_command = command_line("rbtable", "weights", path, "--out", "weights", *args)
        args += changed_option_args(audit, options | {"by": by} | selected.options) + impossible_args(impossible)
        dataset.audit_args = ("rbtable", "audit", path, "--out", "next-audit", *args)

    builder = ReportBuilder(metrics={"rows": len(source.frame)})
    frame = source.frame.reset_index(drop=True)
    selected.run(TableContext(frame, attributes.frame, dataset, coverage, parts, builder=builder))
    add_gender_by_age(builder, dataset)
    check_repeats(builder, repeats)
    builder.findings += reading_findings(source)
    check_columns(builder, attributes)
    check_missing(builder, attributes, "row")
    settings = {"columns": list(attributes.groups), "label": label_name, "reference": expected, "by": by}
    settings["data"] = path_setting(table)
    limits = {"threshold": coverage.min_rows, "level": level, "max_level": max_level}
    return builder.build(
        "rbtable audit",
        f"Table audit: {source.path.name}" if source.path else "Table audit",
        f"{counted(len(source.frame), 'row')}, audited on {listed(attributes.groups, 16)}.",
        {**settings, **limits, "bins": bins, "tolerance": tolerance, **selected.options},
        inputs=[table, reference],
        check_order=["parts", "label_associations"],
        is_leading=_is_about_people,
    )
