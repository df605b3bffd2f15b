"""Finishes every job's report, with a summary of the graph and the notes from reading it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rbcore.report.report import Report
from rbcore.wording import command_line, counted, listed
from rbgraph.io.graph_context import GraphContext
from rbgraph.io.node_groups import UNKNOWN, Attribute
from rbtable.io.column_findings import check_columns

_TITLES = {"audit": "Graph audit", "compare": "Embedding methods", "embed": "Node embeddings", "repair": "Graph repair"}
_PLACEHOLDERS = ("u", "unk", "unknown", "?", "missing", "unspecified")


def build_report(
    context: GraphContext, job: str, outcome: str, settings: dict[str, Any], check_order: Sequence[str], *paths: object
) -> Report:
    """Build the Report of the command `rbgraph JOB`.

    Args:
        outcome: A sentence that says what the job did. It ends the summary.
        check_order: The checks whose findings come first among those of equal severity.
        paths: Further files that saving the report must not overwrite.
    """
    graph, builder, isolated = context.graph, context.builder, int(np.count_nonzero(context.degrees == 0))
    for attribute in context.attributes:
        if unknown := int(np.count_nonzero(attribute.codes[: graph.items_start] == UNKNOWN)):
            graph.note(f"The figures by {attribute.name} leave out {counted(unknown, 'node')} for which it is unknown.")
        if placeholder := _placeholder_group(attribute):
            graph.note_assumption(
                f"{attribute.name} = {placeholder} was counted as a group. If it means unknown, give "
                f"{command_line('--missing', placeholder)}."
            )
        context.add_metrics(attribute, unlabelled_nodes=unknown)
    builder.findings += graph.notes
    check_columns(builder, context.grouped_columns)
    builder.metrics |= {"nodes": graph.num_nodes, "edges": graph.num_edges, "isolated_nodes": isolated}
    kind = f"{'directed' if graph.directed else 'undirected'}{'' if graph.weights is None else ', weighted'} edge"
    nodes = counted(graph.num_nodes, "node") + (f" ({isolated:,} isolated)" if isolated else "")
    if graph.is_bipartite:
        items = graph.num_nodes - graph.items_start
        builder.metrics |= {"first_side_nodes": graph.items_start, "second_side_nodes": items}
        nodes += f", of which {graph.first_side_size:,} on the first side and {counted(items, 'item')},"
        kind = kind.replace("undirected", "").lstrip(", ")
        settings["bipartite"] = True
    summary = (
        f"{nodes} and {counted(graph.num_edges, kind)}, grouped by {listed(context.grouped_columns.groups)}. {outcome}"
    )
    settings |= {"attribute": list(context.grouped_columns.groups), "directed": graph.directed, "seed": context.seed}
    title = _TITLES[job] + (
        f": {Path(context.edges_source).name}" if isinstance(context.edges_source, str | os.PathLike) else ""
    )
    inputs = [*context.inputs, *paths]
    return builder.build(f"rbgraph {job}", title, summary.strip(), settings, inputs, ["bipartite", *check_order])


def _placeholder_group(attribute: Attribute) -> str | None:
    """A group whose name often stands for "unknown". With only two groups, both must be real."""
    names = attribute.groups if len(attribute.groups) > 2 else []
    return next((name for name in names if name.casefold() in _PLACEHOLDERS), None)
