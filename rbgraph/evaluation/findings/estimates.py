"""How every check words and draws an estimate."""

from collections.abc import Callable, Mapping
from typing import Any

from rbcore.report.content import Bar, Bars, Finding
from rbcore.stats.auc import Estimate
from rbgraph.evaluation.auc_significance import CHANCE

WITHOUT_FAIRNESS = "without fairness"


def format_estimate(estimate: Estimate, lowest: float = 0.0) -> str:
    """As in "0.71 (95% interval 0.65 to 0.77)". `lowest` is the smallest value that the measure can take."""
    low, high = estimate.interval(lowest=lowest)
    return f"{estimate.value:z.2f} (95% interval {low:z.2f} to {high:z.2f})"


def finding_fields(estimate: Estimate, expected: float = CHANCE, lowest: float = 0.0) -> dict[str, Any]:
    return {"observed": estimate.value, "expected": expected, "interval": estimate.interval(lowest=lowest)}


def auc_chart(caption: str, axis: str, aucs: Mapping[str, Estimate], is_flagged: Callable[[Estimate], bool]) -> Bars:
    """A bar for each AUC, with its interval and a mark at chance. All such charts run from 0 to 1."""
    bars = [Bar(label, auc.value, *auc.interval(), CHANCE, is_flagged(auc)) for label, auc in aucs.items()]
    return Bars(caption, axis, bars, percent=False, axis_max=1.0)


def leak_finding(check: str, summary: str, subject: str, auc: Estimate, leaks: bool, action: str) -> Finding:
    """A warning with `action` if a probe's AUC leaks the group, and otherwise a note."""
    return Finding(
        check, "warn" if leaks else "info", summary, subject, **finding_fields(auc), action=action if leaks else None
    )
