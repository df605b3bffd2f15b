"""The job `rbtable weights`: computes row weights and a balanced subset, and reports on both."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rbcore.input_streams import accepts_streams
from rbcore.io.table_reader import TableSource, read_table
from rbcore.names import find_column
from rbcore.report.builder import ReportBuilder
from rbcore.report.previews import reading_findings
from rbcore.report.report import Report
from rbcore.wording import counted, listed, path_argument
from rbtable.io.attributes import DEFAULT_BINS, named_columns
from rbtable.io.audited_rows import keep_age_shares, read_audited_rows
from rbtable.io.column_findings import check_columns, check_missing
from rbtable.io.grouped_dataset import GroupedDataset, row_names, table_option_args
from rbtable.io.reference import ReferenceSource, read_reference
from rbtable.weighting.findings import check_weights
from rbtable.weighting.reweighting import attributes_to_balance, find_weights
from rbtable.weighting.subset_sampling import sample_subset


@accepts_streams
def weigh_table(
    table: TableSource | Report,
    *,
    columns: Sequence[str] | None = None,
    label: str | None = None,
    reference: ReferenceSource | None = None,
    method: str = "auto",
    size: int | None = None,
    bins: int = DEFAULT_BINS,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
) -> Report:
    """Give each row a weight and choose a balanced subset (Celis et al. 2020), and report what they reach and cost.

    Args:
        table: A DataFrame, or the path of a CSV, TSV, JSON, JSON Lines, Parquet, Arrow or xlsx file. It may also be an
            image audit, as a Report or as its folder. The rows are then its faces or, if few images show one, its
            images; its attributes, label and reference are the defaults; and age groups keep their shares.
        columns: The attribute columns to balance. By default, every column that is not an id or free text.
        label: The class column. By default, a column named `label`, `class` or `target`.
        reference: Target shares for attributes or the label, as `{attribute: {group: share}}` or as a table with the
            columns `attribute`, `group` and `share`. By default groups get equal shares, and the label keeps its own.
        method: `reweight` balances every combination of groups. `max-entropy` balances each attribute by itself, with
            the most even weights that do so. `auto` is the first if every combination has rows of every class.
        size: The number of rows in the subset. By default, the largest number that can be balanced. For more, scarce
            groups are taken whole and the others fill up the subset.
        bins: A column with more than 12 distinct numbers is cut into this many bins; 0 keeps every number.
        seed: The seed for choosing among the rows of each combination of groups.
        encoding: The encoding of the text files. By default it is detected.
        sep: The separator of the table's cells: a character, `tab` or `space`. By default it is detected.
        header_row: The line of the table's header, from 1, or 0 if there is none. By default it is detected.
        missing: The values that mean missing, or [] for empty cells only. By default these are NA and the like in a
            file, and -1 in a label of codes from 0.
        label_cut: A threshold that turns a numeric label into two classes: 1 from this number up, else 0. By default
            only a share from 0 to 1 is cut, at 0.5.

    Returns:
        A Report with the tables `weights`, `weighted_shares` and `unreachable`. `weights` has a row for each input row,
        in order, with `row` (from 0), any `id` or `file`, `weight` and `selected`. For an audit's faces,
        `image_weights` has the mean weight of each image's faces, or 1 if it has none.

    Example:
        >>> report = rbtable.weigh_table(pd.DataFrame({"sex": ["f", "m", "m", "m"]}))
        >>> report.tables["weights"]["weight"].round(2).tolist()
        [2.0, 0.67, 0.67, 0.67]
    """
    audited = read_audited_rows(table)
    source = audited.table if audited else read_table(table, encoding, sep=sep, header_row=header_row, missing=missing)
    columns, expected = named_columns(source, columns), read_reference(reference, encoding)
    if audited:
        columns, label = columns or audited.columns, label or audited.label
        expected = expected or audited.reference([*columns, label])
    attributes, label_name = attributes_to_balance(source, columns, label, expected, bins, label_cut)
    if audited:
        keep_age_shares(attributes)
    weighting = find_weights(attributes, label_name, method)
    selected = np.zeros(len(source.frame), bool)
    selected[sample_subset(weighting, size, seed)] = True

    identifiers = {"row": audited.positions if audited else np.arange(len(selected))}
    if source.path:
        identifiers["line"] = source.frame.index
    if key := find_column(source.frame.columns, "id", "file"):
        identifiers[key] = source.frame[key].astype("str").array
    builder = ReportBuilder(metrics={"rows": len(selected)})
    builder.tables["weights"] = pd.DataFrame(identifiers | {"weight": weighting.weights, "selected": selected})
    if audited and audited.unit == "face":
        builder.tables["image_weights"] = audited.image_weights(weighting.weights)
    options = table_option_args(source, columns, label, label_cut, reference, bins, encoding)
    command = ("rbtable", "audit", path_argument(source.path or ""), *options, "--out", "audit") if source.path else ()
    unit, item_names = (audited.unit, source.frame["file"]) if audited else ("row", row_names(source))
    dataset = GroupedDataset(attributes, unit, item_names, () if audited else command, label_name)
    check_weights(builder, dataset, weighting, selected)
    builder.findings += reading_findings(source)
    check_columns(builder, attributes)
    check_missing(builder, attributes, unit)
    names = [name for name in attributes.groups if name != label_name]
    settings = {"columns": names, "label": label_name, "reference": expected, "method": weighting.method}
    with_label = f", with the label {label_name}" if label_name else ""
    return builder.build(
        "rbtable weights",
        f"Weights: {source.path.name}" if source.path else "Weights",
        f"{counted(len(selected), unit)}. The weights are to balance {listed(names, 16)}{with_label}.",
        {**settings, "size": size, "bins": bins, "seed": seed},
        inputs=[table, reference, *(audited.files if audited else ())],
        check_order=["thin_cells", "balance", "unreachable"],
        is_leading=lambda finding: finding.summary.startswith("Worse"),
    )
