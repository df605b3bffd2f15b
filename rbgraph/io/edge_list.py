"""Reads edge lists from text or any table, adjacency lists and 2 × E edge indices, and writes edge lists."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rbcore.errors import InputError
from rbcore.io.delimited_layout import has_header, is_number
from rbcore.io.non_data_rows import is_total
from rbcore.io.table import TITLE_ROW, TOTALS_ROW, Table
from rbcore.io.table_reader import TABLE_KINDS, read_table
from rbcore.io.text_files import format_suffix, write_text
from rbcore.names import find_column
from rbcore.report.previews import reading_findings
from rbcore.wording import listed
from rbgraph.io.adjacency_matrix import ARRAY_SUFFIXES
from rbgraph.io.cell_rows import RowReader, TableRowReader, cell_positions, column, filled_cells, id_text
from rbgraph.io.edge_columns import EdgeLayout, detect_layout, find_start_row, named_endpoints
from rbgraph.io.format_detection import are_default_labels
from rbgraph.io.graph import Graph
from rbgraph.io.graph_options import MATRIX, NO_WEIGHT, GraphOptions
from rbgraph.io.networkx_graph import MARKUP_SUFFIXES

_NOT_TEXT = (*(suffix for suffix, kind in TABLE_KINDS.items() if kind != "delimited"), ".xls", ".ods", ".zip", ".pkl")
_Block = tuple[pa.Array, pa.Array, np.ndarray | None]


def read_edge_list(reader: RowReader, options: GraphOptions) -> tuple[Graph, EdgeLayout]:
    """Read a row for each edge, and note what had to be inferred about the columns and the header."""
    layout, table = detect_layout(reader, options), reader.table
    if layout.titles:
        table.skipped[TITLE_ROW] = layout.titles
    is_table = isinstance(reader, TableRowReader)
    graph = _to_graph([_table_block(table, layout)] if is_table else list(_text_blocks(reader, layout)), table)
    if reader.has_dicts and graph.weights is not None and (graph.weights == 1).all():
        graph.weights = None  # networkx writes {} after an edge that has none
    if layout.is_inferred:
        is_declared = options.bipartite is not None or reader.declared.bipartite is not None
        hint = "" if is_declared else " If those are different kinds of node, give --bipartite."
        source, target = map(repr, layout.end_names) if layout.header else (end + 1 for end in layout.ends)
        is_confirmed = not layout.header and graph.ids.isin(reader.known_ids).all()  # by the node table
        note = graph.note if is_confirmed else graph.note_assumption
        note(f"The edges of {table.name} were read from its columns {source} and {target}.{hint}")
    first_edge = graph.ids[[graph.sources[0], graph.targets[0]]]
    is_unknown = not any(is_number(node) or node in reader.known_ids for node in first_edge)
    recurs = (graph.sources[1:] < 2).any() or (graph.targets[1:] < 2).any()
    if not layout.header and reader.header_row is None and is_unknown and not recurs:
        graph.note_assumption(
            f"Line {layout.start + 1} of {table.name} ({listed(first_edge)}) was read as an edge. If it is a header, "
            f"give --header-row {layout.start + 1}."
        )
    if layout.unused:
        graph.note(f"Not used from {table.name}: {listed(layout.unused)}. If one holds weights, name it with --weight.")
    return graph, layout


def is_table_file(path: Path) -> bool:
    return format_suffix(path) in _NOT_TEXT


def open_table(source: Path | pd.DataFrame, options: GraphOptions) -> TableRowReader:
    """Open edges that are not in a text file. A DataFrame that is a matrix has its row labels in its index."""
    if isinstance(source, pd.DataFrame):
        is_square = len(source) == source.shape[1] > 2 and set(map(str, source.index)) == set(map(str, source.columns))
        is_wide = options.bipartite and source.shape[1] > 3 and not named_endpoints(list(map(str, source.columns)))
        if (is_square or is_wide or options.format == MATRIX) and not isinstance(source.index, pd.RangeIndex):
            source = source.rename_axis("index").reset_index(allow_duplicates=True)
        return TableRowReader(read_table(source))
    table = read_table(source, options.encoding, header_row=options.header_row)
    is_sheet = TABLE_KINDS[format_suffix(source)] == "xlsx"
    if is_sheet and options.header_row is None and all(is_number(name.rstrip("_")) for name in table.header):
        table = read_table(source, header_row=0)
    return TableRowReader(table, has_header=not is_sheet or table.header_line > 0)


def require_text_suffix(path: Path) -> None:
    if format_suffix(path) in (*_NOT_TEXT, *MARKUP_SUFFIXES, *ARRAY_SUFFIXES, ".mtx", ".adjlist"):
        raise InputError(f"An edge list is written as text, but {path} is named otherwise.", "End it in .csv or .tsv.")


def write_edge_list(path: Path, graph: Graph) -> None:
    """Write `source` and `target` (`user` and `item` if it is bipartite) and any `weight`, as CSV or TSV.

    Ids are not escaped against formulas, since the file is meant for programs and not for a spreadsheet.
    """
    ids, names = (
        graph.ids.astype("str").array,
        ("source", "target") if graph.first_side_size is None else ("user", "item"),
    )
    frame = pd.DataFrame({names[0]: ids.take(graph.sources), names[1]: ids.take(graph.targets)})
    if graph.weights is not None:
        frame["weight"] = graph.weights
    with write_text(path) as stream:
        frame.to_csv(stream, index=False, sep="\t" if format_suffix(path) == ".tsv" else ",", lineterminator="\n")


def _to_graph(blocks: list[_Block], table: Table) -> Graph:
    """The graph of blocks of (sources, targets, weights), with its nodes in their order of appearance."""
    if not any(len(sources) for sources, _, _ in blocks):
        raise InputError(f"{table.name} holds no edges.", "Give a file with a source and a target on each line.")
    chunks = pa.chunked_array([_interleave(sources, targets) for sources, targets, _ in blocks]).dictionary_encode()
    ends = np.concatenate([chunk.indices.to_numpy() for chunk in chunks.chunks]).reshape(-1, 2)
    ids = pd.Index(pd.Series(chunks.chunks[-1].dictionary, dtype="str"))
    if ids[:1].str.contains("e+", regex=False).all() and ids.str.fullmatch(r"\d\.\d+e\+(0\d|1[0-4])").all():
        whole = pd.Index(id_text(pd.Series(ids.astype(float))))  # numpy.savetxt writes 7 as 7.000e+00
        ids = whole if whole.is_unique else ids
    weights = [block[2] for block in blocks if block[2] is not None]
    graph = Graph(ids, ends[:, 0], ends[:, 1], np.concatenate(weights) if weights else None, name=table.name)
    graph.notes += reading_findings(table)
    return graph


def read_adjacency_list(reader: RowReader) -> tuple[Graph, np.ndarray]:
    """Read lines that hold a node and then its neighbours, as networkx and DeepWalk write them.

    Returns:
        The graph, and the node that begins each line, which may have no edge.
    """
    table, lines, rows = reader.table, reader.data_lines(), reader.data_rows()
    if reader.has_dicts:
        raise InputError(f"{table.name} is a multi-line adjacency list.", "Save it with networkx.write_edgelist.")
    titles = 0
    while reader.header_row is None and titles < len(rows) // 2 and _is_adjacency_header(rows[titles:], reader):
        titles += 1
    if titles:
        table.skipped[TITLE_ROW] = [line + 1 for line in lines[:titles]]
    blocks: list[_Block] = []
    self_pairs = []
    for line_numbers, block in reader.data_blocks(lines[titles - 1] + 1 if titles else reader.header_row or 0):
        (cell_rows, cell_columns), nodes = cell_positions(block), column(block, 0)
        if (unnamed := _equal(nodes, "")).any():
            table.skipped.setdefault("no source or no target", []).extend(line_numbers[unnamed].tolist())
        # A line's first node is paired with itself here, so that one without neighbours gets an index too.
        kept = ~_equal(block.values, "") & ~unnamed[cell_rows]
        blocks.append((nodes.take(cell_rows[kept]), block.values.filter(kept), None))
        self_pairs.append(cell_columns[kept] == 0)
    graph, is_self_pair = _to_graph(blocks, table), np.concatenate(self_pairs)
    return graph.select_edges(~is_self_pair), graph.sources[is_self_pair]


def _is_adjacency_header(rows: list[list[str]], reader: RowReader) -> bool:
    first = rows[0]
    names_neighbours = find_column(first[1:2], "neighbors", "neighbours", "friends", "targets")
    is_named = names_neighbours or (len(first) == 2 and named_endpoints(first))
    body = [row[:1] for row in rows[len(rows) // 2 :]]
    return first[0] not in reader.known_ids and bool(is_named or has_header(first[:1], body))


def read_edge_index(reader: RowReader, options: GraphOptions) -> Graph:
    """Read a row of sources, a row of targets and perhaps one of weights, without the labels that pandas adds."""
    lines = reader.data_lines()
    rows = reader.data_rows()[find_start_row(reader) :] if lines else []
    if reader.header_row or (reader.header_row is None and len(rows) > 2 and are_default_labels(rows[0][1:])):
        rows = rows[1:] if is_number(rows[0][0]) else [row[1:] for row in rows[1:]]
    if named_endpoints([row[0] for row in rows if row]):
        rows = [row[1:] for row in rows]
    rows = [[cell for cell in row if cell] for row in rows]
    if len(rows) not in (2, 3) or len(set(map(len, rows))) > 1:
        raise InputError(
            f"{reader.table.name} is not a row of sources above an equally long row of targets.",
            "Mend it, or name another --format.",
        )
    sources, targets, *weights = (pa.array(row, pa.string()) for row in rows)
    reader.table.note(
        f"{reader.table.name} was read as a row of sources above a row of targets"
        f"{' and a row of weights' * len(weights)}. If it is not, give --format edgelist."
    )
    if not weights or options.weight == NO_WEIGHT:
        return _to_graph([(sources, targets, None)], reader.table)
    values = _weights(weights[0], np.full(len(sources), lines[-1] + 1), reader.table)
    return _to_graph([(sources, targets, values)], reader.table)


def _text_blocks(reader: RowReader, layout: EdgeLayout) -> Iterator[_Block]:
    """Yield the valid edges of each block of lines, and record the other lines in `table.skipped`."""
    table = reader.table
    for lines, rows in reader.data_blocks(layout.start):
        kept = np.ones(len(rows), bool)
        sources, targets = (column(rows, end) for end in layout.ends)
        invalid_rows = {"no source or no target": _equal(sources, "") | _equal(targets, "")}
        invalid_rows["more cells than the other lines"] = filled_cells(rows) > layout.width
        if layout.header:
            source_name, target_name = layout.end_names
            invalid_rows["the header again"] = _equal(sources, source_name) & _equal(targets, target_name)
        if len(rows) and is_total(rows[-1].as_py()):
            word = rows[-1][0].as_py()  # unless it is a node, as in a graph of words
            if word not in reader.known_ids and _equal(sources, word).sum() + _equal(targets, word).sum() == 1:
                invalid_rows = {TOTALS_ROW: lines == lines[-1], **invalid_rows}
        for reason, is_invalid in invalid_rows.items():
            if (kept & is_invalid).any():
                table.skipped.setdefault(reason, []).extend(lines[kept & is_invalid].tolist())
                kept &= ~is_invalid
        weights = None
        if layout.weight is not None:
            weights = _weights(column(rows, layout.weight).filter(kept), lines[kept], table)
        yield sources.filter(kept), targets.filter(kept), weights


def _table_block(table: Table, layout: EdgeLayout) -> _Block:
    frame = table.frame
    sources, targets = (id_text(frame.iloc[:, end]) for end in layout.ends)
    kept = ((sources != "") & (targets != "")).to_numpy()
    if not kept.all():
        table.skipped["no source or no target"] = frame.index[~kept].tolist()
    weights = None
    if layout.weight is not None:
        weights = _weights(_strings(id_text(frame.iloc[kept, layout.weight])), frame.index[kept].to_numpy(), table)
    return _strings(sources[kept]), _strings(targets[kept]), weights


def _weights(cells: pa.Array, lines: np.ndarray, table: Table) -> np.ndarray:
    distinct = cells.dictionary_encode()
    text = pd.Series(distinct.dictionary, dtype="str", name="weight")
    weights = table.numbers(text).to_numpy()[distinct.indices.to_numpy()]
    if not (weights >= 0).all():
        row = int(np.argmin(weights >= 0))
        problem = "a negative weight" if weights[row] < 0 else "a weight that is no number"
        raise InputError(
            f"Line {lines[row]} of {table.name} has {problem}: {cells[row].as_py()!r}.",
            "Give every edge a weight of 0 or more, or ignore the column with --weight none.",
        )
    return weights


def _strings(cells: pd.Series) -> pa.Array:
    return pa.array(cells.tolist(), pa.string())


def _equal(cells: pa.Array, text: str) -> np.ndarray:
    return np.array(pc.equal(cells, text))


def _interleave(sources: pa.Array, targets: pa.Array) -> pa.Array:
    return pa.concat_arrays([sources, targets]).take(np.arange(2 * len(sources)).reshape(2, -1).T.ravel())
