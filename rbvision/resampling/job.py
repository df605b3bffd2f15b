"""`rbvision.repair_folder`."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from rbcore.errors import InputError, require_choice, require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.io.atomic import atomic_path
from rbcore.io.table_reader import TableSource
from rbcore.pretrained import find_checkpoint
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.wording import counted, listed
from rbvision.image_defaults import DEFAULT_EMBEDDER, DEFAULT_ZERO_SHOT_MODEL
from rbvision.inference.image_encoders import Encoder, find_embedder
from rbvision.inference.labelled_images import label_images
from rbvision.io.findings import check_annotations, check_unused
from rbvision.io.image_set import ImageSource, SetOptions, find_images
from rbvision.io.new_image_folder import output_path, require_empty_folder, write_metadata, write_photo
from rbvision.io.objects.annotation_reader import AnnotationSource, read_objects
from rbvision.io.saved_audit import metadata_files
from rbvision.resampling.findings import (
    check_confounded_attributes,
    check_emptied,
    check_resampling,
    check_shortcut_gaps,
    is_harmful,
)
from rbvision.resampling.repair_weights import RULES, refill_cells, repair, standardised
from rbvision.resampling.representation_bias import emptied_cells, subset_biases
from rbvision.resampling.shortcut_features import RepairInputs, find_representation


@accepts_streams
def repair_folder(
    images: ImageSource,
    *,
    against: Any = "colour",
    keep: float = 0.5,
    rule: str = "class-rank",
    metadata: Any = None,
    label: str | None = None,
    annotations: AnnotationSource | None = None,
    vocabulary: TableSource | None = None,
    output: str | os.PathLike[str] | None = None,
    force: bool = False,
    copy: bool = False,
    thumbnails: bool = True,
    embedder: str | os.PathLike[str] = DEFAULT_EMBEDDER,
    fast: bool = False,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
    class_level: int | None = None,
    image_column: str | None = None,
    quiet: bool = False,
) -> Report:
    """Select the images whose class is hardest to predict from a shortcut, and measure how much bias that removes.

    This runs `repair`, which is REPAIR (Li and Vasconcelos 2019), on a set of images.

    Args:
        images: A folder, whose subfolders are classes; a zip, tar, Parquet or Arrow shard, or a folder of them; a list
            of paths or PIL images; a torchvision data set; or a Hugging Face `Dataset` or `DatasetDict`.
        against: `shortcuts`, which are those that `audit` finds, is the one to try first. Others are `colour`,
            `background`, `embedding`, and the `attributes` of `metadata`; or your own features, as a table with a
            `file` column, or as an array or a .npy file of [images, features] in the set's order.
        keep: The share of the images to select, up to 1. The rules `threshold` and `sample` ignore it.
        rule: `class-rank` keeps the highest weights of each class; `rank` the highest of all; `threshold` those of
            0.5 or more; `sample` each image with its weight as the probability; `uniform` a random share, as a control.
        metadata: Your own labels: a table with a `file` column, or an audit's Report or folder.
        label: The class column. By default `label`, or the subfolders.
        annotations: COCO files or folders of YOLO labels, whose objects are covered for `background`. Without them the
            middle of each image is covered.
        vocabulary: More conditions that may be `shortcuts`, as in `audit`.
        output: A new folder for the selected images. It is not written if there is no bias to remove, if the selection
            is no better than a random one, or if it drops all of a class's images of some subgroup.
        force: Whether to write `output` even then.
        copy: Whether `output` gets copies of the images instead of links to them.
        thumbnails: Whether the report holds pictures.
        embedder: The transformers model for `background` and `embedding`, by hub name or folder.
        fast: Whether `shortcuts` are sought in the fast mode of `audit`.
        device: Where models run: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        precision: The models' number format: `auto`, `float32`, `bfloat16` or `float16`.
        workers: The number of cores to use; all by default.
        seed: The seed of every random choice, a whole number from 0.
        encoding: The encoding of the tables, if it is not detected.
        sep: The separator of the cells of `metadata`, if it is not detected: a character, `tab` or `space`.
        header_row: The line of the header of `metadata`, from 1, if it is not detected; 0 if there is none.
        missing: The values of your labels that mean missing, or [] for empty cells only. By default NA and the like,
            and -1 in a label of codes from 0.
        label_cut: Makes a numeric label two classes: 1 from this number up, and 0 below it.
        class_level: The level of folders that is the class: 1 is the top, -1 the image's own folder, and 0 none. By
            default, the first that tells images apart and is not splits or packaging.
        image_column: The column or WebDataset field to read, where an item has several images. By default the photo
            is read, and not its mask or depth map.
        quiet: Whether to hide the progress bars.

    Returns:
        A Report with the metrics `bias_before`, `bias_after` and `bias_random`, and the table `weights`. With
        `output`, the metric `written` is 1 if that folder was written and 0 if not.

    Example:
        >>> rbvision.repair_folder("photos", against="shortcuts", output="kept").metrics["bias_after"]
    """
    options = SetOptions.from_arguments(locals(), named_groups=[label or ""])
    require_choice("rule", rule, RULES)
    require_range("keep", keep, 1e-9, 1)
    require_seed(seed)
    name, (description, compute, uses) = find_representation(against)
    runtime = Runtime(device, precision, workers, quiet, fast=fast)
    image_set, builder = find_images(images, options), ReportBuilder()
    for option, is_given, is_used, needs in (
        ("--annotations", annotations is not None, "annotations" in uses, "--against background"),
        ("--vocabulary", vocabulary is not None, "vocabulary" in uses, "--against shortcuts"),
        ("--fast", fast, "vocabulary" in uses, "--against shortcuts"),
        ("--copy", copy, output is not None, "--output"),
    ):
        if is_given and not is_used:
            raise InputError(f"{option} has nothing to act on.", f"It needs {needs}.")
    folder = None if output is None else require_empty_folder(output, [image_set])
    objects = None if annotations is None else read_objects(annotations, image_set)
    encoder = find_embedder(embedder) if "embedder" in uses else None
    if "vocabulary" in uses:
        encoder = Encoder("zero-shot", find_checkpoint(DEFAULT_ZERO_SHOT_MODEL))
    columns = image_set.embedded_table.columns if "columns" in uses and image_set.embedded_table is not None else []
    labelled = label_images(image_set, metadata, runtime, [label, *columns])
    if (label := labelled.label_column(label)) is None:
        remedy = "Put each in a subfolder, or give --metadata and --label."
        raise InputError(f"{image_set.name} has no classes.", remedy)
    inputs, features = RepairInputs(labelled, label, objects, against, vocabulary, encoder), labelled.features
    values = compute(inputs)
    description = "a shortcut" if name == "shortcuts" and len(inputs.shortcuts) != 1 else description
    if not (usable := (inputs.labels.notna() & np.isfinite(values).all(axis=1)).to_numpy()).any():
        raise InputError("No image has both a class and finite features.", "Fill in the missing values.")
    rows = features.images[["file"]].assign(label=inputs.labels)[usable].reset_index(names="image")
    resampling = repair(values[usable], rows["label"], keep, seed, rule=rule)
    rows = rows.assign(weight=resampling.weights, selected=rows.index.isin(resampling.selected))
    if name == "shortcuts" and rule != "uniform":
        rows["selected"] = refill_cells(values[usable], rows["label"], rows["weight"], rows["selected"])
    builder.tables["weights"] = rows.drop(columns="image")
    biases = subset_biases(standardised(values[usable]), rows["label"], rows["selected"], seed)
    check_confounded_attributes(builder, inputs.confounded)
    check_shortcut_gaps(builder, rows, inputs.shortcuts, inputs.class_names)
    check_resampling(builder, rows, biases, description, features.thumbnails(thumbnails))
    check_emptied(
        builder, emptied_cells(inputs.subgroups().loc[usable].set_axis(rows.index), rows["label"], rows["selected"])
    )
    # A random selection, or one of every image, is what the user asked for.
    is_withheld = is_harmful(builder.findings) and not (force or rule == "uniform" or rows["selected"].all())
    check_unused(builder, features.images["file"][~usable], "a class or features")
    labelled.check_inputs(builder, label)
    if objects:
        check_annotations(builder, objects, features.images)
    if folder:
        builder.metrics["written"] = not is_withheld
    if folder and not is_withheld:
        with atomic_path(folder) as scratch:
            for row in rows[rows["selected"]].itertuples():
                photo = features.photos[row.image]
                write_photo(photo, scratch / output_path(photo, row.label), copy)
            write_metadata(image_set, rows["file"][rows["selected"]], scratch)
    summary = f"Selected {rows['selected'].sum():,} of {counted(len(rows), 'image')}"
    summary += f", to weaken the link between the class and {description}"
    summary += f" ({listed(map(labelled.display_name, inputs.attributes), 10)})" if inputs.attributes else ""
    summary += f". They are in {folder}." if folder and not is_withheld else "."
    if folder and is_withheld:
        summary = f"Nothing was written to {folder}, since keeping every image is better; --force writes it. {summary}"
    settings = {"against": name, "keep": keep, "rule": rule, "label": label, "seed": seed}
    files = [
        against,
        vocabulary,
        *metadata_files(metadata),
        *image_set.metadata_paths,
        *(objects.files if objects else []),
    ]
    return builder.build(
        "rbvision repair", f"REPAIR: {image_set.title}", summary, settings, files, ("shortcuts", "bias")
    )
