"""The job `rbtable select`: reads two tables as one, selects among the pool's rows, and writes the enlarged table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.input_streams import accepts_streams
from rbcore.io.atomic import is_one_of, refuse_overwriting
from rbcore.io.table import Table
from rbcore.io.table_reader import TableSource, read_table
from rbcore.io.table_writer import require_table_suffix, write_table
from rbcore.names import find_column
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Finding
from rbcore.report.previews import reading_findings
from rbcore.report.report import Report
from rbcore.wording import command_line, counted, listed, path_argument
from rbtable.acquisition.pool import DataAndPool
from rbtable.acquisition.selection import CHECK_ORDER, SelectOptions, select_items
from rbtable.acquisition.sparse_regions import add_regions, wants_regions
from rbtable.coverage.collection_plan import ImpossibleRules
from rbtable.io.attributes import DEFAULT_BINS, Attributes, extract_attributes, is_id_name, named_columns
from rbtable.io.audited_data import audited_source
from rbtable.io.column_findings import check_columns
from rbtable.io.feature_matrix import column_features, embedding_features, numeric_columns, read_embeddings
from rbtable.io.grouped_dataset import GroupedDataset, row_names, table_option_args
from rbtable.io.label_rules import read_label
from rbtable.io.reference import ReferenceSource, read_reference

_MIN_DISTINCT_SHARE = 0.9


@accepts_streams
def select(
    data: TableSource,
    pool: TableSource,
    budget: int,
    *,
    columns: Sequence[str] | None = None,
    reference: ReferenceSource | None = None,
    threshold: int | None = None,
    impossible: ImpossibleRules = (),
    label: str | None = None,
    strategy: str = "equal",
    embeddings: Any = None,
    source: str | None = None,
    costs: Mapping[str, float] | None = None,
    output: str | os.PathLike[str] | None = None,
    bins: int = DEFAULT_BINS,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
) -> Report:
    """Select the rows of a pool that fill a table's gaps, the largest first.

    Args:
        data: A DataFrame or a table's file; or the folder of its audit, whose columns and reference are the defaults.
        pool: A table of candidates, with the same attribute columns.
        budget: The maximum number of rows to select.
        columns: The attribute columns. By default, all that both tables have, except ids and free text. With `none`,
            sparse regions of the embeddings or of the columns are filled instead.
        reference: Target shares, as for `audit`. By default groups get equal shares, except those of age and numbers.
        threshold: The number of rows that each group and each pair of groups needs, 20 by default.
        impossible: Combinations that cannot exist, such as `[{"sex": "male", "pregnant": "yes"}]`.
        label: The class column. Groups are then evened out within each class, and a linear model is tested.
        strategy: `equal` fills the gaps. `min-max` (Abernethy et al. 2022) and `slice-tuner` (Tae and Whang 2021)
            follow the model's errors.
        embeddings: An array or a `.npy` file of the data's rows and then the pool's, for the model and for regions. By
            default those see the columns.
        source: The pool's column that names each row's source. The report then plans draws from the sources
            (Nargesian et al. 2021), and the budget may exceed the pool.
        costs: The cost of one draw from each source; 1 by default.
        output: A CSV, TSV, JSON Lines or Parquet file for the data with the selected rows.
        bins: A column with more than 12 distinct numbers is cut into this many bins; 0 keeps every number.
        seed: The seed of the choice among equally useful rows.
        encoding: The encoding of the text files. By default it is detected.
        sep: The separator of both tables' cells: a character, `tab` or `space`. By default it is detected.
        header_row: The line of both tables' header, from 1, or 0 if there is none. By default it is detected.
        missing: The values that mean missing, or [] for empty cells only. By default these are NA and the like.
        label_cut: A threshold that turns a numeric label into two classes: 1 from this number up, else 0.

    Returns:
        A Report with the tables `selected`, which has each pick's `row` in the pool from 0 and its `gap`, `gaps` and
        `selection_shares`; with a label, `accuracy`; and with sources, `draws`.

    Example:
        >>> data, pool = pd.DataFrame({"sex": ["m"] * 30}), pd.DataFrame({"sex": ["m", "f", "m", "f"]})
        >>> sorted(rbtable.select(data, pool, 2).tables["selected"]["row"])
        [1, 3]
    """
    options = SelectOptions.from_arguments(locals())
    audit_files, data, settings = audited_source(data, "rbtable audit")
    inputs = [path for path in (data, pool, reference, embeddings, *audit_files) if isinstance(path, str | os.PathLike)]
    if (
        isinstance(data, str | os.PathLike)
        and isinstance(pool, str | os.PathLike)
        and is_one_of(Path(pool), [Path(data)])
    ):
        raise InputError(f"{pool} is both the data and the pool.", "Give a pool of other rows.")
    if output is not None:
        refuse_overwriting(map(Path, inputs), Path(output))
        require_table_suffix(Path(output))
    tables = [read_table(one, encoding, sep=sep, header_row=header_row, missing=missing) for one in (data, pool)]
    first, second = tables[0], replace(tables[1], name=tables[1].name if tables[1].path else "The pool")
    options.require_pool(len(second.frame), second.name, "row")
    second.frame = second.frame.rename(columns=lambda name: find_column(first.frame.columns, name) or name)
    sources = None if source is None else second.frame[second.column(source)].reset_index(drop=True)
    joined = _joined(first, second)
    label = label and first.column(label)
    read_label(joined, label, label_cut)
    expected = read_reference(reference, encoding) or settings.get("reference", {})
    shared = [
        name for name in first.frame if name in second.frame and name not in (label, getattr(sources, "name", None))
    ]
    named = [] if wants_regions(columns) else named_columns(first, columns or settings.get("columns"))
    for name in set(named) - {label, settings.get("label")}:
        second.column(name)
    if not shared and embeddings is None:
        raise InputError(
            f"{first.name} and {second.name} have no column in common.", "Give them the same attribute columns."
        )
    usable = extract_attributes(replace(joined, frame=joined.frame[shared]), bins=bins)
    named = (
        [] if wants_regions(columns) else [name for name in named if name in second.frame] or list(usable.report_names)
    )
    attributes = (
        extract_attributes(joined, named or [str(label)], bins=bins, label=label, reference=expected)
        if named or label
        else Attributes()
    )
    names = pd.concat([row_names(first), row_names(second) + " of the pool"], ignore_index=True)
    class_name = attributes.report_names.get(label or settings.get("label") or "")
    items, vectors = GroupedDataset(attributes, "row", names, (), class_name), None
    if embeddings is not None:
        vectors = embedding_features(read_embeddings(embeddings, len(names), finite=True))
    elif label or not named:
        if not usable.groups:
            raise InputError(
                "The tables share only ids and free text.", "Name attributes with --columns, or give --embeddings."
            )
        vectors = column_features(joined, usable, list(usable.report_names))
    if not named:
        items = add_regions(items, vectors, seed)
    keys = pd.DataFrame({"row": np.arange(len(second.frame))} | ({"line": second.frame.index} if second.path else {}))
    if key := find_column(second.frame.columns, "id", "file"):
        keys[key] = second.frame[key].astype("str").array
    both = DataAndPool(
        items.in_age_groups(),
        len(first.frame),
        keys,
        _copies(joined, shared, len(first.frame)),
        vectors=vectors,
        sources=sources,
    )

    builder = ReportBuilder()
    args = table_option_args(
        replace(first, options=replace(first.options, sep=None, header_row=None)),
        named,
        label or settings.get("label"),
        label_cut,
        reference,
        bins,
        None,
    )
    command = (
        None
        if output is None
        else command_line("rbtable", "audit", path_argument(output), *args, "--out", "next-audit")
    )
    picked = select_items(builder, both, options, command)
    if output is not None:
        write_table(
            Path(output), _joined(first, replace(second, frame=second.frame.iloc[picked])).frame[list(first.frame)]
        )
    builder.findings += [finding for table in (first, second, joined) for finding in reading_findings(table)]
    check_columns(builder, attributes)
    if absent := [name for name in first.frame if name not in second.frame and not is_id_name(name)]:
        summary = (
            f"The pool has no column {listed(absent)}, so no gap in that is filled, and the picks have no value there."
        )
        action = (
            None
            if columns
            else "If the pool has it under another name, rename it. Or name the attributes with --columns."
        )
        builder.findings.append(Finding("columns", "warn" if action else "info", summary, action=action))
    summary = (
        f"{counted(len(first.frame), 'row')} and a pool of {len(second.frame):,}, compared on "
        f"{listed(items.frame, 16)}."
    )
    summary += f" Wrote {output}." * (output is not None)
    title = f"Selection: {first.path.name}" if first.path else "Selection"
    return builder.build(
        "rbtable select",
        title,
        summary,
        options.settings() | {"columns": list(items.frame)},
        [*inputs, output],
        CHECK_ORDER,
    )


def _joined(first: Table, second: Table) -> Table:
    """One table of both. Where they were read differently, numbers become numbers, which removes any decimal commas."""
    frames = [first.frame.copy(), second.frame.copy()]
    for name in first.frame.columns.intersection(second.frame.columns):
        if first.separator != second.separator or frames[0][name].dtype != frames[1][name].dtype:
            is_numeric = all(numeric_columns(table, [name]) for table in (first, second) if len(table.frame))
            for frame, table in zip(frames, (first, second), strict=True):
                frame[name] = table.numbers(frame[name]).convert_dtypes() if is_numeric else frame[name].astype("str")
    return replace(first, frame=pd.concat(frames, ignore_index=True), skipped={}, notes=[])


def _copies(table: Table, columns: list[str], data_size: int) -> np.ndarray:
    """Equal rows are copies only where rows are nearly all distinct, without their ids or else with them."""
    for names in ([name for name in columns if not is_id_name(name)], columns):
        if names:
            codes = pd.factorize(pd.util.hash_pandas_object(table.frame[names].astype("str"), index=False))[0]
            if len(np.unique(codes)) >= _MIN_DISTINCT_SHARE * len(codes) or len(np.unique(codes[:data_size])) >= max(
                20, _MIN_DISTINCT_SHARE * data_size
            ):
                return codes
    return np.arange(len(table.frame))
