"""Collects what the checks of a job add, and builds the Report from it."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from rbcore.report.content import SEVERITIES, Finding, Section, Skipped
from rbcore.report.report import Report

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class ReportBuilder:
    """The parts of a report, which checks append to until the job calls `build`."""

    findings: list[Finding] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    tables: "dict[str, pd.DataFrame]" = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)

    def skip(self, check: str, reason: str) -> None:
        """Record that a check could not run, and why."""
        self.skipped.append(Skipped(check, reason))

    def build(
        self,
        job: str,
        title: str,
        summary: str,
        settings: dict[str, Any],
        inputs: Iterable[object],
        check_order: Sequence[str] = (),
        is_leading: Callable[[Finding], bool] = lambda finding: False,
    ) -> Report:
        """Rank the findings by severity, then by the order of their checks in `check_order`, then as they were added.

        Args:
            job: The command that makes this kind of report, such as `rbtable audit`.
            inputs: What the job read. Saving never overwrites the paths among them.
            is_leading: Whether a finding goes before all others of its severity.
        """

        def rank(finding: Finding) -> tuple[int, bool, int]:
            position = [*check_order, finding.check].index(finding.check)
            return -SEVERITIES.index(finding.severity), not is_leading(finding), position

        metrics = {name: float(value) for name, value in self.metrics.items() if math.isfinite(value)}
        report = Report(
            job=job,
            title=title,
            summary=summary,
            findings=sorted(self.findings, key=rank),
            metrics={name: int(value) if value.is_integer() else value for name, value in metrics.items()},
            tables=self.tables,
            skipped=self.skipped,
            settings=settings,
            _sections=self.sections,
            _inputs=[Path(source).absolute() for source in inputs if isinstance(source, str | os.PathLike)],
        )
        # JSON cannot hold the bytes of a file's name that are in no encoding, so they are spelt out.
        return map_texts(report, lambda text: text.encode(errors="backslashreplace").decode())


def map_texts(report: Report, edit: Callable[[str], str]) -> Report:
    """Return a copy of the report with `edit` applied to every text outside its tables."""

    def edited(value: Any) -> Any:
        if isinstance(value, str | os.PathLike):
            return value if (text := edit(str(value))) == str(value) else text
        if type(value) in (list, tuple):
            return type(value)(map(edited, value))
        if isinstance(value, dict):
            return {key: edited(item) for key, item in value.items()}
        return type(value)(*map(edited, structs.astuple(value))) if isinstance(value, Struct) else value

    names = ("title", "summary", "findings", "skipped", "settings", "_sections")
    return replace(report, **{name: edited(getattr(report, name)) for name in names})
