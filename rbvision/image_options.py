"""The arguments and options that several rbvision commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rbcore.errors import InputError

Folder = Annotated[Path, typer.Argument(help="A folder of images, or zip, tar, Parquet or Arrow shards.")]
Thumbnails = Annotated[bool, typer.Option(help="Put pictures in the report.")]
Embedder = Annotated[str, typer.Option(metavar="NAME", help="The transformers model that embeds the images.")]
Copy = Annotated[bool, typer.Option("--copy", help="Copy the images instead of linking to them.")]
Force = Annotated[bool, typer.Option("--force", help="Write the new folder even if the report advises against it.")]
Output = Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder for the chosen images.")]
Metadata = Annotated[
    Path | None, typer.Option(metavar="TABLE|AUDIT", help="Attributes by file: a table, or an audit's folder.")
]
Annotations = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="A COCO or LVIS file or a YOLO folder. May be repeated.")
]
ClassLevel = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="The folder depth that gives the class: 1 is the top, -1 the image's own folder, and 0 means no classes.",
        show_default="detected",
    ),
]
ImageColumn = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The column or field to read, if an item has several images.", show_default="the photo"
    ),
]
Vocabulary = Annotated[
    Path | None, typer.Option(metavar="TABLE", help="More conditions that should not give a class away.")
]
Fast = Annotated[
    bool, typer.Option("--fast", help="Take about half the time, miss small faces, and err a little more.")
]
Describe = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=A|B", help='An attribute of whole images, as "light=daytime|night". May be repeated.'),
]
DescribeFaces = Annotated[
    list[str] | None, typer.Option(metavar="NAME=A|B", help="An attribute of faces. May be repeated.")
]


def parse_descriptions(describe: list[str] | None, describe_faces: list[str] | None) -> dict[str, Any]:
    return {
        "describe": parse_pairs("--describe", describe, "light=daytime|night"),
        "describe_faces": parse_pairs("--describe-faces", describe_faces, "glasses=wearing glasses|no glasses"),
    }


def parse_pairs(option: str, texts: list[str] | None, example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts or []:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value or name in pairs:
            raise InputError(f"{option} {text!r} is not a new name and its value.", f'Write it as "{example}".')
        pairs[name] = value
    return pairs
