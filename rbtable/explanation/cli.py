"""The command `rbtable explain`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import rbtable
from rbcore import command
from rbtable import options


def explain(
    table: options.Table,
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column that holds the class label.")],
    attribute: Annotated[list[str], typer.Option(metavar="COLUMN", help="The column that holds the groups.")],
    out: command.Out,
    columns: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The model's inputs.", show_default="all but ids and text")
    ] = None,
    embeddings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .npy file with the model's inputs instead.")
    ] = None,
    metric: Annotated[str, typer.Option(help="The gap: parity, opportunity or predictive-parity.")] = "parity",
    positive: options.Positive = None,
    k: Annotated[int, typer.Option(metavar="N", help="How many patterns to confirm by retraining.")] = 5,
    min_support: Annotated[float, typer.Option(help="The smallest share of the training rows in a pattern.")] = 0.01,
    max_support: Annotated[float, typer.Option(help="The largest share of the training rows in a pattern.")] = 0.3,
    max_level: Annotated[int, typer.Option(metavar="N", help="Maximum number of groups in a pattern.")] = 2,
    bins: options.Bins = 4,
    seed: command.Seed = 0,
    encoding: command.Encoding = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    missing: command.Missing = None,
    label_cut: options.LabelCut = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Find the patterns of training rows that cause a linear model's gap between groups."""
    command.run_job(locals(), lambda: partial(rbtable.explain_gap, table, attribute=",".join(attribute)))
