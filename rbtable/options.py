"""The command-line options of every command that audits an attribute table, in any package."""

import re
from pathlib import Path
from typing import Annotated

import typer

from rbcore.errors import InputError

Table = Annotated[Path, typer.Argument(help="A CSV, TSV, JSON, JSON Lines, Parquet, Arrow or xlsx file.")]
Columns = Annotated[
    list[str] | None, typer.Option(metavar="A,B", help="The attribute columns.", show_default="all but ids and text")
]
Bins = Annotated[int, typer.Option(metavar="N", help="Number of bins for a numeric column; 0 keeps every number.")]
Label = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that holds the class label.")]
LabelCut = Annotated[
    float | None,
    typer.Option(
        metavar="X",
        help="A numeric label of X or more is class 1, else 0.",
        show_default="0.5 if the label is a fraction",
    ),
]
Positive = Annotated[
    str | None,
    typer.Option(metavar="CLASS", help="The positive class of the label.", show_default="1, true or the rarest"),
]
Reference = Annotated[
    Path | None,
    typer.Option(
        metavar="TABLE",
        help="Expected shares, in columns attribute, group and share.",
        show_default="equal, except for age",
    ),
]
Threshold = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Items that each combination of groups needs. If you set it, a combination with fewer is a warning.",
        show_default="20",
    ),
]
Level = Annotated[int, typer.Option(metavar="N", help="Plan what to collect for combinations of up to N attributes.")]
ImpossibleRules = Annotated[
    list[str] | None, typer.Option(metavar="A=X,B=Y", help="A combination that cannot exist. May be repeated.")
]
By = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Compare the shares among the parts of the data, such as prompts or years."),
]
Tolerance = Annotated[
    float, typer.Option(help="Relative deviation that raises no warning: 0.2 allows 40% where 50% is expected.")
]


def parse_impossible(rules: list[str] | None) -> list[dict[str, object]]:
    """Turn each `--impossible A=X,B=Y` into a mapping from attributes to groups."""
    return [parse_combination(rule, "--impossible", "sex=male,pregnant=yes") for rule in rules or []]


def parse_combination(text: str, option: str, example: str) -> dict[str, object]:
    """Turn `A=X,B=Y` into a mapping. A piece without "=" belongs to the value before it, which held a comma."""
    pieces = [piece.partition("=") for piece in re.split(r",(?=[^,=]+=)", text)]
    if not all(name.strip() and group.strip() for name, _, group in pieces):
        raise InputError(f"{option} {text!r} is not a combination.", f"Write it as {example}.")
    return {name.strip(): group.strip() for name, _, group in pieces}
