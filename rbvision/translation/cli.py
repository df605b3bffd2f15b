"""The commands `rbvision translate` and `rbvision augment`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import rbvision
from rbcore import command
from rbtable import options
from rbvision import image_options
from rbvision.image_defaults import DEFAULT_EMBEDDER

commands = typer.Typer()


@commands.command()
def translate(
    folders: Annotated[list[Path], typer.Argument(help="A folder for each subgroup, or one folder with --columns.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the translator. A stopped run resumes there.")],
    metadata: image_options.Metadata = None,
    columns: Annotated[list[str] | None, typer.Option(metavar="A,B", help="The attributes to translate.")] = None,
    groups: Annotated[
        list[str] | None, typer.Option(metavar="X,Y", help="The column's groups to use.", show_default="all")
    ] = None,
    label: options.Label = None,
    preset: Annotated[
        str | None,
        typer.Option(
            help="photo changes light and colour at full size. small, medium and paper redraw at 32, 64, 256 pixels.",
            show_default="photo, or small under 96 pixels",
        ),
    ] = None,
    steps: Annotated[int | None, typer.Option(help="Training steps.", show_default="the preset's")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Adam's step size.", show_default="the preset's")] = None,
    subject_weight: Annotated[
        float, typer.Option(help="Weight of a loss that keeps a translation's embedding near its source's.")
    ] = 0.0,
    subject_model: Annotated[
        str, typer.Option(metavar="NAME", help="The embedding model for --subject-weight.")
    ] = DEFAULT_EMBEDDER,
    thumbnails: image_options.Thumbnails = True,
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
    """Train a CycleGAN between two subgroups, or one model for several attributes."""
    columns, groups = command.comma_list(columns), command.comma_list(groups)
    command.run_job(locals(), lambda: partial(rbvision.train_translator, folders, out))


@commands.command()
def augment(
    folder: image_options.Folder,
    output: Annotated[Path, typer.Argument(help="A new folder for the originals, the translations and a manifest.")],
    translator: Annotated[Path, typer.Option(metavar="DIR", help="The folder that rbvision translate wrote.")],
    out: command.OptionalOut = None,
    metadata: image_options.Metadata = None,
    label: options.Label = None,
    threshold: Annotated[
        int | None, typer.Option(metavar="N", help="The size to fill each subgroup to.", show_default="the largest")
    ] = None,
    copy: image_options.Copy = False,
    force: image_options.Force = False,
    thumbnails: image_options.Thumbnails = True,
    embedder: image_options.Embedder = DEFAULT_EMBEDDER,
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
    """Balance the subgroups of each class by adding translated images. A classifier rejects failed translations."""
    command.run_job(
        locals(), lambda: partial(rbvision.augment, folder, output), input_folders=[folder, metadata, translator]
    )
