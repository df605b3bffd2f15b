"""Reports every fairness figure that is worse than in the same model without fairness."""

from collections.abc import Sequence
from typing import NamedTuple

from rbcore.report.content import Finding
from rbcore.stats.auc import Estimate
from rbcore.wording import agreeing, counted
from rbgraph.evaluation.findings.estimates import format_estimate
from rbgraph.io.graph_context import GraphContext


class FairnessFigure(NamedTuple):
    """A figure with and without fairness.

    Attributes:
        name: What it is, as part of a sentence.
        ideal: The value that is fair. A figure can miss it on either side.
        is_notable: Whether `fair` misses it significantly, and by more than its check tolerates.
        meaning: A sentence that says what `fair` means to the user.
    """

    name: str
    fair: Estimate
    unfair: Estimate
    ideal: float
    is_notable: bool
    meaning: str


def check_regressions(context: GraphContext, figures: Sequence[FairnessFigure]) -> None:
    """Warn of each worse figure that changed significantly and is notable. List the other worse ones."""
    slight = []
    for figure in figures:
        name, fair, unfair, ideal = figure[:4]
        if not round(abs(fair.value - ideal), 2) > round(abs(unfair.value - ideal), 2):
            continue
        if figure.is_notable and fair.minus(unfair).differs_from(0, context.alpha / len(figures)):
            summary = (
                f"Worse than without fairness: {figure.meaning} The {name} went from {unfair.value:z.2f} to "
                f"{format_estimate(fair, lowest=-1)}, where {ideal:g} is even."
            )
            action = "If this figure matters for your use, see whether another method does better."
            interval, command = fair.interval(lowest=-1), context.command("compare")
            context.builder.findings.append(
                Finding(
                    "regression", "warn", summary, name, fair.value, ideal, interval, action=action, command=command
                )
            )
        else:
            slight.append(f"the {name}, from {unfair.value:z.2f} to {fair.value:z.2f} ({ideal:g} is even)")
    if slight:
        summary = (
            f"{counted(len(slight), 'gap')} between groups {agreeing(len(slight), 'is', 'are')} wider than without "
            "fairness, but only slightly or within chance. "
            f"{agreeing(len(slight), 'It is', 'They are')} {'; '.join(slight)}."
        )
        context.builder.findings.append(Finding("regression", "info", summary))
