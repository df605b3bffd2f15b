"""The findings of `rbtable explain`: the model's gap, and the patterns of training rows behind it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import OVERVIEW, Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.auc import Estimate
from rbcore.stats.intervals import ALPHA
from rbcore.wording import agreeing, counted, percent

_GAP_TOLERANCE, _MIN_CAUSE_SHARE, _MAX_CAUSE_FINDINGS = 0.05, 0.1, 3
_RATES = {
    "parity": "average predicted probability of {outcome}",
    "opportunity": "average predicted probability of {outcome}, where that is the true class,",
    "predictive-parity": "precision for {outcome}",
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
    gap, interval = model.gap.value, model.gap.interval(lowest=-1)
    rate = _RATES[model.metric].format(outcome=model.outcome)
    summary = (
        f"The model's {rate} is {high} for {model.attribute} = {model.first}, against {low} for {model.second}. That "
        f"is a gap of {_points(gap)} percentage points (95% interval {_points(interval[0])} to "
        f"{_points(interval[1])}). The model's accuracy is {model.accuracy:.1%}."
    )
    if not model.is_significant:
        summary = f"The model shows no clear gap by {model.attribute}, so there may be nothing to explain. {summary}"
    fields: dict[str, Any] = {}
    if model.is_notable:
        fields = {
            "action": "Check the training rows of any cause below. If none is listed, weight the rows and train again.",
            "command": weights_command,
        }
    builder.findings.append(
        Finding("gap", "warn" if model.is_notable else "info", summary, model.attribute, gap, 0.0, interval, **fields)
    )
    builder.metrics |= {"gap": gap, "accuracy": model.accuracy}
    bars = [
        Bar(group, estimate.value, *estimate.interval(), flagged=group == model.second and model.is_notable)
        for group, estimate in model.rates.items()
    ]
    chart = Bars(f"The model by {model.attribute}", rate.rstrip(","), bars[:20])
    builder.sections.append(Section("The gap", [chart], ("gap", OVERVIEW)))


def check_causes(builder: ReportBuilder, model: ModelGap, causes: pd.DataFrame, k: int) -> None:
    builder.tables["causes"], builder.metrics["patterns"] = causes, len(causes)
    if causes.empty:
        builder.skip(
            "causes", "Every pattern has too few or too many rows. Lower --min-support, or raise --max-support."
        )
        return
    listed = causes[causes["overlaps"].isna()].head(k)
    confirmed = listed[(listed["p_value"] < ALPHA) & model.is_significant]
    is_large = confirmed["reduction"] >= _MIN_CAUSE_SHARE * model.gap.value
    for rank, row in enumerate(confirmed.itertuples()):
        if rank < _MAX_CAUSE_FINDINGS or is_large.iloc[rank]:
            builder.findings.append(_cause_finding(model, row, bool(is_large.iloc[rank]) and model.is_notable))
    if model.is_significant and not is_large.any():
        summary = (
            "No one group of training rows clearly causes a tenth of the gap. The "
            f"{counted(len(listed), 'likeliest pattern')} {agreeing(len(listed), 'was', 'were')} tested. The cause is "
            "spread over the data, or the data is too small to tell."
        )
        builder.findings.append(Finding("causes", "info", summary))
    text = (
        f"A pattern is a set of training rows. The effect of leaving one out is estimated for {len(causes):,} of them, "
        "and measured by retraining for the best. They are ranked by how far the gap falls for each row that is left "
        "out. A pattern that overlaps a better one is only in causes.csv."
    )
    bars = (
        [
            Bar(row.pattern, row.reduction / model.gap.value, flagged=row.Index in confirmed.index)
            for row in listed.itertuples()
        ]
        if model.gap.value
        else []
    )
    shown = listed[["pattern", "rows", "positive_rate", "retrained_gap", "retrained_accuracy", "p_value"]]
    formats = {
        "positive_rate": percent,
        "retrained_gap": lambda gap: f"{_points(gap)} points",
        "retrained_accuracy": "{:.1%}".format,
    }
    blocks: list[Block] = [
        Text(text),
        Bars("The share of the gap that goes with a pattern's rows", "of the gap", bars),
        table_preview("The leading patterns", shown, "causes", k, formats),
    ]
    builder.sections.append(Section("Its causes", blocks, ("causes",)))


def _points(gap: float) -> str:
    return f"{100 * gap:z.1f}"


def _cause_finding(model: ModelGap, row: Any, is_warning: bool) -> Finding:
    summary = (
        f"Training rows with {row.pattern} cause {percent(row.reduction / model.gap.value)} of the gap. Without "
        f"{agreeing(row.rows, 'that row', f'those {row.rows:,} rows')} ({percent(row.support)} of the training data), "
        f"the gap goes from {_points(model.gap.value)} to {_points(row.retrained_gap)} percentage points, and accuracy "
        f"from {model.accuracy:.1%} to {row.retrained_accuracy:.1%}. Of them, {percent(row.positive_rate)} have "
        f"{model.outcome}, where the model expects {percent(row.predicted_rate)}."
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
