"""Prints a report's findings in the terminal."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from rbcore.report.content import Matrix
from rbcore.report.first_screen import first_screen
from rbcore.report.report import Report
from rbcore.wording import counted, listed, printable, split_first_sentence

_STYLES = {"fail": "bold red", "warn": "bold yellow", "info": "cyan"}
_MAX_FINDINGS = 8


def plain(text: str, style: str = "") -> Text:
    """Wrap a user's text so that Rich reads no markup in it, and no control character drives the terminal."""
    return Text(printable(text), style)


def show(report: Report, page: Path | None = None, backups: Sequence[Path] = ()) -> None:
    """Print the leading findings, the path of the saved `page`, and the names of any `backups` that saving made."""
    console = Console()
    screen = first_screen(report)
    findings = [*screen.problems, *screen.notes]
    summary = [plain(text) for text in (report.summary, *(reading.summary for reading in screen.readings))]
    console.print(plain(report.title, "bold"), *summary, sep="\n")
    for grid in screen.pictures:
        if isinstance(grid, Matrix):
            console.print("", plain(grid.caption, "dim"), _counts(grid), sep="\n")
    console.print("", plain(screen.headline, "bold"), sep="\n")
    last_action = None
    for number, finding in enumerate(findings[:_MAX_FINDINGS]):
        if number and number == len(screen.problems):
            console.print("", plain(counted(len(screen.notes), "other result"), "bold"), sep="\n")
        lead, statistics = split_first_sentence(finding.summary)
        text = plain(lead, "" if finding.severity == "info" else "bold")
        text = Text.assemble(text, plain(statistics and f" {statistics}", "dim"))
        console.print(_line(text, plain(finding.severity, _STYLES[finding.severity])))
        if finding.action and finding.action != last_action and (finding.severity != "info" or finding is findings[0]):
            console.print(_line(plain(f"What to do: {finding.action}")))
            last_action = finding.action
            if finding.command:  # unwrapped, so that it can be copied
                console.print(plain(f"      $ {finding.command}"), soft_wrap=True)
    if len(findings) > _MAX_FINDINGS:
        console.print(_line(plain(f"and {counted(len(findings) - _MAX_FINDINGS, 'more finding')}")))
    if report.skipped:
        console.print(_line(plain(f"Not checked in full, with reasons in the report: {screen.unchecked}", "dim")))
    if backups:
        console.print(plain(f"Other files were in the way, and are now {listed(path.name for path in backups)}."))
    if page:
        console.print(plain(f"Report: {page}", "bold"), soft_wrap=True)


def _counts(grid: Matrix) -> Table:
    table = Table("", *(Column(plain(name), justify="right") for name in grid.columns), box=None, header_style="")
    for name, counts in zip(grid.rows, grid.values, strict=True):
        table.add_row(plain(name), *(f"{count or 0:,.0f}" for count in counts))
    return table


def _line(text: Text, severity: Text | str = "") -> Table:
    grid = Table.grid(Column(width=6), Column(overflow="fold"))
    grid.add_row(severity, text)
    return grid
