"""The command `rbtable filter`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import rbtable
from rbcore import command
from rbtable import options

_AT_LEAST = "A count or a share that the kept rows must hold, as sex=female:600 or sex=female:30%. May be repeated."


def filter(
    table: Annotated[Path, typer.Argument(help="The rows before filtering: a table, or the folder of an image audit.")],
    out: command.Out,
    where: Annotated[
        str | None, typer.Option(metavar="TEXT", help='The filter, as "quality >= 55 and words >= 20".')
    ] = None,
    columns: options.Columns = None,
    at_least: Annotated[list[str] | None, typer.Option(metavar="A=X:N", help=_AT_LEAST)] = None,
    kept: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A column of flags for the rows that were kept.")
    ] = None,
    text: Annotated[str | None, typer.Option(metavar="A,B", help="The columns of a corpus that hold the text.")] = None,
    blocklist: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Words that drop a text, one on each line.")
    ] = None,
    rank_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Keep the rows with the highest scores here.")
    ] = None,
    top_k: Annotated[int | None, typer.Option(metavar="N", help="How many rows --rank-by keeps.")] = None,
    scores: Annotated[Path | None, typer.Option(metavar="TABLE", help="More columns, joined by file or id.")] = None,
    bins: options.Bins = 4,
    encoding: command.Encoding = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    missing: command.Missing = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Report whom a filter drops, and the smallest change to it that keeps them."""
    command.run_job(locals(), lambda: partial(rbtable.audit_filter, table), input_folders=[table])
