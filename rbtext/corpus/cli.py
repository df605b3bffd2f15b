"""The command `audit`."""

from functools import partial
from typing import Annotated

import typer

import rbtext
from rbcore import command
from rbtable import options
from rbtext.corpus_arguments import BuiltinLexicon, CorpusPath, Lexicons, Role, TextColumns, Unit

commands = typer.Typer()


@commands.command()
def audit(
    corpus: CorpusPath,
    out: command.Out,
    text: TextColumns = None,
    label: options.Label = None,
    positive: options.Positive = None,
    weight: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Sample weights, such as those that rbtext balance writes.")
    ] = None,
    scorer: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="A sentiment or toxicity classifier, to score the text around each group."),
    ] = None,
    score: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The classifier's label.", show_default="the harmful one")
    ] = None,
    predictions: Annotated[
        str | None,
        typer.Option(metavar="TABLE|COLUMN", help="A model's prediction or loss for each document."),
    ] = None,
    lexicon: Lexicons = None,
    builtin_lexicon: BuiltinLexicon = True,
    reference: options.Reference = None,
    by: options.By = None,
    threshold: options.Threshold = None,
    tolerance: options.Tolerance = 0.2,
    unit: Unit = "auto",
    workers: command.Workers = None,
    scheduler: command.Scheduler = None,
    device: command.Device = "auto",
    seed: command.Seed = 0,
    encoding: command.Encoding = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    missing: command.Missing = None,
    label_cut: options.LabelCut = None,
    role: Role = None,
    checks: command.Checks = None,
    skip: command.Skip = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Report which groups a corpus mentions, how it portrays them, and which terms predict the label.

    Checks: lexicon, shortcuts, skewed_words, representation, associations, sentiment, duplicates, coverage, slices,
    roles, parts.
    """
    command.run_job(locals(), lambda: partial(rbtext.audit, corpus))
