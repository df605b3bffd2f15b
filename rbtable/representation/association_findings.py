"""The check `label_associations`: findings about attributes that are associated with the class label."""

import shlex

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import ALPHA
from rbcore.wording import agreeing, command_line, counted, expected_count, listed, percent, percent_range
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.representation.label_associations import cramers_v, score_associations

_COLUMNS = ["attribute", "group", "label", "count", "expected", "low", "high", "p_adjusted", "verdict"]


def check_associations(builder: ReportBuilder, dataset: GroupedDataset, names: list[str] | None = None) -> None:
    """Test each attribute in `names` (default: all) against the label."""
    check, label = f"{dataset.prefix}label_associations", dataset.label
    if label is None:
        builder.skip(check, "There is no class label. Name its column with --label.")
        return
    frame = dataset.frame
    broad = dataset.pooled_into
    names = [name for name in names or frame if broad.get(name, name) != broad.get(label, label)]
    strengths = {name: cramers_v(frame[name].array, frame[label].array) for name in names}
    strengths = {name: strength for name, strength in strengths.items() if not np.isnan(strength)}
    if not strengths:
        builder.skip(check, f"It needs two classes of {label}, and another attribute with two groups.")
        return
    cells = score_associations(dataset, label, list(strengths))
    flagged = cells[cells["verdict"].notna()]
    tied = list(flagged["attribute"].unique())
    for name in sorted((name for name in tied if broad.get(name) not in tied), key=lambda name: -strengths[name]):
        builder.findings.append(_finding(dataset, check, label, flagged[flagged["attribute"] == name]))
    is_reported = cells["attribute"].replace(broad).isin([broad.get(name, name) for name in tied])
    small_effects = cells["attribute"][(cells["p_adjusted"] < ALPHA) & ~is_reported]
    if len(small_effects):
        weak = list(map(dataset.display_name, small_effects.unique()))
        summary = (
            f"{dataset.capitalised_name(label)} differs by {listed(weak)}, but not clearly enough for a warning. "
            f"Chance does not explain the difference, but it may be under {dataset.tolerance:.0%} of the expected "
            f"counts{', or come from the errors of the model' * bool(dataset.error_models)}."
        )
        builder.findings.append(Finding(check, "info", summary, label))
    elif flagged.empty:
        summary = (
            f"No attribute is clearly linked to {label}. It was tested against "
            f"{listed(map(dataset.display_name, strengths))}."
        )
        builder.findings.append(Finding(check, "info", summary, label))
    builder.metrics |= {f"{dataset.prefix}cramers_v[{name}]": strength for name, strength in strengths.items()}
    builder.tables[check] = cells[_COLUMNS]
    method = (
        f"A model can learn to predict {label} from any attribute that is linked to it. Expected is the count if the "
        "two were unrelated, and the interval is the 95% confidence interval of the count. The p-values are from "
        f"Fisher's exact test, adjusted by Holm's method for {counted(len(cells), 'combination')}."
    )
    shown = cells[["attribute", "group", "label", "count", "low", "high", "expected", "p_adjusted", "verdict"]]
    formats = {"low": "{:,.0f}".format, "high": "{:,.0f}".format, "expected": expected_count}
    rows = table_preview("The counts that are furthest from the expected ones", shown, check, formats=formats)
    builder.sections.append(Section(f"What is linked to {label}, by {dataset.unit}", [Text(method), rows], (check,)))


def _finding(dataset: GroupedDataset, check: str, label: str, flagged: pd.DataFrame) -> Finding:
    under = flagged[flagged["verdict"] == "under"]
    cell = (under if len(under) else flagged).iloc[0]
    name = cell["attribute"]
    combination = f"{name} = {cell['group']} and {label} = {cell['label']}"
    size, units = int(cell["group_size"]), f"{dataset.unit}s"
    summary = (
        f"{units.capitalize()} with {dataset.describe({name: cell['group']})} have "
        f"{dataset.describe({label: cell['label']})} {'less' if len(under) else 'more'} often: "
        f"{percent(cell['count'] / size)}, against {percent(cell['expected'] / size)} of all {units}. That is "
        f"{cell['count']:,} of {size:,} (95% interval {percent_range(cell['low'] / size, cell['high'] / size)}). If "
        f"{name} and {label} were unrelated, it would be about {expected_count(cell['expected'])}."
    )
    if others := len(flagged) - 1:
        summary += f" {counted(others, 'other combination')} of the two also {agreeing(others, 'stands', 'stand')} out."
    if len(under):
        remedy = f"collect more {dataset.unit}s with {combination}"
    else:
        remedy = f"collect {dataset.unit}s with {name} = {cell['group']} for the other classes"
    if dataset.weights_command or dataset.unit == "row":
        remedy += ", or train with weights"
    return Finding(
        check,
        "fail" if len(under) and cell["high"] < cell["expected"] * cell["recall"] / 4 else "warn",
        summary,
        name,
        observed=int(cell["count"]),
        expected=float(cell["expected"]),
        interval=(float(cell["low"]), float(cell["high"])),
        examples=dataset.examples({name: cell["group"], label: cell["label"]}),
        action=f"A model may learn to predict {label} from {name}. If it should not, {remedy}.",
        command=_weights_command(dataset, name) or dataset.rerun_command(),
    )


def _weights_command(dataset: GroupedDataset, name: str) -> str | None:
    """Unless the user chose the columns, balance this one alone: no weights balance every column of a wide table."""
    command = dataset.weights_command
    if command is None or dataset.unit != "row" or "--columns" in shlex.split(command):
        return command
    column = next((column for column, shown in dataset.attributes.report_names.items() if shown == name), name)
    return f"{command} {command_line('--columns', column)}"
