"""The rbtable command."""

from pathlib import Path
from typing import Annotated

import typer

import rbtable
from rbcore import command
from rbtable import options

app = command.new_app("Audit a table of attributes.")


@app.command()
def audit(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV, JSON Lines, Parquet or xlsx file.")],
    out: command.Out,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="The attributes.", show_default="all but ids and free text")
    ] = None,
    label: options.Label = None,
    reference: options.Reference = None,
    threshold: options.Threshold = None,
    level: options.Level = 2,
    impossible: options.Impossible = None,
    method: Annotated[str, typer.Option(help="auto, pattern-breaker, pattern-combiner or deep-diver.")] = "auto",
    max_level: Annotated[
        int | None, typer.Option(metavar="N", help="List gaps of up to N attributes.", show_default="all")
    ] = None,
    bins: Annotated[int, typer.Option(metavar="N", help="Bins for a numeric column; 0 keeps every number.")] = 4,
    tolerance: options.Tolerance = 0.2,
    encoding: command.Encoding = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Report who is under-counted, what goes with the label, which combinations are missing and what to collect."""
    command.run_job(
        lambda: rbtable.audit(
            table,
            columns=command.comma_list(columns),
            label=label,
            reference=reference,
            threshold=threshold,
            level=level,
            impossible=options.parse_impossible(impossible),
            method=method,
            max_level=max_level,
            bins=bins,
            tolerance=tolerance,
            encoding=encoding,
        ),
        out,
        fail_on,
        quiet,
    )
