"""The check `parts`, for `--by`: findings and charts about the parts whose shares stand out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Chart, Finding, Matrix, Section, Text
from rbcore.wording import agreeing, counted, listed, percent, percent_range, quoted, truncate
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.representation.part_shares import MAX_GROUPS, MAX_PARTS, compare_parts, to_parts

_CHECK = "parts"
_MAX_CHARTED, _MAX_CHARTS, _MAX_WARNINGS, _MAX_LENGTH = 24, 8, 4, 60


def check_parts(
    builder: ReportBuilder, dataset: GroupedDataset, cells: pd.Series, names: Sequence[str] | None = None
) -> None:
    """Add the findings, the table `parts` and a chart for each attribute in `names` (default: all).

    Args:
        cells: Each item's part. The Series has the name of the user's column.
    """
    by, parts, dataset = str(cells.name), to_parts(cells), dataset.in_age_groups()
    names = [
        name for name in (dataset.frame if names is None else names) if name != by and name not in dataset.pooled_into
    ]
    if too_fine := [name for name in names if len(dataset.frame[name].cat.categories) > MAX_GROUPS]:
        builder.skip(_CHECK, f"Attributes with over {MAX_GROUPS} groups are not compared by {by}: {listed(too_fine)}.")
    if len(parts.categories) > MAX_PARTS:
        builder.skip(_CHECK, f"Only the {MAX_PARTS} largest of {len(parts.categories):,} values of {by} are compared.")
    names = [name for name in names if name not in too_fine and len(dataset.frame[name].cat.categories) > 1]
    if (table := compare_parts(dataset, parts, names)).empty:
        builder.skip(_CHECK, f"No {dataset.unit} has both a value of {by} and an attribute to compare.")
        return
    table = table.assign(score=_score(table, dataset.tolerance))
    by_attribute = sorted(table.groupby("attribute", sort=False), key=lambda item: -item[1]["score"].max())
    flagged = [(str(name), rows) for name, rows in by_attribute if rows["score"].max() > 0]
    builder.findings += [_finding(dataset, parts, by, name, rows) for name, rows in flagged[:_MAX_WARNINGS]]
    if others := [name for name, _ in flagged[_MAX_WARNINGS:]]:
        builder.findings.append(Finding(_CHECK, "info", f"parts.csv also has gaps by {by} in {listed(others)}."))
    if not flagged:
        smallest = int(table.groupby(["attribute", "part"])["count"].sum().min())
        summary = (
            f"No value of {by} clearly stands out in {listed(map(dataset.display_name, names))}. The column has "
            f"{counted(len(parts.categories), 'value')}, and the smallest part has {dataset.format_count(smallest)}."
        )
        builder.findings.append(Finding(_CHECK, "info", summary))
    builder.tables[_CHECK] = table.drop(columns=["score", "overall_verdict", "may_differ"]).astype(
        {"part": "str", "group": "str"}
    )
    note = "A part is marked ◂ when its share is far from the expected one or the other parts', beyond chance."
    if unassigned := int((parts.codes < 0).sum()):
        note += f" Left out for having no {by}: {dataset.format_count(unassigned)}."
    blocks: list[Block] = [
        Text(note),
        *(_chart(dataset, by, str(name), rows) for name, rows in by_attribute[:_MAX_CHARTS]),
    ]
    builder.sections.append(Section(f"Shares by {by}", blocks, (_CHECK,)))


def _score(table: pd.DataFrame, tolerance: float) -> pd.Series:
    """How far each flagged share is from what it is compared with, and 0 for the others.

    A gap that the whole data has, or nearly has, is left to the finding about the whole, unless the part's is larger.
    """
    is_large = (table["high"] < table["expected"] * (1 - tolerance)) | (
        table["low"] * (1 - tolerance) > table["expected"]
    )
    is_off = table["verdict"].notna() & (
        table["may_differ"] | (is_large & (table["verdict"] != table["overall_verdict"]))
    )
    from_expected, from_rest = (
        np.maximum(table["low"] - table[name], table[name] - table["high"]).clip(lower=1e-3)
        for name in ("expected", "rest")
    )
    # Where there is an expected share, the part that is off it is the one to name, and not those that meet it.
    scores = (1 + from_expected).where(is_off, from_rest.where(table["against_rest"].notna(), 0))
    return scores + 1e-6 * (scores > 0) * table["share"]


def _finding(dataset: GroupedDataset, parts: pd.Categorical, by: str, name: str, table: pd.DataFrame) -> Finding:
    flagged = table[table["score"] > 0].sort_values("score", ascending=False, kind="stable").drop_duplicates("part")
    # Beside a part that is far off the expected share, those that meet it differ from "the rest" too.
    row, others = flagged.iloc[0], flagged[(flagged["score"] > 1) == (flagged["score"].iloc[0] > 1)].iloc[1:]
    own = table[table["part"] == row["part"]]
    if len(own) == 2:  # "90% are male" is plainer than "10% are female"
        row = own.loc[(own["share"] - own["expected" if pd.notna(row["verdict"]) else "rest"]).idxmax()]
    baselines = [f"{percent(row['expected'])} expected"] if pd.notna(row["expected"]) else []
    baselines += [f"{percent(row['rest'])} in the rest"] if pd.notna(row["rest"]) else []
    part = quoted(truncate(str(row["part"]), _MAX_LENGTH))
    estimated = "an estimated " * (name in dataset.error_models)
    summary = (
        f"Where {by} is {part}, {estimated}{percent(row['share'])} of {dataset.format_count(int(own['count'].sum()))} "
        f"{agreeing(own['count'].sum(), 'has', 'have')} {dataset.describe({name: row['group']})}, against "
        f"{listed(baselines)}. The 95% interval of that share is {percent_range(row['low'], row['high'])}."
    )
    if len(others):
        shown = [
            f"{quoted(truncate(str(one.part), _MAX_LENGTH))} ({percent(one.share)} {one.group})"
            for one in _same_group(table, others, row["group"]).itertuples()
        ]
        summary += f" Also standing out: {listed(shown, 3)}."
    matching = (parts == row["part"]) & (dataset.frame[name] == row["group"]).to_numpy()
    return Finding(
        _CHECK,
        "warn",
        summary,
        f"{name} by {by}",
        float(row["share"]),
        float(row["expected" if pd.notna(row["expected"]) else "rest"]),
        (float(row["low"]), float(row["high"])),
        tuple(dataset.item_names[matching].drop_duplicates().head(3)),
        f"If {part} should not differ in {name}, change how that part is collected or generated, or balance each part "
        "by itself. parts.csv has every share.",
    )


def _same_group(table: pd.DataFrame, rows: pd.DataFrame, group: str) -> pd.DataFrame:
    """Of two groups, give every part's share of the same one."""
    if table["group"].nunique() > 2:
        return rows
    return table[table["group"] == group].set_index("part").loc[rows["part"]].reset_index()


def _chart(dataset: GroupedDataset, by: str, name: str, table: pd.DataFrame) -> Chart:
    """Bars for two groups, and a heat map for more. Of many parts, those that stand out most are shown."""
    parts = table.groupby("part", sort=False).agg(score=("score", "max"), size=("count", "sum"))
    caption = f"{dataset.capitalised_name(name)} by {by}"
    if len(parts) > _MAX_CHARTED:
        caption += f": {_MAX_CHARTED} of {len(parts):,}"
        parts = parts[parts.index.isin(parts.nlargest(_MAX_CHARTED, ["score", "size"]).index)]
    table, groups = table[table["part"].isin(parts.index)], list(table["group"].unique())
    if len(groups) == 2:
        bars = [
            Bar(row.part, row.share, row.low, row.high, row.expected if row.expected >= 0 else None, is_flagged)
            for row, is_flagged in zip(table.iloc[::2].itertuples(), (parts["score"] > 0).tolist(), strict=True)
        ]
        return Bars(caption, f"share with {name} = {groups[0]}", bars)
    labels = [f"{part}{' ◂' * (score > 0)}" for part, score in parts["score"].items()]
    return Matrix(caption, labels, groups, table["share"].to_numpy().reshape(len(parts), -1).tolist(), (by, name))
