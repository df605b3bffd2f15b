"""Decides what a report opens with, on the page and in the terminal: its picture, its headline and its findings."""

from dataclasses import dataclass

from rbcore.report.content import OVERVIEW, READING_NOTE, Bars, Finding, Matrix, ReportData
from rbcore.wording import counted, listed

# Checks that are often skipped, and whose names tell a newcomer little.
_GLOSSES = {
    "context": "objects, scenes and places",
    "coverage": "missing combinations of groups",
    "label_associations": "whether a group predicts the class",
    "weat": "tests of well-known stereotypes",
}
_MAX_READINGS = 2
_MAX_SHORT_BARS, _MAX_SHORT_LETTERS = 3, 50
_WHO_IS_THERE = ("shares", "image_shares", "representation")


@dataclass(frozen=True)
class FirstScreen:
    """The parts that a report opens with.

    Attributes:
        readings: The first notes on how ambiguous input was read, which follow the report's summary.
        problems: The findings to act on, which the headline counts.
        notes: The other findings.
        pictures: Grids of counts, or a bar chart.
        unchecked: The names of the checks that did not run in full, as a phrase. It is empty if there are none.
    """

    readings: list[Finding]
    problems: list[Finding]
    notes: list[Finding]
    pictures: list[Matrix | Bars]
    unchecked: str

    @property
    def is_picture_tall(self) -> bool:
        """Whether the pictures would push the findings off a phone's screen, and so follow them there."""
        return any(
            len(picture.bars) > _MAX_SHORT_BARS
            if isinstance(picture, Bars)
            else sum(map(len, picture.rows)) > _MAX_SHORT_LETTERS
            for picture in self.pictures
        )

    @property
    def headline(self) -> str:
        if self.problems:
            return f"{counted(len(self.problems), 'finding')} to act on"
        has_next_step = self.notes and self.notes[0].command
        return "No warnings, and a next step" if has_next_step else "No warnings from the checks that ran"


def first_screen(report: ReportData) -> FirstScreen:
    problems = [finding for finding in report.findings if finding.severity != "info"]
    notes = [finding for finding in report.findings if finding.severity == "info"]
    readings = [finding for finding in notes if finding.check == READING_NOTE][:_MAX_READINGS]
    checks = dict.fromkeys(skipped.check for skipped in report.skipped)
    unchecked = listed((f"{check} ({_GLOSSES[check]})" if check in _GLOSSES else check for check in checks), 12)
    return FirstScreen(readings, problems, [one for one in notes if one not in readings], _pictures(report), unchecked)


def _pictures(report: ReportData) -> list[Matrix | Bars]:
    """The job's own overview, or else the chart of shares that the most severe finding is about."""
    blocks = [block for section in report._sections if OVERVIEW in section.checks for block in section.blocks]
    if overview := [block for block in blocks if isinstance(block, Matrix | Bars)]:
        return overview
    sections = (section for section in report._sections if not set(section.checks).isdisjoint(_WHO_IS_THERE))
    charts = [block for section in sections for block in section.blocks if isinstance(block, Bars)]
    subjects = [finding.subject.casefold() for finding in report.findings if finding.subject]
    by_name = {chart.caption.casefold().removeprefix("perceived "): chart for chart in reversed(charts)}
    chart = next((by_name[subject] for subject in subjects if subject in by_name), next(iter(charts), None))
    return [chart] if chart else []
