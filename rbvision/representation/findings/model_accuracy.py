"""The check `accuracy`: how often the models agree with the user's own labels, overall and by group."""

import pandas as pd

from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import ALPHA
from rbcore.wording import counted, percent, percent_range
from rbvision.inference.gender_and_age import AGE, GENDER
from rbvision.representation.accuracy_by_group import AGE_WITHIN_ONE, FACES_FOUND, accuracy_by_group
from rbvision.representation.image_audit import ImageAudit

_MAX_CHARTS = 6


def check_accuracy(audit: ImageAudit) -> None:
    if (labels := audit.attributes.labels) is None:
        return
    builder, table = audit.builder, accuracy_by_group(audit.attributes, labels)
    if table is None:
        builder.skip("accuracy", f"{labels.table.name} labels nothing that a model also guessed.")
        return
    builder.tables["accuracy"] = table
    charts: list[Block] = []
    for measure, rates in table.groupby("measure", sort=False):
        builder.metrics[measure] = rates["rate"].iloc[0]
        builder.findings.append(_finding(measure, rates))
        if measure != f"{AGE}_accuracy":
            others = rates[rates["attribute"].isin(labels.cells.columns.difference([AGE, GENDER]))]
            charts += [_chart(measure, name, part, rates) for name, part in others.groupby("attribute", sort=False)]
    note = (
        "Your labels replace the model's guesses in every share. Here the guesses are scored against them. Each group "
        "is compared with all the others by Fisher's exact test, adjusted by Holm's method."
    )
    ranked = table[table["attribute"] != "all"].sort_values(["p_adjusted", "high"], kind="stable").drop(columns="right")
    formats = dict.fromkeys(("rate", "low", "high"), percent)
    rows = table_preview("The groups that differ most", ranked, "accuracy", 10, formats)
    blocks = [Text(note), *charts[:_MAX_CHARTS], *([rows] if len(ranked) else [])]
    builder.sections.append(Section("The model against your labels", blocks, ("accuracy",)))


def _title(measure: str) -> str:
    titles = {FACES_FOUND: "A face is found", AGE_WITHIN_ONE: "Perceived age is within one band of your label"}
    return titles.get(measure, f"Perceived {measure.removesuffix('_accuracy')} equals your label")


def _finding(measure: str, rates: pd.DataFrame) -> Finding:
    overall = rates.iloc[0]
    summary = (
        f"{_title(measure)} in {percent(overall['rate'])} of {counted(overall['count'], 'row')}. "
        f"The 95% interval is {percent_range(overall['low'], overall['high'])}."
    )
    worse = rates[(rates["p_adjusted"] < ALPHA) & (rates["rate"] < overall["rate"])].sort_values("high")
    action = None
    if len(worse):
        worst = worse.iloc[0]
        summary += (
            f" It is lower for {worst['attribute']} = {worst['group']}: {percent(worst['rate'])} of {worst['count']:,} "
            f"({percent_range(worst['low'], worst['high'])})."
        )
        action = "Where you have no labels, expect that group to be miscounted."
    elif len(rates) > 1:
        summary += " It is not clearly lower for any group."
    interval = float(overall["low"]), float(overall["high"])
    return Finding("accuracy", "info", summary, measure, float(overall["rate"]), interval=interval, action=action)


def _chart(measure: str, attribute: str, part: pd.DataFrame, rates: pd.DataFrame) -> Bars:
    overall = float(rates["rate"].iloc[0])
    bars = [Bar(row.group, row.rate, row.low, row.high, overall, row.p_adjusted < ALPHA) for row in part.itertuples()]
    return Bars(f"{_title(measure)}, by {attribute}", "share of your rows; diamonds are all rows", bars)
