"""Findings about how the columns were prepared: which were left out, binned, merged or have missing values."""

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import READING_NOTE, Finding, Severity
from rbcore.wording import counted, listed, percent
from rbtable.io.attributes import Attributes
from rbtable.io.grouping import dates_among_bands
from rbtable.io.repeated_rows import Repeats


def check_columns(builder: ReportBuilder, attributes: Attributes) -> None:
    """Report the columns that were left out or binned, and cells that were merged or look damaged."""

    def add_finding(severity: Severity, summary: str, subject: str | None = None, action: str | None = None) -> None:
        builder.findings.append(Finding("columns", severity, summary, subject, action=action))

    for name, reason in attributes.left_out.items():
        builder.skip(f"column {name}", f"Left out: it {reason}.")
    if attributes.left_out:
        reasons = (f"{name} ({reason})" for name, reason in attributes.left_out.items())
        add_finding("info", f"Left out of the audit: {listed(reasons, 12)}.")
    binned = [name for name, groups in attributes.groups.items() if groups.binned]
    if binned:
        add_finding("info", f"The numbers in {listed(binned, 12)} were binned into ranges of about equal size.")
    for name, groups in attributes.groups.items():
        if dates := dates_among_bands(list(groups.values.categories)):
            add_finding(
                "warn",
                f"{name} holds {listed(dates)} among its ranges: a spreadsheet has probably turned ranges such as 3-9 "
                "into dates. They are counted as written.",
                name,
                "Restore the ranges. Written as '3 to 9', they survive a spreadsheet.",
            )
        if groups.not_numbers:
            cells = listed(map(repr, groups.not_numbers))
            add_finding(
                "warn", f"{name} is numeric, but also holds {cells}, counted as missing.", name, "Mend or empty them."
            )
        if groups.merged:
            spellings = (f"{listed(map(repr, others), 3)} as {group!r}" for group, others in groups.merged.items())
            add_finding("info", f"Spellings of {name} were merged: {listed(spellings, 4)}.", name)


def check_repeats(builder: ReportBuilder, repeats: Repeats | None) -> None:
    """Say above the findings that rows repeat, since every test below counts the repeats of a row together."""
    if repeats is not None:
        rows, distinct = len(repeats.clusters), repeats.distinct
        cause = f"The {rows:,} rows are copies of only {counted(distinct, 'different row')}."
        if repeats.id_column:
            cause = (
                f"{repeats.id_column} is repeated: the {rows:,} rows have only {counted(distinct, 'different value')}."
            )
        summary = f"{cause} Repeated rows are not independent, so the tests and intervals allow for them."
        action: str | None = "If a join or oversampling made these duplicates, drop them and run this again."
        action = action if repeats.are_copies else None
        builder.findings.append(Finding(READING_NOTE, "info", summary, "repeats", distinct, rows, action=action))


def check_missing(builder: ReportBuilder, attributes: Attributes, unit: str) -> None:
    """Report each attribute's share of missing values. `unit` is what one row is called, such as `face`."""
    missing = {name: groups.values.isna().mean() for name, groups in attributes.groups.items()}
    if any(missing.values()):
        worst = sorted((name for name in missing if missing[name]), key=lambda name: -missing[name])
        shares = listed(f"{name} ({percent(missing[name])})" for name in worst)
        summary = f"Some {unit}s have no value for {shares}. Shares are of the {unit}s that have one."
        builder.findings.append(Finding("columns", "info", summary))
