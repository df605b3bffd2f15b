"""The command `rbvision repair`."""

from functools import partial
from typing import Annotated

import typer

import rbvision
from rbcore import command
from rbtable import options
from rbvision import image_options
from rbvision.image_defaults import DEFAULT_EMBEDDER

commands = typer.Typer()


@commands.command()
def repair(
    folder: image_options.Folder,
    out: command.Out,
    against: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE",
            help="What should not give the class away: shortcuts (those that audit finds; try it first), colour, "
            "background, embedding, attributes, or a file of your features.",
        ),
    ] = "colour",
    keep: Annotated[float, typer.Option(help="The share of the images to select.")] = 0.5,
    rule: Annotated[
        str,
        typer.Option(
            help="How to select by weight: class-rank (the top of each class), rank, threshold, sample or uniform."
        ),
    ] = "class-rank",
    metadata: image_options.Metadata = None,
    label: options.Label = None,
    annotations: image_options.Annotations = None,
    vocabulary: image_options.Vocabulary = None,
    output: image_options.Output = None,
    force: image_options.Force = False,
    copy: image_options.Copy = False,
    thumbnails: image_options.Thumbnails = True,
    embedder: image_options.Embedder = DEFAULT_EMBEDDER,
    fast: image_options.Fast = False,
    precision: command.Precision = "auto",
    device: command.Device = "auto",
    workers: command.Workers = None,
    seed: command.Seed = 0,
    encoding: command.Encoding = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    missing: command.Missing = None,
    label_cut: options.LabelCut = None,
    class_level: image_options.ClassLevel = None,
    image_column: image_options.ImageColumn = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Select the images whose class is hardest to predict from shortcuts, colour or other features (REPAIR)."""
    command.run_job(locals(), lambda: partial(rbvision.repair_folder, folder), input_folders=[folder, metadata])
