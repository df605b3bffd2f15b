"""The command `rbtable select`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import rbtable
from rbcore import command
from rbtable import options


def select(
    data: Annotated[Path, typer.Argument(help="A table, or the folder of its audit.")],
    pool: Annotated[Path, typer.Argument(help="A table of candidates.")],
    budget: options.Budget,
    out: command.Out,
    columns: options.SelectColumns = None,
    reference: options.Reference = None,
    threshold: options.SelectThreshold = None,
    impossible: options.ImpossibleRules = None,
    label: options.Label = None,
    strategy: options.Strategy = "equal",
    embeddings: options.SelectEmbeddings = None,
    source: options.Source = None,
    cost: options.Costs = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new table of the data and the selected rows.")
    ] = None,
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
    """Select the rows of a pool that fill a table's gaps."""
    command.run_job(
        locals(),
        lambda: partial(
            rbtable.select, impossible=options.parse_impossible(impossible), costs=options.parse_costs(cost)
        ),
        input_folders=[data],
    )
