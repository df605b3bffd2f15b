"""The command `rbvision audit`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import rbvision
from rbcore import command
from rbtable import options
from rbvision import image_options
from rbvision.follow_up_commands import with_sheet_paths
from rbvision.image_defaults import DEFAULT_ZERO_SHOT_MODEL, DETECTOR

commands = typer.Typer()

_MODELS = "Models"


@commands.command()
def audit(
    folder: Annotated[
        Path,
        typer.Argument(help="A folder of images, whose subfolders are classes; or zip, tar, Parquet or Arrow shards."),
    ],
    out: command.Out,
    sample: Annotated[
        int | None,
        typer.Option(metavar="N", help="Audit N random images, and do not read the rest.", show_default="all"),
    ] = None,
    metadata: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Your own labels, by file. They override the models' output.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The metadata's columns to use.", show_default="all but ids and free text"),
    ] = None,
    label: options.Label = None,
    predictions: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="A model's prediction or loss for each file, to find where it fails."),
    ] = None,
    positive: options.Positive = None,
    verified: Annotated[
        list[Path] | None, typer.Option(metavar="TABLE", help="An earlier audit's to_verify.csv, filled in.")
    ] = None,
    describe: image_options.Describe = None,
    describe_faces: image_options.DescribeFaces = None,
    vocabulary: image_options.Vocabulary = None,
    captions: Annotated[
        str | None,
        typer.Option(metavar="COLUMN|FILE", help="The captions: a column, or a COCO file.", show_default="looked for"),
    ] = None,
    by: options.By = None,
    query: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help='Show who is at the top of a search, as for "a doctor". May be repeated.'),
    ] = None,
    rank_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Show who has the highest of your own scores.")
    ] = None,
    top_k: Annotated[
        int | None, typer.Option(metavar="K", help="The size of that top.", show_default="20, 100 and 1,000")
    ] = None,
    context: Annotated[
        bool, typer.Option("--context", help="Also audit objects, scenes and regions, and how each group is shown.")
    ] = False,
    annotations: image_options.Annotations = None,
    faces: Annotated[
        str, typer.Option(help="Count all faces, or the most central one of each image.", metavar="all|central")
    ] = "all",
    min_confidence: Annotated[float, typer.Option(help="Do not count predictions below this confidence.")] = 0.0,
    reference: options.Reference = None,
    threshold: options.Threshold = None,
    level: options.Level = 2,
    impossible: options.ImpossibleRules = None,
    tolerance: options.Tolerance = 0.2,
    radius: Annotated[
        float | None,
        typer.Option(
            help="An item with under 5 others within this cosine distance is an outlier.", show_default="from the data"
        ),
    ] = None,
    thumbnails: image_options.Thumbnails = True,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="A SigLIP or CLIP model, or its folder.", rich_help_panel=_MODELS)
    ] = DEFAULT_ZERO_SHOT_MODEL,
    classifier: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ATTRIBUTE=NAME",
            help="A transformers classifier of faces, for gender, age or your own attribute.",
            rich_help_panel=_MODELS,
        ),
    ] = None,
    embedder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The model that measures diversity: a transformers model, facenet:vggface2 or facenet:FILE.",
            rich_help_panel=_MODELS,
        ),
    ] = None,
    detector: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|none",
            help="Finds the objects for --context, if there are no annotations.",
            show_default=DETECTOR,
            rich_help_panel=_MODELS,
        ),
    ] = None,
    fast: image_options.Fast = False,
    precision: command.Precision = "auto",
    device: command.Device = "auto",
    workers: command.Workers = None,
    scheduler: command.Scheduler = None,
    seed: command.Seed = 0,
    encoding: command.Encoding = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    missing: command.Missing = None,
    label_cut: options.LabelCut = None,
    class_level: image_options.ClassLevel = None,
    image_column: image_options.ImageColumn = None,
    checks: command.Checks = None,
    skip: command.Skip = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """Report who is in the images, who is missing, how sure that is, and what to collect.

    Checks: shares, coverage, columns, label_associations, shortcuts, parts,
    ranking, captions, slices, examples, verification, accuracy, objects, people,
    places, skin_colour, embedding_diversity, duplicates, files. The last two need
    no model.
    """
    command.run_job(
        locals(),
        lambda: partial(
            with_sheet_paths(out, rbvision.audit),
            folder,
            **image_options.parse_descriptions(describe, describe_faces),
            impossible=options.parse_impossible(impossible),
            classifiers=image_options.parse_pairs("--classifier", classifier, "age=MODEL"),
        ),
    )
