"""The commands `swap` and `balance`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import rbtext
from rbcore import command
from rbtable import options
from rbtext.corpus_arguments import BuiltinLexicon, CorpusPath, Lexicons, Role, SwapNames, TablePath, TextColumns, Unit
from rbtext.text_defaults import ENTITY_MODEL

commands = typer.Typer()


Output = Annotated[Path, typer.Argument(help="Where to write the new corpus, in the same format.")]


@commands.command()
def swap(
    corpus: CorpusPath,
    output: Output,
    text: TextColumns = None,
    to: Annotated[
        str | None,
        typer.Option(help="opposite, female, male, neutral (they) or blank (_).", show_default="opposite"),
    ] = None,
    names: SwapNames = False,
    augment: Annotated[bool, typer.Option("--augment", help="Keep the originals, and add the swapped copies.")] = False,
    keep_clashes: Annotated[
        bool, typer.Option("--keep-clashes", help="With --augment, also copy documents whose names would clash.")
    ] = False,
    anonymise: Annotated[bool, typer.Option("--anonymise", help="Replace named entities with E1, E2, ...")] = False,
    model: Annotated[str, typer.Option(metavar="NAME", help="The entity model for --anonymise.")] = ENTITY_MODEL,
    speaker: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Instead of swapping, prefix each text with its speaker's gender from this column."
        ),
    ] = None,
    unit: Unit = "auto",
    device: command.Device = "auto",
    encoding: command.Encoding = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    quiet: command.Quiet = False,
) -> None:
    """Swap the gender of pronouns, nouns and titles, and leave everything else as it is."""
    command.run_job(locals(), lambda: partial(rbtext.swap_file, corpus, output))


@commands.command()
def balance(
    corpus: TablePath,
    output: Output,
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column that holds the class label.")],
    out: command.OptionalOut = None,
    text: TextColumns = None,
    positive: options.Positive = None,
    pool: Annotated[
        Path | None,
        typer.Option(metavar="CORPUS", help="Draw the missing rows from here.", show_default="write weights"),
    ] = None,
    pool_class: Annotated[str | None, typer.Option(metavar="CLASS", help="The class of a pool without labels.")] = None,
    lexicon: Lexicons = None,
    builtin_lexicon: BuiltinLexicon = True,
    seed: command.Seed = 0,
    encoding: command.Encoding = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    missing: command.Missing = None,
    label_cut: options.LabelCut = None,
    role: Role = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Make identity terms independent of a class, with sample weights or with rows from a pool."""
    command.run_job(locals(), lambda: partial(rbtext.balance_file, corpus, output))
