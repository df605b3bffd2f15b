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
Budget = Annotated[int, typer.Option(metavar="N", help="The maximum number of items to select.")]
SelectColumns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B", help="The attributes to fill gaps in; none fills sparse regions.", show_default="as in an audit"
    ),
]
SelectThreshold = Annotated[
    int | None, typer.Option(metavar="N", help="Items that each pair of groups needs.", show_default="20")
]
SelectEmbeddings = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A .npy file of the data's items and then the pool's.")
]
Strategy = Annotated[str, typer.Option(help="equal fills the gaps; min-max and slice-tuner follow a model's errors.")]
Source = Annotated[str | None, typer.Option(metavar="COLUMN", help="The pool's sources, to plan draws from them.")]
Costs = Annotated[list[str] | None, typer.Option(metavar="A=1,B=2.5", help="The cost of one draw from each source.")]


def parse_costs(texts: list[str] | None) -> dict[str, float] | None:
    pairs = [pair for text in texts or [] for pair in parse_combination(text, "--cost", "web=1,studio=2.5").items()]
    try:
        return {source: float(str(cost)) for source, cost in pairs} or None
    except ValueError as error:
        raise InputError(
            "--cost gives a source something that is no number.", "Write it as web=1,studio=2.5."
        ) from error


def parse_impossible(rules: list[str] | None) -> list[dict[str, object]]:
    """Turn each `--impossible A=X,B=Y` into a mapping from attributes to groups."""
    return [parse_combination(rule, "--impossible", "sex=male,pregnant=yes") for rule in rules or []]


def parse_combination(text: str, option: str, example: str) -> dict[str, object]:
    """Turn `A=X,B=Y` into a mapping. A piece without "=" belongs to the value before it, which held a comma."""
    pieces = [piece.partition("=") for piece in re.split(r",(?=[^,=]+=)", text)]
    if not all(name.strip() and group.strip() for name, _, group in pieces):
        raise InputError(f"{option} {text!r} is not a combination.", f"Write it as {example}.")
    return {name.strip(): group.strip() for name, _, group in pieces}
