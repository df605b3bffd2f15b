"""A linear model's accuracy in each slice before and after a selection, and the rows that it takes to measure it."""

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.hypothesis_tests import binomial_at_least
from rbcore.stats.intervals import ALPHA, share_interval
from rbcore.wording import agreeing, counted, percent, percent_range
from rbtable.acquisition.error_driven import Task
from rbtable.acquisition.sample_sizes import DEFAULT_ERROR, rows_to_measure

_MIN_SLICE_SIZE = 10
_ALL = "all"


def check_accuracy(
    builder: ReportBuilder, task: Task, names: list[str], added: dict[str, np.ndarray], unit: str
) -> None:
    """`added` has the items of the selection as `after`, and those of a random pick as `random`."""
    has_labels = (task.labels[added["after"]] >= 0).any()
    stages = {"before": task.data[:0]} | (added if has_labels else {})
    correct = pd.DataFrame(
        {
            stage: task.predict(task.data, items).argmax(axis=1) == task.labels[task.data]
            for stage, items in stages.items()
        }
    )
    sizes, needed = task.sizes(task.data), rows_to_measure(len(names))
    table = pd.DataFrame(
        {"slice": names, "rows": sizes, "added": task.sizes(added["after"]), "rows_to_measure": needed}
    )
    table = table.join(correct.groupby(task.slices[task.data]).mean()).sort_values("before", ignore_index=True)
    overall = {
        "slice": _ALL,
        "rows": len(correct),
        "added": len(added["after"]),
        "rows_to_measure": rows_to_measure(1),
        **correct.mean(),
    }
    builder.tables["accuracy"] = pd.concat([table, pd.DataFrame([overall])], ignore_index=True)
    builder.metrics |= {f"accuracy_{stage}": share for stage, share in correct.mean().items()}

    measured = table[table["rows"] >= _MIN_SLICE_SIZE]
    builder.metrics |= {f"worst_accuracy_{stage}": measured[stage].min() for stage in stages}
    if len(measured):
        builder.findings.append(_accuracy_finding(measured.iloc[0], correct))
    short = int((sizes < needed).sum())
    summary = (
        f"{short:,} of {counted(len(names), 'subgroup')} {agreeing(short, 'has', 'have')} too few {unit}s to measure a "
        f"model's accuracy on. To measure it within {DEFAULT_ERROR * 100:g} percentage points, each needs "
        f"{counted(needed, f'test {unit}')}."
    )
    builder.findings.append(
        Finding(
            "accuracy",
            "info",
            summary,
            "sample size",
            short,
            action="Set that many aside for testing." if short else None,
        )
    )
    text = Text(
        "A logistic regression is cross-validated on the data's items, with and without the picks in training. A "
        "slice is a combination of groups."
    )
    preview = table_preview(
        "Accuracy by slice, the lowest first",
        builder.tables["accuracy"],
        "accuracy",
        formats=dict.fromkeys(stages, percent),
    )
    builder.sections.append(Section("A model's accuracy", [text, preview], ("accuracy",)))


def _accuracy_finding(worst: pd.Series, correct: pd.DataFrame) -> Finding:
    interval = percent_range(*map(float, share_interval(worst["before"] * worst["rows"], worst["rows"])))
    summary = (
        f"A linear model does worst on {worst['slice']}, with an accuracy of {percent(worst['before'])}. The 95% "
        f"interval is {interval}"
    )
    if "after" not in correct:
        return Finding(
            "accuracy",
            "info",
            f"{summary}. The pool has no labels, so the effect of the picks is not measured.",
            "worst slice",
        )
    overall = correct.mean()
    summary += (
        f". With the picks added to training, its accuracy there is {percent(worst['after'])}, and with random ones "
        f"{percent(worst['random'])}. Overall accuracy goes from {overall['before']:.1%} to {overall['after']:.1%}, "
        f"or to {overall['random']:.1%} at random."
    )
    lost, won = (correct["before"] & ~correct["after"]).sum(), (~correct["before"] & correct["after"]).sum()
    if binomial_at_least(lost, lost + won, 0.5) < ALPHA / 2 and worst["after"] <= worst["before"]:
        action = "The pool may differ from the data, or its labels may be wrong. Look at the picks before you add them."
        return Finding(
            "accuracy",
            "warn",
            f"Worse: the picks lower accuracy, and do not help the worst slice. {summary}",
            "worst slice",
            action=action,
        )
    return Finding("accuracy", "info", summary, "worst slice", worst["after"], worst["before"])
