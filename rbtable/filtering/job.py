"""The job `rbtable filter`: reads the rows and the filter, audits whom it drops, and searches for a fairer one."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_range
from rbcore.input_streams import accepts_streams
from rbcore.io.table import Table
from rbcore.io.table_reader import TableSource, read_table
from rbcore.names import find_column, unique_name
from rbcore.report.builder import ReportBuilder
from rbcore.report.previews import reading_findings
from rbcore.report.report import Report
from rbcore.wording import command_line, listed, option_args, path_argument, percent, quoted
from rbtable.filtering import changed_filters, filtered_rows
from rbtable.filtering.conditions import Comparison, FilterColumns, Junction, all_of, tested_columns, thresholds_of
from rbtable.filtering.filter_context import FilterContext
from rbtable.filtering.findings.dropped_groups import check_keep_rates
from rbtable.filtering.findings.other_filters import check_changed_filters
from rbtable.filtering.minimums import EvenRate, Minimum, MinimumSource, find_minimums, parse_minimums
from rbtable.filtering.where_parser import parse_where
from rbtable.io.attributes import DEFAULT_BINS, extract_attributes, named_columns, require_attributes
from rbtable.io.audited_rows import read_audited_rows
from rbtable.io.column_findings import check_columns, check_missing, check_repeats
from rbtable.io.grouped_dataset import GroupedDataset, row_names, table_option_args
from rbtable.io.repeated_rows import find_repeats


@accepts_streams
def audit_filter(
    table: TableSource | Report,
    where: str | None = None,
    *,
    columns: Sequence[str] | None = None,
    at_least: MinimumSource = None,
    kept: str | None = None,
    text: str | Sequence[str] | None = None,
    blocklist: str | os.PathLike[str] | Iterable[str] | None = None,
    rank_by: str | None = None,
    top_k: int | None = None,
    scores: TableSource | None = None,
    bins: int = DEFAULT_BINS,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
) -> Report:
    """Report whom a filter drops, and the smallest change to it that keeps them.

    The changes are the minimal loosenings (Accinelli et al. 2020; Moskovitch et al. 2022), the nearest fair range
    (Shetiya et al. 2022), and a top k with quotas. The filter is all of `where`, `kept`, `blocklist` and `top_k`.

    Args:
        table: The rows before filtering: a DataFrame, a table's file, or an image audit as a Report or as its folder.
        where: Conditions such as `quality >= 55 and lang in (en, de)`. They are parsed, and never run as code.
        columns: The attribute columns. By default, an audit's attributes; with `text`, only what the texts mention;
            and otherwise every column that is not tested, an id or free text.
        at_least: What the kept rows must hold, such as `["sex=female:600", "sex=female,race=Black:5%"]`, or a dict from
            such groups to a count or a fraction. Counts are met by loosening, and shares by a range.
        kept: A column of flags that says which rows another program kept.
        text: The columns that hold a document. The group that each mentions most is audited, and `where` can test the
            document's `words` and `characters`. In a `.txt` file, each line is a document in the column `text`.
        blocklist: Words and phrases that drop a document: a list, or a file with one on each line.
        rank_by: A column of scores, of which the filter keeps the `top_k` highest. `at_least` then gives quotas.
        top_k: How many rows the ranking keeps.
        scores: A table of further columns, which is joined by `file` or `id`.
        bins: An attribute with more than 12 distinct numbers is cut into this many bins; 0 keeps every number.
        encoding: The encoding of the text files. By default it is detected.
        sep: The separator of the table's cells: a character, `tab` or `space`. By default it is detected.
        header_row: The line of the table's header, from 1, or 0 if there is none. By default it is detected.
        missing: The values that mean missing, or [] for empty cells only. By default these are NA and the like.

    Returns:
        A Report with the tables `kept`, `conditions`, `filters` and, for thresholds, `curves`. With quotas, `top` has
        the chosen rows.

    Example:
        >>> people = pd.DataFrame({"sex": ["f", "m"] * 50, "hours": [30, 50, 45, 45] * 25})
        >>> rbtable.audit_filter(people, "hours >= 40", at_least="sex=f:40").tables["filters"]["where"][0]
        'hours >= 30'
    """
    require_range("top_k", top_k, 1)
    if (rank_by is None) != (top_k is None):
        raise InputError("--rank-by and --top-k mean nothing without each other.", "Give both.")
    if where is None and kept is None and blocklist is None and rank_by is None:
        raise InputError("There is no filter.", "Give --where, --kept, --blocklist, or --rank-by with --top-k.")
    wanted, audited = parse_minimums(at_least), read_audited_rows(table)
    is_plain = text in (None, "text") and not (columns or sep) and (text or blocklist) is not None
    source = audited.table if audited else filtered_rows.read_lines_as_texts(table, encoding) if is_plain else None
    source = source or read_table(table, encoding, sep=sep, header_row=header_row, missing=missing)
    builder, own_columns = ReportBuilder(), list(source.frame)
    if scores is not None:
        builder.findings += reading_findings(filtered_rows.join_scores(source, scores, encoding))
    if audited:
        filtered_rows.add_face_size(source)
    if blocklist is not None and not (text := text or find_column(source.frame.columns, "text")):
        raise InputError(
            f"--blocklist needs texts, and {source.name} has no column named text.", "Name theirs with --text."
        )
    texts, text_columns = filtered_rows.read_texts(source, text) if text else (None, [])
    mentions = [] if texts is None else filtered_rows.add_text_columns(source, texts)
    fixed, blocked_terms = [] if kept is None else [Comparison(source.column(kept), "is true")], None
    if texts is not None and blocklist is not None:
        blocked_terms = filtered_rows.first_blocked_terms(texts, filtered_rows.read_blocklist(blocklist, encoding))
        source.frame[name := unique_name("blocked", source.frame.columns)] = blocked_terms.notna()
        fixed.append(Comparison(name, "is false"))
    cells = FilterColumns(source)
    unranked = conditions = all_of([*([] if where is None else [parse_where(where, source)]), *fixed])
    if rank_by is not None and top_k is not None:
        conditions = all_of([unranked, changed_filters.top_threshold(unranked, cells, source.column(rank_by), top_k)])

    named = named_columns(source, columns)
    defaults = audited.columns if audited else [] if text else None
    required = [*mentions, *(source.column(name) for groups, *_ in wanted for name in groups)]
    dataset = _grouped_rows(source, named or defaults, required, {*tested_columns(conditions), *text_columns}, bins)
    if audited:
        dataset = replace(dataset, unit=audited.unit, item_names=source.frame["file"].reset_index(drop=True))
    elif texts is not None:
        starts = filtered_rows.excerpts(texts, blocked_terms)
        dataset = replace(dataset, unit="document", item_names=dataset.item_names + ": " + starts.array)
    repeats = None if audited else find_repeats(replace(source, frame=source.frame[own_columns]), dataset.attributes)
    design_effect = float(np.square(np.bincount(repeats.clusters)).sum() / len(source.frame)) if repeats else 1.0

    def command(changed: Junction) -> str | None:
        if not isinstance(table, str | os.PathLike):
            return None
        options = {"where": str(all_of([part for part in changed.parts if part not in fixed])), "kept": kept}
        options |= {"text": ",".join(text_columns) or None, "blocklist": blocklist, "scores": scores}  # type: ignore[dict-item]
        shown = list(dict.fromkeys([*named, *required[len(mentions) :]])) if named else []
        reading = (
            table_option_args(source, shown, None, None, None, bins, encoding)
            if not audited
            else option_args({"columns": ",".join(shown) or None})
        )
        return command_line(
            "rbtable", "filter", path_argument(table), *option_args(options), *reading, "--out", "next-filter"
        )

    perceived = [name for name in dataset.frame if audited and f"{name}_confidence" in source.frame]
    context = FilterContext(
        builder, dataset, cells, conditions, mentions, perceived, design_effect, command, blocked_terms
    )
    dropped, minimums = check_keep_rates(context), find_minimums(wanted, dataset)
    if minimums and rank_by is not None and top_k is not None:
        top, rows = changed_filters.top_filter(unranked, cells, dataset, minimums, source.column(rank_by), top_k)
        keys = source.frame.filter(["id", "file", source.column(rank_by)]).iloc[rows].reset_index(drop=True)
        builder.tables["top"] = keys.assign(row=audited.positions[rows] if audited else rows)[
            ["row", *keys.drop(columns="row", errors="ignore")]
        ]
        check_changed_filters(context, [top], minimums)
    else:
        _search_filters(context, minimums, dropped)

    if top_k is not None and builder.metrics["kept"] > top_k:
        source.note(f"Rows tie with the last of the top {top_k:,}, so {builder.metrics['kept']:,} count as kept.")
    check_repeats(builder, repeats)
    builder.findings += reading_findings(source)
    check_columns(builder, dataset.attributes)
    check_missing(builder, dataset.attributes, dataset.unit)
    summary = (
        f"{quoted(str(conditions))} keeps {builder.metrics['kept']:,} of {dataset.format_count(len(source.frame))} "
        f"({percent(builder.metrics['keep_rate'])}). Audited on {listed(dataset.frame, 16)}."
    )
    settings = {
        "where": str(conditions),
        "columns": list(dataset.frame),
        "at_least": list(map(str, minimums)),
        "bins": bins,
    }
    title = f"Filter audit: {source.path.name}" if source.path else "Filter audit"
    inputs = [table, scores, blocklist, *(audited.files if audited else ())]
    return builder.build("rbtable filter", title, f"The filter {summary}", settings, inputs, ["kept", "filters"])


def _grouped_rows(
    source: Table, columns: list[str] | None, required: list[str], tested: set[str], bins: int
) -> GroupedDataset:
    """Group the `columns` and the `required` ones. With None for the first, also all that the filter does not test."""
    if columns is not None and not [*columns, *required]:
        raise InputError(f"The texts of {source.name} mention no group.", "Name attribute columns with --columns.")
    if columns is None:
        untested = replace(source, frame=source.frame.drop(columns=list(tested - set(required))))
        if untested.frame.columns.empty:
            raise InputError(
                f"{source.name} has no column but those that the filter tests.", "Add the groups' columns."
            )
        attributes = extract_attributes(untested, bins=bins, keep=required)
    else:
        attributes = extract_attributes(source, list(dict.fromkeys([*columns, *required])), bins=bins)
    require_attributes(attributes, source)
    return GroupedDataset(attributes, "row", row_names(source), ())


def _search_filters(context: FilterContext, minimums: list[Minimum], dropped: pd.DataFrame) -> None:
    """Meet the user's minimums. Without any, even out the keep rate of the worst-hit group."""
    where, columns, is_complete = context.where, context.columns, True
    if minimums and not any(minimum.share for minimum in minimums):
        filters, is_complete = changed_filters.loosenings(where, columns, minimums)
    elif minimums:
        if not (filters := changed_filters.fair_ranges(where, columns, minimums)):
            ranged = listed(dict.fromkeys(one.column for one in thresholds_of(where).values()))
            cause = (
                f"No range of {ranged} has {listed(minimums)}." if ranged else "The filter has no threshold to move."
            )
            raise InputError(cause, "Lower --at-least, or give quotas to a ranking with --rank-by and --top-k.")
    elif len(dropped):
        groups = context.groups_of(next(dropped.itertuples()))
        minimums = [goal := EvenRate(groups, context.dataset.matching(groups))]
        filters = changed_filters.even_ranges(where, columns, goal)
    else:
        filters = []
    check_changed_filters(context, filters, minimums, is_complete)
