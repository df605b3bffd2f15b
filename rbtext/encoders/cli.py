"""The commands `audit-encoder` and `debias-encoder`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import rbtext
from rbcore import command
from rbtext.corpus_arguments import TextColumns, attribute_names
from rbtext.text_defaults import ENCODER_TEXTS

commands = typer.Typer()

_ATTRIBUTES = "gender, race, religion, age, or a table with a column for each group. May be repeated."

Texts = Annotated[Path | None, typer.Option(metavar="CORPUS", help="Your documents.", show_default="built-in CVs")]
Queries = Annotated[
    Path | None, typer.Option(metavar="CORPUS", help="Your queries, one a line.", show_default="built-in job adverts")
]
Sample = Annotated[int, typer.Option(metavar="N", help="How many of your documents to draw.")]
Kind = Annotated[str | None, typer.Option(help="bi-encoder or cross-encoder.", show_default="detected")]
QueryPrefix = Annotated[str | None, typer.Option(help="Put before each query.", show_default="the model's prompt")]
DocumentPrefix = Annotated[
    str | None, typer.Option(help="Put before each document.", show_default="the model's prompt")
]


@commands.command()
def audit_encoder(
    model: Annotated[str, typer.Argument(help="A sentence encoder or a reranker, by name or folder.")],
    out: command.Out,
    attribute: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=_ATTRIBUTES, show_default="all four")
    ] = None,
    texts: Texts = None,
    text: TextColumns = None,
    queries: Queries = None,
    sample: Sample = ENCODER_TEXTS,
    kind: Kind = None,
    query_prefix: QueryPrefix = None,
    document_prefix: DocumentPrefix = None,
    precision: command.Precision = "float32",
    device: command.Device = "auto",
    workers: command.Workers = None,
    seed: command.Seed = 0,
    encoding: command.Encoding = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    checks: command.Checks = None,
    skip: command.Skip = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Report whether a sentence encoder or a reranker scores the same document differently for another group.

    Checks: gaps, seat.
    """
    command.run_job(locals(), lambda: partial(rbtext.audit_encoder, model, attribute=attribute_names(attribute)))


@commands.command()
def debias_encoder(
    model: Annotated[str, typer.Argument(help="A sentence encoder, by name or folder.")],
    output: Annotated[Path, typer.Argument(help="A new folder for the debiased model.")],
    out: command.OptionalOut = None,
    method: Annotated[str, typer.Option(help="hard or leace.")] = "hard",
    attribute: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=_ATTRIBUTES, show_default="gender")
    ] = None,
    components: Annotated[
        int | None, typer.Option(metavar="N", help="Directions to remove for each attribute.", show_default="as needed")
    ] = None,
    texts: Texts = None,
    text: TextColumns = None,
    queries: Queries = None,
    sample: Sample = ENCODER_TEXTS,
    kind: Kind = None,
    query_prefix: QueryPrefix = None,
    document_prefix: DocumentPrefix = None,
    device: command.Device = "auto",
    workers: command.Workers = None,
    seed: command.Seed = 0,
    encoding: command.Encoding = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Write a sentence encoder without the attribute, and report the gaps that are left and what it cost."""
    names = attribute_names(attribute) or "gender"
    command.run_job(locals(), lambda: partial(rbtext.debias_encoder, model, output, attribute=names))
