"""`rbvision.augment`."""

import itertools
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from rbcore.errors import InputError, require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.io.atomic import atomic_path
from rbcore.parallel import progress_bar
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbcore.runtime import Runtime, choose_device
from rbcore.wording import command_line, counted
from rbvision.follow_up_commands import follow_up_command
from rbvision.image_defaults import DEFAULT_EMBEDDER
from rbvision.inference.image_encoders import find_embedder
from rbvision.inference.labelled_images import label_images
from rbvision.io.findings import check_unused
from rbvision.io.image_set import ImageSource, SetOptions, find_images
from rbvision.io.new_image_folder import require_empty_folder, write_photo
from rbvision.io.saved_audit import metadata_files
from rbvision.representation.job import audit
from rbvision.translation.findings import check_class, check_gaps
from rbvision.translation.gap_filling import GapFiller, plan_gaps
from rbvision.translation.manifest import MANIFEST, Manifest, pop_manifest
from rbvision.translation.subgroup_probe import fit_probe
from rbvision.translation.subgroups import match_subgroups
from rbvision.translation.translator import load_gan


class _Withheld(Exception):
    """Leaves the block that writes the new folder, so that the folder never appears."""


@accepts_streams
def augment(
    images: ImageSource,
    output: str | os.PathLike[str],
    *,
    translator: str | os.PathLike[str],
    metadata: Any = None,
    label: str | None = None,
    threshold: int | None = None,
    copy: bool = False,
    force: bool = False,
    thumbnails: bool = True,
    embedder: str | os.PathLike[str] = DEFAULT_EMBEDDER,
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
    """Write a new set in which translated images make the subgroups equal within each class.

    This is the augmentation stage of model patching (Goel et al. 2021), with a check of each translation.

    Args:
        images: A folder, whose subfolders are classes; a zip, tar, Parquet or Arrow shard, or a folder of them; a list
            of paths or PIL images; a torchvision data set; or a Hugging Face `Dataset` or `DatasetDict`.
            A level of its folders, or a column of `metadata`, must hold the translator's groups.
        output: A new folder. It gets the originals, the translations, and `manifest.csv`, which marks each image with
            `synthetic` and its `source`.
        translator: The folder that `train_translator` wrote.
        metadata: A table with a `file` column, or an audit's Report or folder. With an audit, the subgroups are also
            made equal within the combinations of the other attributes that it asks to collect.
        label: The class column. By default `label`, or the subfolders.
        threshold: The number of images that each subgroup should reach, instead of the size of the largest.
        copy: Whether `output` gets copies of the images instead of links to them.
        force: Whether to write `output` even if most translations lose their class.
        thumbnails: Whether the report holds pictures.
        embedder: The transformers model that a probe reads. A translation that the probe does not put in the target
            group, or in its source's class, is dropped.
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
        A Report with the metrics `added`, `dropped` and `still_missing`, and the tables `gaps` and `manifest`. If most
        translations lose their class, nothing is written, and the metric `written` is 0.

    Example:
        >>> rbvision.augment("photos", "more", translator="translator", metadata="labels.csv").metrics["added"]
    """
    require_range("threshold", threshold, 1)
    require_seed(seed)
    runtime, builder, (header, gan) = Runtime(device, precision, workers, quiet), ReportBuilder(), load_gan(translator)
    named = [label or "", *itertools.chain(*header.groups.values())]
    image_set = find_images(images, SetOptions.from_arguments(locals(), named_groups=named))
    folder, encoder, size = require_empty_folder(output, [image_set]), find_embedder(embedder), header.preset.load_size
    if (earlier := pop_manifest(image_set)) and metadata is None:
        metadata = earlier
    labelled = label_images(image_set, metadata, runtime, [label, *header.groups])
    manifest = Manifest(subgroups := match_subgroups(labelled, header.groups, label))
    (gaps, within), is_real = plan_gaps(manifest, threshold, seed), ~manifest.synthetic
    probe = fit_probe(
        subgroups, subgroups.images.index[subgroups.known & is_real], header.preset, encoder, runtime, seed
    )
    if not probe.is_better_than_chance:
        raise InputError(
            f"A probe does not clearly tell the real subgroups apart (it is right on {probe.accuracy:.0%}).",
            "Translations cannot be checked without one. Give more images, or another --embedder.",
        )
    probe.runtime = replace(runtime, quiet=True)
    with (
        suppress(_Withheld),
        atomic_path(folder) as scratch,
        progress_bar("Translating", int(gaps["needed"].sum()), not quiet) as advance,
    ):
        for photo, name in zip(subgroups.photos, manifest.names, strict=True):
            write_photo(photo, scratch / name, copy)
        filler = GapFiller(manifest, gan.to(choose_device(device)), size, probe, scratch)
        gaps["added"] = [filler.fill(gap.target, gap.needed, gap.sources, advance) for gap in gaps.itertuples()]
        keeps_class = pd.concat([pd.Series(dtype="boolean"), *(part["keeps_class"] for part in filler.verdicts)])
        if is_withheld := check_class(builder, keeps_class, probe) and not force:
            gaps["added"], manifest.translations = 0, []
            raise _Withheld
        manifest.write(scratch)
    builder.tables["manifest"], builder.metrics["written"] = (table := manifest.table()), not is_withheld
    # The manifest is always UTF-8 with commas, so the options that describe the user's own table are not passed on.
    label = subgroups.label_column and manifest.column_name(subgroups.label_column)
    options = {"metadata": folder / MANIFEST, "label": label, "threshold": threshold, "thumbnails": thumbnails}
    options |= {"device": device, "precision": precision, "workers": workers, "seed": seed}
    command = command_line(*follow_up_command("audit", audit, folder, "next-audit", options))
    check_gaps(builder, gaps, filler, thumbnails, None if is_withheld else command)
    check_unused(builder, subgroups.images["file"][~subgroups.known], "one of the translator's groups")
    labelled.check_inputs(builder, subgroups.label_column)
    title, translations = f"Augmentation: {image_set.title}", counted(table["synthetic"].sum(), "translation")
    summary = f"{folder} has the {counted(is_real.sum(), 'original')} and {translations}."
    if is_withheld:
        summary = f"Nothing was written to {folder}, since most translations lose their class; --force writes the rest."
    settings = {"groups": subgroups.groups, "within": within, "threshold": threshold, "seed": seed}
    inputs = [*metadata_files(metadata), *image_set.metadata_paths, folder / MANIFEST]
    return builder.build("rbvision augment", title, summary, settings, inputs, ("gaps", "arrival"))
