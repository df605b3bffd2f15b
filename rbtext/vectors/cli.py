"""The commands `audit-vectors`, `debias` and `train-vectors`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import rbtext
from rbcore import command
from rbtext.corpus_arguments import CorpusPath, TextColumns, attribute_names

if TYPE_CHECKING:
    from rbcore.report.report import Report

commands = typer.Typer()

_ATTRIBUTES = "gender, race, religion, or a table with a column for each group. May be repeated."

Vectors = Annotated[
    str,
    typer.Argument(
        help="A word2vec, GloVe or fastText file, a zip of one, a gensim.downloader name, or a transformers model."
    ),
]
Output = Annotated[Path, typer.Argument(help="The new vectors: .bin, .txt, .vec or .glove, perhaps with .gz or .zip.")]
Components = Annotated[
    int | None, typer.Option(metavar="N", help="Dimensions of each subspace.", show_default="one fewer than groups")
]
AllowPickle = Annotated[bool, typer.Option("--allow-pickle", help="Open gensim's own files, which can run any code.")]
Encoding = Annotated[str | None, typer.Option(help="Encoding of the words.", show_default="utf-8")]


@commands.command()
def audit_vectors(
    vectors: Vectors,
    out: command.Out,
    attribute: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=_ATTRIBUTES, show_default="all three")
    ] = None,
    original: Annotated[
        str | None, typer.Option(metavar="VECTORS", help="The vectors before debiasing, to compare with.")
    ] = None,
    components: Components = None,
    allow_pickle: AllowPickle = False,
    workers: command.Workers = None,
    seed: command.Seed = 0,
    encoding: Encoding = None,
    checks: command.Checks = None,
    skip: command.Skip = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Report which words lean towards which group, and which published associations the vectors show.

    Checks: direct_bias, weat, leftovers, utility.
    """
    command.run_job(locals(), lambda: partial(rbtext.audit_vectors, vectors, attribute=attribute_names(attribute)))


@commands.command()
def debias(
    vectors: Vectors,
    output: Output,
    out: command.OptionalOut = None,
    method: Annotated[
        str | None, typer.Option(help="hard, schmidt, leace, transport or sentiment.", show_default="hard")
    ] = None,
    attribute: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=_ATTRIBUTES, show_default="gender")
    ] = None,
    components: Components = None,
    learn: Annotated[bool, typer.Option(help="Let an SVM find more words to protect, such as mother.")] = True,
    keep_lengths: Annotated[bool, typer.Option("--keep-lengths", help="Do not scale vectors to length 1.")] = False,
    projection: Annotated[Path | None, typer.Option(metavar="FILE", help="Apply a saved projection.")] = None,
    save_projection: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the fitted projection.")] = None,
    allow_pickle: AllowPickle = False,
    workers: command.Workers = None,
    seed: command.Seed = 0,
    encoding: Encoding = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Write debiased vectors, and report what was removed, what is left and what it cost."""
    names = attribute_names(attribute) or "gender"
    command.run_job(locals(), lambda: partial(rbtext.debias_file, vectors, output, attribute=names))


@commands.command()
def train_vectors(
    corpus: CorpusPath,
    output: Output,
    text: TextColumns = None,
    dim: Annotated[int, typer.Option(help="Dimensions, of which the last holds gender.")] = 100,
    window: Annotated[int, typer.Option(help="The co-occurrence window, in words.")] = 10,
    min_count: Annotated[int, typer.Option(help="A word that occurs fewer times gets no vector.")] = 5,
    epochs: Annotated[int, typer.Option(help="Passes over the co-occurrence counts.")] = 25,
    strength: Annotated[float, typer.Option(help="Weight of GN-GloVe's gender losses; 0 gives plain GloVe.")] = 0.8,
    workers: command.Workers = None,
    seed: command.Seed = 0,
    encoding: command.Encoding = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    quiet: command.Quiet = False,
) -> None:
    """Train GN-GloVe vectors, which keep gender in their last dimension."""
    command.run_job(locals(), _training)


def _training() -> "partial[Report]":
    from rbtext.vectors.train_vectors_job import train_file

    return partial(train_file)
