"""The command `rbvision select`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import rbvision
from rbcore import command
from rbtable import options
from rbvision import image_options
from rbvision.image_defaults import DEFAULT_EMBEDDER, DEFAULT_ZERO_SHOT_MODEL

commands = typer.Typer()


@commands.command()
def select(
    data: Annotated[Path, typer.Argument(help="A set of images, or the folder of its audit.")],
    pool: Annotated[Path, typer.Argument(help="The images to choose from.")],
    budget: options.Budget,
    out: command.Out,
    columns: options.SelectColumns = None,
    metadata: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Your own labels of the data, by file.")
    ] = None,
    pool_metadata: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Your own labels of the pool, by file.")
    ] = None,
    describe: image_options.Describe = None,
    describe_faces: image_options.DescribeFaces = None,
    reference: options.Reference = None,
    threshold: options.SelectThreshold = None,
    impossible: options.ImpossibleRules = None,
    label: options.Label = None,
    strategy: options.Strategy = "equal",
    source: options.Source = None,
    cost: options.Costs = None,
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder for the data and the selected images.")
    ] = None,
    copy: image_options.Copy = False,
    thumbnails: image_options.Thumbnails = True,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="The SigLIP or CLIP model for the attributes.")
    ] = DEFAULT_ZERO_SHOT_MODEL,
    embedder: image_options.Embedder = DEFAULT_EMBEDDER,
    precision: command.Precision = "auto",
    device: command.Device = "auto",
    workers: command.Workers = None,
    seed: command.Seed = 0,
    encoding: command.Encoding = None,
    image_column: image_options.ImageColumn = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Select the images of a pool that fill a set's gaps."""
    command.run_job(
        locals(),
        lambda: partial(
            rbvision.select,
            **image_options.parse_descriptions(describe, describe_faces),
            impossible=options.parse_impossible(impossible),
            costs=options.parse_costs(cost),
        ),
        input_folders=[data, pool],
    )
