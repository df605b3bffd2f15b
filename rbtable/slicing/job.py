"""The job `rbtable slices`: reads a model's outputs beside the attributes, and runs every slice method on them."""

from collections.abc import Sequence
from dataclasses import replace

from rbcore.errors import InputError, require_range
from rbcore.input_streams import accepts_streams
from rbcore.io.table_reader import TableSource, read_table
from rbcore.names import find_column
from rbcore.report.builder import ReportBuilder
from rbcore.report.previews import reading_findings
from rbcore.report.report import Report
from rbcore.stats.intervals import ALPHA
from rbcore.wording import counted, listed
from rbtable.io.attributes import DEFAULT_BINS, extract_attributes, require_attributes
from rbtable.io.column_findings import check_columns, check_repeats
from rbtable.io.distinct_rows import DistinctRows
from rbtable.io.grouped_dataset import DEFAULT_TOLERANCE, GroupedDataset, row_names
from rbtable.io.label_rules import read_label
from rbtable.io.outcomes import LABEL_NAMES, MODEL_OUTPUT_COLUMNS, ModelErrors, find_model_column, read_model_errors
from rbtable.io.repeated_rows import find_repeats
from rbtable.slicing.div_explorer import DEFAULT_MIN_SUPPORT, div_explorer
from rbtable.slicing.findings import DEFAULT_SLICES, SliceOptions, add_method_tables, add_worst_slices, check_slices
from rbtable.slicing.slice_finder import DEFAULT_MIN_EFFECT, SEARCHES, slice_finder
from rbtable.slicing.slice_line import DEFAULT_ALPHA, slice_line
from rbtable.slicing.slice_search import DEFAULT_MAX_LEVEL, DEFAULT_MIN_SIZE, Outcome, SliceTable


@accepts_streams
def audit_slices(
    table: TableSource,
    *,
    predictions: str | None = None,
    label: str | None = None,
    loss: str | None = None,
    positive: str | int | None = None,
    columns: Sequence[str] | None = None,
    k: int = DEFAULT_SLICES,
    max_level: int = DEFAULT_MAX_LEVEL,
    min_size: int = DEFAULT_MIN_SIZE,
    min_support: float = DEFAULT_MIN_SUPPORT,
    tolerance: float = DEFAULT_TOLERANCE,
    bins: int = DEFAULT_BINS,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
) -> Report:
    """Find the subgroups on which a model fails, as one ranked list without near-duplicates.

    The report also holds the lists of SliceLine (Sagadeeva and Boehm 2021), SliceFinder (Chung et al. 2019) and
    DivExplorer (Pastor et al. 2021).

    Args:
        table: A DataFrame, or the path of a CSV, TSV, JSON, JSON Lines, Parquet, Arrow or xlsx file.
        predictions: The column of predicted classes or, with two classes, of the positive class's probability. By
            default, a column with a usual name such as `prediction`.
        label: The column of true classes. By default, a column with a usual name such as `label`.
        loss: The column of each row's error or loss, instead of `predictions` and `label`.
        positive: The positive class. By default, 1 or true of two classes, and otherwise the rarer one.
        columns: The attribute columns. By default, every column but ids, free text and the model's outputs.
        k: The maximum number of slices in each list.
        max_level: The maximum number of attributes in a slice.
        min_size: The minimum number of rows in a slice.
        min_support: The minimum share of the rows in a subgroup of the table `divergence`, from 0 to 1.
        tolerance: A rate that is within this fraction of the other rows' rate is no warning.
        bins: A column with more than 12 distinct numbers is cut into this many bins; 0 keeps every number.
        encoding: The encoding of the text files. By default it is detected.
        sep: The separator of the table's cells: a character, `tab` or `space`. By default it is detected.
        header_row: The line of the table's header, from 1, or 0 if there is none. By default it is detected.
        missing: The values that mean missing, or [] for empty cells only. By default these are NA and the like in a
            file, and -1 in a label of codes from 0.
        label_cut: A threshold that turns a numeric label into two classes: 1 from this number up, else 0. By default
            only a share from 0 to 1 is cut, at 0.5.

    Returns:
        A Report with the tables `slices` and `slice_rates`, and each method's own: `sliceline`, `slicefinder` and
        `divergence`.

    Example:
        >>> results = pd.DataFrame({"sex": ["f", "m"] * 100, "error": [1, 0] * 40 + [0, 0] * 60})
        >>> rbtable.audit_slices(results).tables["slices"]["slice"].tolist()
        ['sex = f']
    """
    require_range("k", k, 1)
    require_range("max_level", max_level, 1)
    require_range("min_size", min_size, 2)
    require_range("tolerance", tolerance, 0)
    require_range("min_support", min_support, 0, 1)
    source = read_table(table, encoding, sep=sep, header_row=header_row, missing=missing)
    output, is_loss = find_model_column(source, predictions, loss)
    label = source.column(label) if label else find_column(source.frame.columns.drop(output), *LABEL_NAMES)
    if not is_loss:
        read_label(source, label, label_cut, positive)
    elif label_cut is not None:
        raise InputError("A loss is sliced as it is, so --label-cut has no effect.", "Leave out --label-cut.")
    truth, code_names = (source.frame[label], source.class_names.get(label, ())) if label else (None, ())
    outcomes = read_model_errors(source, source.frame[output], is_loss, truth, positive, code_names)
    # The errors of each of two classes are the false positives and negatives, which have lists of their own.
    sliced_label = label if outcomes.classes != 2 and not is_loss else None
    model_columns = {output, *(find_column(source.frame.columns, name) for name in MODEL_OUTPUT_COLUMNS)}
    excluded = (model_columns if sliced_label else model_columns | {label}) - {None}
    candidates = source if columns else replace(source, frame=source.frame.drop(columns=list(excluded)))
    attributes = extract_attributes(candidates, columns, bins=bins, label=None if columns else sliced_label)
    require_attributes(attributes, source)
    repeats = find_repeats(source, attributes, by_counts=True)
    clusters = repeats.clusters if repeats else None
    dataset = GroupedDataset(attributes, "row", row_names(source), (), clusters=clusters, tolerance=tolerance)
    rows, options = DistinctRows.from_frame(dataset.frame), SliceOptions(k, max_level, min_size)

    builder = ReportBuilder(metrics={"rows": len(source.frame)})
    check_slices(builder, dataset, rows, outcomes, options)
    add_worst_slices(builder)
    add_method_tables(builder, list(rows.groups), _run_published_methods(rows, outcomes, options, min_support))
    check_repeats(builder, repeats)
    builder.findings += reading_findings(source)
    check_columns(builder, attributes)
    settings = {"columns": list(attributes.groups), "loss" if is_loss else "predictions": output, "label": label}
    limits = {**vars(options), "min_support": min_support, "tolerance": tolerance}
    return builder.build(
        "rbtable slices",
        f"Slices: {source.path.name}" if source.path else "Slices",
        f"The model's errors on {counted(len(source.frame), 'row')}, from the column {output}, in the subgroups of "
        f"{listed(attributes.groups, 16)}.",
        {**settings, "positive": positive, **limits, "bins": bins},
        inputs=[table],
        check_order=["slices"],
    )


def _run_published_methods(
    rows: DistinctRows, outcomes: ModelErrors, options: SliceOptions, min_support: float
) -> dict[str, dict[str, SliceTable]]:
    """Run SliceLine, each search of SliceFinder, and DivExplorer on each measure."""
    measures = {name: Outcome(rows, values) for name, values in outcomes.measures.items()}
    errors, k, limits = next(iter(measures.values())), options.k, (options.max_level, options.min_size)
    return {
        "sliceline": {"": slice_line(errors, k, DEFAULT_ALPHA, *limits)},
        "slicefinder": {name: slice_finder(errors, k, name, DEFAULT_MIN_EFFECT, ALPHA, *limits) for name in SEARCHES},
        "divergence": {name: div_explorer(values, min_support, options.max_level) for name, values in measures.items()},
    }
