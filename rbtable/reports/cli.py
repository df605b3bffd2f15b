"""The commands `rbtable diff` and `rbtable datasheet`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import rbtable
from rbcore import command
from rbcore.io.atomic import require_writable


def diff(
    old: Annotated[Path, typer.Argument(help="The earlier report's folder.")],
    new: Annotated[Path, typer.Argument(help="The later report's folder.")],
    out: command.OptionalOut = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Say what got better or worse between two reports. With --fail-on warn, only a change for the worse fails."""
    command.run_job(locals(), lambda: partial(rbtable.diff, old, new), input_folders=[old, new])


def datasheet(
    report: Annotated[Path, typer.Argument(help="A report's folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for datasheet.md and croissant.json.")],
    name: Annotated[str | None, typer.Option(help="The data set's name.", show_default="the input's")] = None,
    counts: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The audited table, for a pattern-count label.")
    ] = None,
    quiet: command.Quiet = False,
) -> None:
    """Write a data set card and Croissant's rai: fields from a report, with the owner's questions left open."""
    with command.bad_input_exits():
        require_writable(out)
        card = rbtable.datasheet(report, name=name, counts=counts).save(out)
    if not quiet:
        typer.echo(f"Wrote {card} and croissant.json. Answer the questions marked [More Information Needed].")
