"""The findings of `rbtable explain`: the model's gap, and the patterns of training rows behind it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.auc import Estimate
from rbcore.stats.intervals import ALPHA
from rbcore.wording import counted, percent

_GAP_TOLERANCE, _MIN_CAUSE_SHARE, _MAX_CAUSE_FINDINGS = 0.05, 0.1, 3
_RATES = {
    "parity": "On average the model gives {outcome} a probability of {high} for {first}, and {low} for {second}.",
    "opportunity": "Rows with {outcome} get a probability of {high} for {first}, and {low} for {second}.",
    "predictive-parity": "Predictions of {outcome} are {high} right for {first}, and {low} for {second}.",
}


@dataclass(frozen=True)
class ModelGap:
    """The model's `rates` by group, of which `first` has the highest and `second` the lowest.

    Attributes:
        training_error: The standard error that the gap has from the training labels, besides that of the test rows.
    """

    attribute: str
    outcome: str
    metric: str
    rates: dict[str, Estimate]
    first: str
    second: str
    accuracy: float
    training_error: float

    @property
    def gap(self) -> Estimate:
        return self.rates[self.first].minus(self.rates[self.second]).minus(Estimate(0, self.training_error))

    @property
    def is_significant(self) -> bool:
        return self.gap.differs_from(0, ALPHA / (len(self.rates) * (len(self.rates) - 1) / 2))

    @property
    def is_notable(self) -> bool:
        return self.is_significant and self.gap.value > _GAP_TOLERANCE


def check_gap(builder: ReportBuilder, model: ModelGap, weights_command: str | None) -> None:
    high, low = (percent(model.rates[group].value) for group in (model.first, model.second))
    summary = _RATES[model.metric].format(
        outcome=model.outcome, high=high, low=low, first=f"{model.attribute} = {model.first}", second=model.second
    )
    gap, interval = model.gap.value, model.gap.interval(lowest=-1)
    summary += (
        f" The gap is {gap:.3f} (95% interval {interval[0]:z.3f} to {interval[1]:.3f}), at an accuracy of "
        f"{model.accuracy:.1%}."
    )
    if not model.is_significant:
        summary = f"No gap by {model.attribute} is shown, so there may be nothing to explain. {summary}"
    fields: dict[str, Any] = {}
    if model.is_notable:
        fields = {
            "action": "Check any cause that is listed. If there is none, weight the rows and train again.",
            "command": weights_command,
        }
    builder.findings.append(
        Finding("gap", "warn" if model.is_notable else "info", summary, model.attribute, gap, 0.0, interval, **fields)
    )
    builder.metrics |= {"gap": gap, "accuracy": model.accuracy}
    bars = [
        Bar(group, rate.value, *rate.interval(), flagged=group == model.second and model.is_notable)
        for group, rate in model.rates.items()
    ]
    builder.sections.append(
        Section("The gap", [Bars(f"{model.outcome}, by {model.attribute}", model.metric, bars[:20])], ("gap",))
    )


def check_causes(builder: ReportBuilder, model: ModelGap, causes: pd.DataFrame, k: int) -> None:
    builder.tables["causes"], builder.metrics["patterns"] = causes, len(causes)
    if causes.empty:
        builder.skip(
            "causes", "No pattern has a support within the limits. Lower --min-support, or raise --max-support."
        )
        return
    listed = causes[causes["overlaps"].isna()].head(k)
    confirmed = listed[(listed["p_value"] < ALPHA) & model.is_significant]
    is_large = confirmed["reduction"] >= _MIN_CAUSE_SHARE * model.gap.value
    for rank, row in enumerate(confirmed.itertuples()):
        if rank < _MAX_CAUSE_FINDINGS or is_large.iloc[rank]:
            builder.findings.append(_cause_finding(model, row, bool(is_large.iloc[rank]) and model.is_notable))
    if model.is_significant and not is_large.any():
        summary = f"None of the {counted(len(listed), 'leading pattern')} is shown to cause a tenth of the gap."
        builder.findings.append(
            Finding("causes", "info", f"{summary} It is spread over the data, or the data is too small to tell.")
        )
    text = (
        f"Each of {counted(len(causes), 'pattern')} was left out of training, by an estimate, and the best by "
        "retraining. "
        "They are ranked by the fall in the gap for each row that is left out. A pattern that overlaps a better one "
        "is only in causes.csv."
    )
    bars = (
        [
            Bar(f"pattern {rank}", row.reduction / model.gap.value, flagged=row.Index in confirmed.index)
            for rank, row in enumerate(listed.itertuples(), 1)
        ]
        if model.gap.value
        else []
    )
    shown = listed[["pattern", "rows", "positive_rate", "retrained_gap", "retrained_accuracy", "p_value"]]
    shown.insert(0, "rank", range(1, len(shown) + 1))
    formats = {"positive_rate": percent, "retrained_accuracy": "{:.1%}".format}
    blocks: list[Block] = [
        Text(text),
        Bars("The share of the gap that goes with a pattern's rows", "of the gap", bars),
        table_preview("The leading patterns", shown, "causes", k, formats),
    ]
    builder.sections.append(Section("Its causes", blocks, ("causes",)))


def _cause_finding(model: ModelGap, row: Any, is_warning: bool) -> Finding:
    summary = (
        f"The {row.rows:,} training rows with {row.pattern} cause {percent(row.reduction / model.gap.value)} of the "
        "gap. "
        f"Without them it goes from {model.gap.value:.3f} to {row.retrained_gap:z.3f}, and accuracy from "
        f"{model.accuracy:.1%} "
        f"to {row.retrained_accuracy:.1%}. They are {percent(row.support)} of the rows; {percent(row.positive_rate)} "
        "of them "
        f"have {model.outcome}, where the model expects {percent(row.predicted_rate)}."
    )
    action = (
        "Check how these rows were collected and labelled. Mend them if they are wrong; if they are right, keep them."
    )
    return Finding(
        "causes",
        "warn" if is_warning else "info",
        summary,
        row.pattern,
        row.retrained_gap,
        model.gap.value,
        action=action if is_warning else None,
    )
