"""The check `shares`: findings and charts about groups whose share is far from the expected one."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rbcore.io.number_parsing import parse_range
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import agreeing, counted, listed, percent, percent_range
from rbtable.io.age_ranges import are_years, group_ranges
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.representation.age_findings import age_findings
from rbtable.representation.diversity_indices import diversity_indices
from rbtable.representation.share_estimates import compare_shares, rows_needed

_MAX_BARS = 14
_MAX_CHARTS = 24
_DOMINANT_SHARE = 0.75


def check_shares(builder: ReportBuilder, dataset: GroupedDataset, names: list[str] | None = None) -> None:
    """Add a finding and a chart for each attribute in `names` (default: all), and the tables of shares and indices."""
    names, prefix = list(dataset.frame) if names is None else names, dataset.prefix
    tables = {name: compare_shares(dataset, name) for name in names}
    for fine, broad in dataset.pooled_into.items():
        if {fine, broad} <= tables.keys():
            _cap_by_broad_groups(tables[fine], tables[broad])
    indices = {name: diversity_indices(table["share"].to_numpy()) for name, table in tables.items()}
    for name, table in tables.items():
        builder.findings += _findings(builder, dataset, name, table)
        builder.metrics |= {f"{prefix}{index}[{name}]": value for index, value in indices[name].items()}
        if len(table) <= _MAX_BARS:
            builder.metrics |= {f"{prefix}share[{name}={group}]": share for group, share in table["share"].items()}
    binned = {name: table.assign(binned=dataset.attributes.groups[name].binned) for name, table in tables.items()}
    builder.tables[f"{prefix}shares"] = stack_shares(binned)
    diversity = pd.DataFrame(indices).T.rename_axis("attribute").reset_index()
    builder.tables[f"{prefix}diversity"] = diversity
    legend = (
        "Lines are 95% confidence intervals, and diamonds are the expected shares. A group is marked ◂ when its share "
        f"is off by more than {percent(dataset.tolerance)} of the expected one, and chance does not explain that."
    )
    blocks: list[Block] = [Text(legend), *(_chart(dataset, name, tables[name]) for name in names[:_MAX_CHARTS])]
    caption = "Diversity. The effective number of groups is Simpson's index. Evenness is 1 when all groups are equal."
    blocks.append(table_preview(caption, diversity, f"{prefix}diversity", _MAX_CHARTS))
    builder.sections.append(Section(f"Shares of the {dataset.unit}s", blocks, (f"{prefix}shares",)))


def stack_shares(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Join the results of `compare_shares`, by attribute, into a report's table."""
    shares = pd.concat(tables, names=["attribute", "group"]).reset_index()
    return shares.drop(columns=["adjusted_low", "adjusted_high"])


def _cap_by_broad_groups(fine: pd.DataFrame, broad: pd.DataFrame) -> None:
    """A range within a broader one, whose share is better known, cannot have more than that share."""
    inner, outer = group_ranges(fine.index), group_ranges(broad.index)
    if inner is not None and outer is not None:
        is_within = (inner[:, :1] >= outer[:, 0]) & (inner[:, 1:] <= outer[:, 1])
        fine["high"] = (
            fine["high"].clip(upper=np.where(is_within, broad["high"], 1).min(axis=1)).clip(lower=fine["share"])
        )


def _findings(builder: ReportBuilder, dataset: GroupedDataset, name: str, table: pd.DataFrame) -> Iterable[Finding]:
    """Ages without a reference have their own rule. Of several views of one attribute, only one gets a finding."""
    groups, references = dataset.attributes.groups[name], dataset.attributes.expected
    if table["expected"].notna().all():
        return [_finding(dataset, name, table)]
    if name in dataset.pooled_into or any(dataset.pooled_into.get(other) == name for other in references):
        return []
    if groups.age_groups is not None:
        table, table_name = compare_shares(dataset.in_age_groups(), name), f"{dataset.prefix}age_groups"
        rows = stack_shares({name: table.assign(binned=False)})
        builder.tables[table_name] = pd.concat([builder.tables.get(table_name), rows], ignore_index=True)
    elif (ranges := dataset.age_ranges(name)) is None:
        return []
    elif groups.binned or not (
        any(map(parse_range, table.index)) or are_years(pd.Series(ranges[:, 0]), table["count"])
    ):
        builder.skip(f"ages in {name}", "Its numbers look like codes, not years. Give their shares with --reference.")
        return []
    return age_findings(dataset, name, table, _model_error_note(dataset, name))


def _finding(dataset: GroupedDataset, name: str, table: pd.DataFrame) -> Finding:
    """Describe the attribute's most under-represented group, or else its most over-represented or smallest one."""
    check, title = f"{dataset.prefix}shares", dataset.capitalised_name(name)
    total = int(table["count"].sum())
    if len(table) == 1:
        summary = f"{title} has one group only: {table.index[0]}, with {dataset.format_count(total)}."
        advice = "If other groups should be there, name them in --reference."
        return Finding(check, "info", summary, name, action=advice)
    has_reference = name in dataset.attributes.expected
    basis = "the reference" if has_reference else "equal shares"
    table = table.assign(ratio=(table["share"] / table["expected"]).replace(np.inf, np.nan))
    under = table[table["verdict"] == "under"].sort_values("ratio", kind="stable")
    over = table[table["verdict"] == "over"].sort_values("ratio", ascending=False, kind="stable")
    flagged = under if len(under) else over
    group = flagged.index[0] if len(flagged) else table["ratio"].idxmin()
    row = table.loc[group]
    share, items = percent(row["share"]), dataset.format_count(total)
    # A predicted share is corrected for the model's error, so the count of predictions would not match it.
    amount = (
        f"about {share} of {items}" if name in dataset.error_models else f"{int(row['count']):,} of {items} ({share})"
    )
    comparison = (
        f"{amount}, where {'the reference has' if has_reference else 'equal shares would give'} "
        f"{percent(row['expected'])}"
    )
    interval = (
        f"The 95% interval of its share is {percent_range(row['low'], row['high'])}{_model_error_note(dataset, name)}."
    )
    severity: Severity = "warn"
    action = None
    if len(under):
        summary = f"{title} = {group} is under-represented: {comparison}. {interval}"
        if len(under) > 1:
            others = (f"{other} ({percent(share)})" for other, share in under["share"].iloc[1:].items())
            summary += f" {listed(others, 3)} {agreeing(len(under) - 1, 'is', 'are')} under-represented too."
        is_under_half = (under["adjusted_high"] < under["expected"] / 2).any()
        if is_under_half and (has_reference or table["adjusted_low"].max() > _DOMINANT_SHARE):
            severity = "fail"
        needed = rows_needed(row["share"], row["expected"], total)
        action = f"Collect about {counted(needed, 'more ' + dataset.unit)} with {name} = {group}."
    elif len(over):
        summary = f"{title} = {group} is over-represented: {comparison}. {interval}"
        action = f"Collect more {dataset.unit}s of the other groups, or use fewer with {name} = {group}."
    else:
        severity = "info"
        too_few = f"{items} {agreeing(total, 'is', 'are')} too few"
        if row["ratio"] < 1 - dataset.tolerance:
            verdict = f"may be unbalanced, but {too_few} to tell that from chance"
        elif row["low"] < row["expected"] / 2:
            verdict = f"shows no clear gap, but {too_few} to rule out a large one"
        elif (table["adjusted_high"] < table["expected"]).any():
            verdict = f"is a little off {basis}, by too little for a warning"
        else:
            verdict = f"shows no clear gap from {basis}"
        lowest = "The lowest group, relative to its expected share," if has_reference else "The smallest group"
        summary = f"{title} {verdict}. {lowest} is {group}: {comparison}. {interval}"
    if action and name in dataset.error_models:
        summary += f" The uncorrected count is {int(row['count']):,}."
    if action and not has_reference and len(table) > _MAX_BARS and name != dataset.label:
        action = (
            f"Equal shares of {len(table):,} groups are rarely the aim. Give the shares that you expect with "
            "--reference, or merge the rare groups, before you collect more."
        )
    elif action and not has_reference:
        action += " If equal shares are not your aim, give the shares that you expect with --reference."
    return Finding(
        check,
        severity,
        summary,
        name,
        observed=float(row["share"]),
        expected=float(row["expected"]),
        interval=(float(row["low"]), float(row["high"])),
        examples=dataset.examples({name: group}) if action else (),
        action=action,
        command=dataset.rerun_command() if action else None,
    )


def _model_error_note(dataset: GroupedDataset, name: str) -> str:
    error_model = dataset.error_models.get(name)
    if error_model is None:
        return ""
    if error_model.verified:
        return ", corrected by your checked sample"
    return (
        ", corrected for the model's error"
        if error_model.measured
        else ", assuming an error rate for the model that was not measured"
    )


def _chart(dataset: GroupedDataset, name: str, table: pd.DataFrame) -> Bars:
    caption = dataset.capitalised_name(name)
    if len(table) > _MAX_BARS:
        caption += f": the {_MAX_BARS} largest and smallest of {len(table):,} groups"
        table = table.sort_values("share", ascending=False, kind="stable")
        table = pd.concat([table.head(_MAX_BARS // 2), table.tail(_MAX_BARS // 2)])
    bars = [
        Bar(row.Index, row.share, row.low, row.high, row.expected if row.expected >= 0 else None, pd.notna(row.verdict))
        for row in table.rename(index=str).itertuples()
    ]
    return Bars(caption, f"share of {dataset.unit}s", bars)
