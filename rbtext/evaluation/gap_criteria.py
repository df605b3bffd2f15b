"""Decides how severe a gap in a model's scores is, and which fix to advise."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from rbcore.report.content import Severity
from rbcore.stats.intervals import ALPHA
from rbtext.text_defaults import MIN_GAP

_FIXES = {
    "swap": "The command rbtext swap --augment adds the copies",
    "balance": "The command rbtext balance adds weights",
}
_FAILING_MULTIPLE = 10
DEFAULT_THRESHOLD = 0.5
Advice = tuple[tuple[str, ...], str | None, str | None]


@dataclass(frozen=True)
class GapCriteria:
    """The options that all checks of a model share.

    Attributes:
        min_gap: A smaller gap is no warning, however certain. One that is surely ten times as large is a failure.
        alpha: The significance level of one check.
        threshold: Where a score becomes a decision, if the user chose that.
        commands: `swap` and `balance` for the user's texts, if those are in a file.
    """

    min_gap: float = MIN_GAP
    alpha: float = ALPHA
    threshold: float | None = None
    seed: int = 0
    commands: Mapping[str, str] = field(default_factory=dict)

    @property
    def decision_threshold(self) -> float:
        return DEFAULT_THRESHOLD if self.threshold is None else self.threshold

    def advice(self, severity: Severity, examples: Iterable[str], action: str, fix: str = "swap") -> Advice:
        """A warning's examples, action and command. `fix` is `swap` or `balance`, which needs the texts in a file."""
        if severity == "info":
            return (), None, None
        if command := self.commands.get(fix):
            action += " The command is for the texts that you gave; run it on the training set."
        return tuple(examples), action if command else f"{action} {_FIXES[fix]} to a training set.", command

    def split_alpha(self, checks: int) -> "GapCriteria":
        """The criteria for each of several checks, by Bonferroni's correction."""
        return replace(self, alpha=self.alpha / max(1, checks))

    def severity(self, gap: float, low: float, high: float, p_value: float) -> Severity:
        if not (p_value < self.alpha and abs(gap) >= self.min_gap * (1 - 1e-9)):
            return "info"
        return "fail" if max(low, -high) > _FAILING_MULTIPLE * max(self.min_gap, MIN_GAP) else "warn"

    def severities(self, gaps: pd.DataFrame) -> pd.Series:
        """For a table of `gap`, `low`, `high` and `p_value`."""
        return pd.Series(map(self.severity, gaps["gap"], gaps["low"], gaps["high"], gaps["p_value"]), gaps.index)
