"""The command `rbtext select`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import rbtext
from rbcore import command
from rbtable import options
from rbtext.corpus_arguments import BuiltinLexicon, Lexicons, Role, TextColumns, Unit

commands = typer.Typer()


@commands.command()
def select(
    data: Annotated[Path, typer.Argument(help="A corpus, or the folder of its audit.")],
    pool: Annotated[Path, typer.Argument(help="A corpus of candidates.")],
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
        Path | None, typer.Option(metavar="PATH", help="A new corpus of the data and the selected documents.")
    ] = None,
    text: TextColumns = None,
    unit: Unit = "auto",
    role: Role = None,
    lexicon: Lexicons = None,
    builtin_lexicon: BuiltinLexicon = True,
    seed: command.Seed = 0,
    encoding: command.Encoding = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    missing: command.Missing = None,
    label_cut: options.LabelCut = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Select the documents of a pool that are about the groups which a corpus mentions too little."""
    command.run_job(
        locals(),
        lambda: partial(
            rbtext.select, impossible=options.parse_impossible(impossible), costs=options.parse_costs(cost)
        ),
        input_folders=[data, pool],
    )
