"""The command-line arguments and options that the commands of several subjects share."""

from pathlib import Path
from typing import Annotated

import typer

from rbcore import command

_TABLES = "CSV, TSV, JSON, JSON Lines, Parquet, Arrow or xlsx file"
_FIELDS = "The fields that hold the text, such as title,body or messages.content."

CorpusPath = Annotated[Path, typer.Argument(help=f"A folder, a text file, or a {_TABLES}.")]
TablePath = Annotated[Path, typer.Argument(help=f"A {_TABLES}.")]
TextColumns = Annotated[str | None, typer.Option(metavar="A,B", help=_FIELDS, show_default="detected")]
Unit = Annotated[str, typer.Option(metavar="auto|line|file", help="What one document of plain text is.")]
Lexicons = Annotated[
    list[Path] | None, typer.Option(metavar="TABLE", help="A lexicon of attribute, group, term. May be repeated.")
]
Role = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="Read only the chat turns of these roles, such as assistant.", show_default="all"),
]
BuiltinLexicon = Annotated[bool, typer.Option(help="Use the built-in lexicons.")]
SwapNames = Annotated[bool, typer.Option("--names", help="Swap common first names too.")]


def attribute_names(attributes: list[str] | None) -> list[str] | None:
    """gender,race is two names, unless a file is called that."""
    names = [[text] if Path(text).exists() else command.comma_list([text]) or [] for text in attributes or []]
    return [name for part in names for name in part] or None
