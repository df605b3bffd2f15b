"""The job `rbvision select`: describes a set and a pool alike, and selects among the pool's images."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.input_streams import accepts_streams
from rbcore.io.table_reader import TableSource
from rbcore.names import find_column, split_names
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Finding, Section
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.wording import command_line, counted, listed, option_args, path_argument, truncate
from rbtable.acquisition.pool import DataAndPool
from rbtable.acquisition.selection import CHECK_ORDER, SelectOptions, select_items
from rbtable.acquisition.sparse_regions import add_regions, wants_regions
from rbtable.coverage.collection_plan import ImpossibleRules
from rbtable.io.age_ranges import is_age_name
from rbtable.io.audited_data import audited_source
from rbtable.io.feature_matrix import embedding_features
from rbtable.io.reference import ReferenceSource, read_reference
from rbvision.acquisition import described_sets
from rbvision.acquisition.described_sets import DescribedSet
from rbvision.acquisition.enlarged_set import write_enlarged
from rbvision.image_defaults import DEFAULT_EMBEDDER, DEFAULT_ZERO_SHOT_MODEL
from rbvision.inference.attribute_classifier import AttributeValues
from rbvision.inference.attribute_models import AttributeModels
from rbvision.inference.image_encoders import find_image_embedder
from rbvision.io.findings import check_layout, check_unreadable
from rbvision.io.image_set import ImageSource, SetOptions, find_images
from rbvision.io.new_image_folder import require_empty_folder
from rbvision.representation.findings.image_overview import check_user_table

_PICTURES_SHOWN, _GROUP_PHOTO_FACES = 24, 2


@accepts_streams
def select(
    data: ImageSource,
    pool: ImageSource,
    budget: int,
    *,
    columns: Sequence[str] | None = None,
    metadata: TableSource | None = None,
    pool_metadata: TableSource | None = None,
    describe: AttributeValues | None = None,
    describe_faces: AttributeValues | None = None,
    reference: ReferenceSource | None = None,
    threshold: int | None = None,
    impossible: ImpossibleRules = (),
    label: str | None = None,
    strategy: str = "equal",
    source: str | None = None,
    costs: Mapping[str, float] | None = None,
    output: str | os.PathLike[str] | None = None,
    copy: bool = False,
    thumbnails: bool = True,
    model: str | os.PathLike[str] = DEFAULT_ZERO_SHOT_MODEL,
    embedder: str | os.PathLike[str] = DEFAULT_EMBEDDER,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    image_column: str | None = None,
    quiet: bool = False,
) -> Report:
    """Select the images of a pool that fill a set's gaps, the largest first, allowing for the model's confidence.

    If most of the data's images show a face, each image counts by its most central one. Of data that
    has two faces or more to an image, all are counted.

    Args:
        data: Images, as for `audit`; or the folder of their audit, whose metadata and reference are then the defaults.
        pool: The images to choose from.
        budget: The maximum number of images to select.
        columns: The attributes. By default, all that both sets have: perceived gender and age, and your own labels.
            With `none`, or if there is no attribute, sparse regions of the embeddings are filled instead.
        metadata: Your own labels of the data, with a `file` column. They override the model's predictions.
        pool_metadata: The same for the pool.
        describe: Zero-shot attributes of whole images, as `{"light": ["daytime", "night"]}`.
        describe_faces: Zero-shot attributes of faces, in the same form.
        reference: Target shares, as for `audit`. By default groups get equal shares, except those of age.
        threshold: The number of items that each group and each pair of groups needs, 20 by default.
        impossible: Combinations that cannot occur, as a list of `{attribute: group}`.
        label: The class: a column, or `label` for the subfolders. With it, a linear model is tested on the embeddings.
            Groups are evened out within the classes in any case, if both sets have them.
        strategy: `equal` fills the gaps. `min-max` and `slice-tuner` follow the model's errors.
        source: The pool's column that names each image's source, or `folder`. The report then plans draws from them.
        costs: The cost of one draw from each source; 1 by default.
        output: A new folder for the data's images and the selected ones.
        copy: Whether to copy the images there, instead of linking to them.
        thumbnails: Whether the report holds pictures.
        model: The SigLIP or CLIP model for the attributes, by hub name or folder.
        embedder: The transformers model that embeds whole images, for regions and for the linear model.
        device: Where models run: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        precision: The models' number format: `auto`, `float32`, `bfloat16` or `float16`.
        workers: The number of cores to use; all by default.
        seed: The seed of the choice among equally useful images.
        encoding: The encoding of the tables, if it is not detected.
        image_column: The column or WebDataset field to read, where an item has several images.
        quiet: Whether to hide the progress bars.

    Returns:
        A Report like that of `rbtable.select`. Its table `selected` has each pick's `file`, the `gap` that it fills,
        and the model's `confidence` that it does.

    Example:
        >>> report = rbvision.select("photos", "pool", 100, output="enlarged")
        >>> report.tables["selected"][["file", "gap"]]
    """
    options = SelectOptions.from_arguments(locals())
    if copy and output is None:
        raise InputError("--copy has nothing to act on.", "Give --output too.")
    audit_files, data, settings = audited_source(data, "rbvision audit")
    metadata = settings.get("metadata") if metadata is None else metadata
    runtime, expected = (
        Runtime(device, precision, workers, quiet),
        read_reference(reference, encoding) or settings.get("reference", {}),
    )
    set_options = SetOptions(image_column=image_column, encoding=encoding)
    sets = find_images(data, set_options), find_images(pool, set_options)
    if settings.get("sample") and not quiet:
        logging.getLogger(__name__).warning(
            f"The audit read a sample, but select reads all {len(sets[0].photos):,} files, which takes longer."
        )
    options.require_pool(len(sets[1].photos), sets[1].name, "file")
    folder = None if output is None else require_empty_folder(output, sets)
    models, named = (
        AttributeModels(model, describe, describe_faces, None),
        [*split_names(columns, ()), label, source, *expected],
    )
    ages = {name: shares for name, shares in expected.items() if is_age_name(name)}  # they decide the pool's age groups
    known = [
        described_sets.read_attributes(one, table, models, runtime, named, shares)
        for one, table, shares in zip(sets, (metadata, pool_metadata), (expected, ages), strict=True)
    ]
    by_face = known[0].features.mostly_faces and not wants_regions(columns)
    # Outside group photos, a second face is in the background, and is the one that the models most often get wrong.
    all_faces = bool(known[0].features.face_counts.mean() >= _GROUP_PHOTO_FACES)
    first, second = (
        described_sets.describe_items(known[0], by_face, all_faces),
        described_sets.describe_items(known[1], by_face, False),
    )
    options.require_pool(len(second.rows), sets[1].name, "readable image")

    sources = None if source is None else _sources(second, source)
    class_name: str | None
    if label is not None:
        class_name = first.attributes.canonical_group(label, "")[0]
    else:  # a pool's folders may be its sources or its shards, and not the data's classes
        class_name = first.attributes.label
        theirs = second.cells.get(class_name, pd.Series(dtype="str")).dropna().astype("str")
        class_name = (
            class_name
            if class_name in first.cells and theirs.isin(first.cells[class_name].astype("str")).any()
            else None
        )
    left_out = [class_name, first.attributes.label, getattr(sources, "name", None)]
    names = described_sets.shared_columns(first, second, None if wants_regions(columns) else columns, left_out)
    items, probabilities = described_sets.as_one_dataset(
        first, second, [] if wants_regions(columns) else names, class_name, "face" if by_face and all_faces else "image"
    )
    image_vectors, vectors, has_attributes = None, None, bool(items.attributes.groups.keys() - {items.label})
    if label is not None or not has_attributes:
        encoder = find_image_embedder(embedder)
        image_vectors = np.vstack([one.features.image_vectors(encoder) for one in (first, second)])
        vectors = embedding_features(
            image_vectors[np.append(first.rows["image"], second.rows["image"] + len(first.features.images))]
        )
    if not has_attributes:
        # Regions follow the classes, so they cannot also be evened out within each class.
        items = add_regions(items if label else replace(items, label=None), vectors, seed)
    copies = described_sets.copy_ids(first, second, models, image_vectors if embedder == DEFAULT_EMBEDDER else None)
    perceived = [name for name in items.frame if name in (*first.probabilities, *second.probabilities)]
    both = DataAndPool(
        items, len(first.rows), second.rows[["file"]], copies, probabilities, vectors, sources, perceived, "image"
    )
    both.confusions = described_sets.measured_confusions(first, items) if by_face else {}

    builder = ReportBuilder()
    args = option_args({"reference": reference, **models.options()})
    command = (
        None
        if folder is None
        else command_line("rbvision", "audit", path_argument(folder), *args, "--out", "next-audit")
    )
    picked = select_items(builder, both, options, command)
    gaps = builder.tables["selected"]["gap"].fillna("")[:_PICTURES_SHOWN]
    captions = [truncate(gap, 60) for gap in gaps.str.replace(r"perceived \w+ = ", "", regex=True)]
    shown = second.rows.iloc[picked[:_PICTURES_SHOWN]][["image", "file"]]
    if gallery := second.features.thumbnails(thumbnails).gallery(
        "The first picks, and the gap that each fills" + ", as perceived" * bool(perceived), shown, captions
    ):
        builder.sections.insert(0, Section("Selected", gallery))
    _report_reading(builder, first, second, by_face)
    if folder is not None:
        write_enlarged(first, second, picked, folder, copy)
    summary = (
        f"{items.format_count(len(first.rows))} and a pool of {counted(len(second.rows), 'image')}, compared on "
        f"{listed(map(both.name_of, items.frame), 16)}."
    )
    summary += f" Wrote {folder}." * (folder is not None)
    files = [metadata, pool_metadata, reference, *audit_files, *sets[0].metadata_paths, *sets[1].metadata_paths]
    return builder.build(
        "rbvision select",
        f"Selection: {sets[0].title}",
        summary,
        options.settings() | {"columns": list(items.frame)},
        files,
        CHECK_ORDER,
    )


def _sources(pool: DescribedSet, name: str) -> pd.Series:
    if column := find_column(pool.cells, name):
        return pool.cells[column]
    if name.lower() != "folder":
        raise InputError(
            f"The pool has no column {name!r}.", f"Name folder, or one of: {listed(pool.cells.columns, 20)}."
        )
    return pool.rows["file"].str.extract(r"^([^/]+)/", expand=False).rename(name)


def _report_reading(builder: ReportBuilder, data: DescribedSet, pool: DescribedSet, by_face: bool) -> None:
    for one, name, table in ((data, "The data", "unreadable"), (pool, "The pool", "unreadable_pool")):
        check_layout(builder, one.features.image_set, None, name)
        check_unreadable(builder, one.features.unreadable, table)
        if one.attributes.labels is not None:
            check_user_table(builder, one.attributes.labels)
    if by_face and (count := int((pool.features.face_counts == 0).sum())):
        builder.findings.append(
            Finding("input", "info", f"No face was found in {counted(count, 'image')} of the pool.")
        )
    if by_face and (count := int((pool.features.face_counts > 1).sum())):
        summary = f"{counted(count, 'image')} of the pool show several faces. Only the most central one counts here."
        builder.findings.append(
            Finding("input", "info", f"{summary} An audit counts all, unless it has --faces central.")
        )
