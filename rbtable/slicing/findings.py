"""The check `slices`: findings, tables and charts about the subgroups on which a model fails."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec.structs import replace

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import OVERVIEW, Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import ALPHA
from rbcore.wording import agreeing, counted, decimal, listed, percent
from rbtable.io.distinct_rows import DistinctRows
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.io.grouping import describe_groups
from rbtable.io.outcomes import LOSS, ModelErrors
from rbtable.slicing.failing_slices import attribute_contributions, failing_slices, outcome_design_effect, rate_table
from rbtable.slicing.slice_ranking import apportioned_errors
from rbtable.slicing.slice_search import DEFAULT_MAX_LEVEL, DEFAULT_MIN_SIZE, Outcome, Slices, SliceTable

DEFAULT_SLICES = 10
_MAX_FINDINGS, _MAX_EXAMPLES, _MAX_SHAPLEY_ATTRIBUTES = 3, 8, 8
_MAX_RATES = 2000
_METHOD_TEXT = (
    "A slice is a subgroup of the {unit}s. It is listed if its rate is at least {ratio:g} times that of the rest, and "
    "chance does not explain this, given how many slices were tried (a false discovery rate of 5%). The clearest comes "
    "first. A slice that fails only because it overlaps one above it is left out. “Own errors” divides each error "
    "among the listed slices that hold it, and “due to” divides a slice's extra errors among its attributes. The "
    "slices were chosen for their high rates, so expect slightly lower ones on new data."
)
# Each method's caption, and the column that tells its runs apart.
_PUBLISHED_METHODS = {
    "sliceline": ("SliceLine: the highest scores of error and size", None),
    "slicefinder": ("SliceFinder: the simplest slices with a large and significant effect", "search"),
    "divergence": ("DivExplorer: the frequent subgroups that are furthest above the overall rate", "measure"),
}


@dataclass(frozen=True)
class SliceOptions:
    """The maximum number of slices in a list, of attributes in a slice, and the minimum number of rows in one."""

    k: int = DEFAULT_SLICES
    max_level: int = DEFAULT_MAX_LEVEL
    min_size: int = DEFAULT_MIN_SIZE


def check_slices(
    builder: ReportBuilder,
    dataset: GroupedDataset,
    rows: DistinctRows,
    outcomes: ModelErrors,
    options: SliceOptions | None = None,
) -> dict[str, np.ndarray]:
    """Add the findings about failing slices, the tables `slices` and `slice_rates`, and their section.

    Returns:
        For each slice that has a finding, a caption and the indices of the rows with its largest errors.
    """
    options, n_measures = options or SliceOptions(), len(outcomes.measures)
    blocks: list[Block] = [Text(_METHOD_TEXT.format(ratio=1 + dataset.tolerance, unit=dataset.unit))]
    tables: list[pd.DataFrame] = []
    rate_tables, worst_rows = [], {}
    for measure, values in outcomes.measures.items():
        outcome, deff = Outcome(rows, values), outcome_design_effect(values, dataset.clusters)
        candidates, stopped_at = outcome.search(options.max_level, options.min_size)
        _note_stop(builder, f"{measure} in slices", stopped_at)
        candidates = candidates[candidates.size < outcome.overall.size]
        failing, q = failing_slices(candidates, outcome, dataset.tolerance, options.k, ALPHA / n_measures, deff)
        table = _slice_table(dataset, outcome, failing, measure, q * n_measures, deff)
        builder.metrics[measure.replace("-", "_").replace(" ", "_")] = overall = float(outcome.overall.mean[0])
        patterns = outcome.patterns(failing[: 1 if tables else _MAX_FINDINGS])
        for pattern, row in zip(patterns, table.itertuples(), strict=False):
            errors = np.flatnonzero(rows.matching(pattern)[rows.inverse] & (values > 0))
            worst = errors[np.argsort(-values[errors], kind="stable")[:_MAX_EXAMPLES]]
            worst_rows[f"{row.slice}: {measure}"] = worst
            builder.findings.append(_slice_finding(dataset, row, tuple(dataset.item_names.iloc[worst[:3]])))
        if len(table):
            blocks.append(_chart(table, measure, overall))
        elif len(candidates):
            summary = (
                f"No subgroup has a clearly higher {measure} than the rest. The {measure} is "
                f"{_format_rate(measure, overall)} overall, and {counted(len(candidates), 'subgroup')} of "
                f"{options.min_size} or more {dataset.unit}s {agreeing(len(candidates), 'was', 'were')} tried."
            )
            if stopped_at is not None:
                summary += f" Those of more than {counted(stopped_at, 'attribute')} were too many to search."
            builder.findings.append(Finding("slices", "info", summary, measure, overall))
        else:
            reason = (
                f"No subgroup has the {dataset.format_count(options.min_size)} that it takes to compare its {measure}."
            )
            builder.skip("slices", reason)
        tables.append(table)
        rate_tables.append(_broad_slice_rates(outcome, candidates, measure, deff))
    builder.tables["slices"] = table = pd.concat(tables, ignore_index=True)
    builder.tables["slice_rates"] = pd.concat(rate_tables, ignore_index=True)
    builder.metrics["failing_slices"] = len(table)
    if len(table):
        preview = table[["measure", "slice", "size", "rate", "rest", "own_errors", "due_to"]]
        formats = {"own_errors": "{:,.0f}".format} | dict.fromkeys(
            ("rate", "rest"), decimal if LOSS in outcomes.measures else percent
        )
        blocks.append(table_preview("The slices that fail", preview, "slices", 3 * DEFAULT_SLICES, formats))
    builder.sections.append(Section("Where the model fails", blocks, ("slices",)))
    _check_predictions(builder, dataset, outcomes)
    return worst_rows


def add_worst_slices(builder: ReportBuilder) -> None:
    """Open the report with the first few bars of the measure that has the most severe finding of `check_slices`."""
    charts = [block for section in builder.sections for block in section.blocks if isinstance(block, Bars)]
    failing = [str(one.subject).partition(":")[0] for one in builder.findings if one.severity == "fail"]
    if chart := max(charts, key=lambda chart: chart.axis.startswith(tuple(failing[:1])), default=None):
        builder.sections.append(Section("The worst slices", [replace(chart, bars=chart.bars[:4])], (OVERVIEW,)))


def add_method_tables(builder: ReportBuilder, attributes: list[str], results: dict[str, dict[str, SliceTable]]) -> None:
    """Add each published method's table. `results` has each method's runs, by the kind of search or the measure."""
    caveat = "These lists overlap, and only SliceFinder's is a test: the others rank even pure noise."
    blocks: list[Block] = [Text(caveat)]
    for method, runs in results.items():
        caption, run_column = _PUBLISHED_METHODS[method]
        for name, run in runs.items():
            if run.total:
                reason = (
                    f"Of {run.total:,} frequent subgroups, the table has the {len(run.frame):,} that are furthest "
                    "above the overall rate. For all of them, use fewer columns or a higher --min-support."
                )
                builder.skip(f"{method} {name} of every subgroup", reason)
            _note_stop(builder, f"{method} {name}".strip(), run.stopped_at)
        table = pd.concat([run.frame for run in runs.values()], ignore_index=True)
        if run_column:
            table = table.rename(columns={run_column: f"{run_column}_"})
            table[run_column] = pd.array([name for name, run in runs.items() for _ in range(len(run.frame))], "str")
        builder.tables[method] = table
        if len(table):
            top, count = table.head(5), len(attributes)
            groups = top.iloc[:, :count].set_axis(attributes, axis="columns").to_dict("records")
            names = pd.Series([describe_groups(one) or "all" for one in groups], name="slice")
            preview = pd.concat([names, top.iloc[:, count:].filter(regex=r"^(?!shapley\[)")], axis=1)
            blocks.append(replace(table_preview(caption, preview, method), total=len(table)))
    builder.sections.append(Section("By each method", blocks))


def _check_predictions(builder: ReportBuilder, dataset: GroupedDataset, outcomes: ModelErrors) -> None:
    """Warn of a model that is worse than chance, and say how its predictions were read."""
    if outcomes.classes > 1 and (error := builder.metrics["error_rate"]) > 1 - 0.8 / outcomes.classes:
        summary = f"The model is wrong on {percent(error)} of the {dataset.unit}s, which is worse than guessing."
        action = "Check that the predictions are in the right order, and name the classes as the labels do."
        builder.findings.append(Finding("predictions", "warn", summary, "error rate", error, action=action))
    notes = list(outcomes.notes)
    if unscored := int(np.isnan(next(iter(outcomes.measures.values()))).sum()):
        notes.append(
            f"Left out of the slices for lack of a prediction, class or loss: {dataset.format_count(unscored)}."
        )
    builder.findings += [Finding("predictions", "info", note) for note in notes]


def _note_stop(builder: ReportBuilder, search: str, stopped_at: int | None) -> None:
    """List the levels that a search did not reach among the skipped checks."""
    if stopped_at is not None:
        reason = "There were too many combinations to try. Use fewer columns to go deeper."
        builder.skip(f"{search} of more than {counted(stopped_at, 'attribute')}", reason)


def _slice_table(
    dataset: GroupedDataset, outcome: Outcome, slices: Slices, measure: str, q_values: np.ndarray, deff: float
) -> pd.DataFrame:
    patterns = outcome.patterns(slices)
    names = [dataset.describe(outcome.rows.group_names(pattern)) for pattern in patterns]
    results = {
        "measure": pd.array([measure] * len(slices), "str"),
        "slice": pd.array(names, "str"),
        **rate_table(slices, outcome, deff),
        "rest": slices.complement(outcome.overall).mean,
        "q_value": q_values,
        "own_errors": apportioned_errors(outcome, [outcome.rows.matching(pattern) for pattern in patterns]),
        "due_to": pd.array([_describe_contributions(outcome, pattern) for pattern in patterns], "str"),
    }
    return outcome.rows.to_frame(patterns, results)


def _broad_slice_rates(outcome: Outcome, slices: Slices, measure: str, deff: float) -> pd.DataFrame:
    """Return the rate overall and in the broadest slices, failing or not, for `rbtable diff` to compare."""
    broad = slices[slices.levels <= 2]
    broad = Slices.concat([outcome.overall, broad[np.lexsort((-broad.size, broad.levels))[:_MAX_RATES]]])
    groups = (dict(sorted(outcome.rows.group_names(pattern).items())) for pattern in outcome.patterns(broad))
    names = [describe_groups(one) or "all" for one in groups]
    return pd.DataFrame({"measure": measure, "slice": names, **rate_table(broad, outcome, deff)})


def _describe_contributions(outcome: Outcome, pattern: np.ndarray) -> str | None:
    if not 1 < len(outcome.rows.group_names(pattern)) <= _MAX_SHAPLEY_ATTRIBUTES:
        return None
    return listed(f"{name} {share:z.0%}" for name, share in attribute_contributions(outcome, pattern).items())


def _slice_finding(dataset: GroupedDataset, row: pd.Series, examples: tuple[str, ...]) -> Finding:
    rate, low, high, rest = (_format_rate(row.measure, value) for value in (row.rate, row.low, row.high, row.rest))
    return Finding(
        "slices",
        "fail" if row.low > 2 * row.rest else "warn",
        f"The model does worse where {row.slice}: the {row.measure} is {rate}, against {rest} on the rest. That is "
        f"measured on {dataset.format_count(row.size)} (95% interval {low} to {high}).",
        subject=f"{row.measure}: {row.slice}",
        observed=float(row.rate),
        expected=float(row.rest),
        interval=(float(row.low), float(row.high)),
        examples=examples,
        action=f"Check the labels of these errors. If they are right, collect more such {dataset.unit}s or give them "
        "more weight, and train again.",
    )


def _chart(table: pd.DataFrame, measure: str, overall: float) -> Bars:
    bars = [Bar(row.slice, row.rate, row.low, row.high, overall, True) for row in table.itertuples()]
    caption = f"{measure.capitalize()} of the worst slices"
    return Bars(caption, f"{measure}; diamonds: overall", bars[: 2 * DEFAULT_SLICES], percent=measure != LOSS)


def _format_rate(measure: str, value: float) -> str:
    return decimal(value) if measure == LOSS else percent(value)
