"""Findings on how a set was read: where its classes come from, and which files and annotations were not used."""

import itertools
from collections.abc import Collection

import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import READING_NOTE, Finding, Severity
from rbcore.report.previews import reading_findings
from rbcore.wording import counted, listed
from rbvision.io.class_folders import ClassLabels
from rbvision.io.image_decoding import NOT_AN_IMAGE, has_image_extension
from rbvision.io.image_set import ImageSet
from rbvision.io.imagefolder import NO_SUCH_FILE
from rbvision.io.objects.object_annotations import ObjectAnnotations
from rbvision.io.shards.shard_photos import is_shard

_CLASS_LEVEL_HINT = "--class-level N takes another level, from 1 at the top."


def check_layout(
    builder: ReportBuilder, image_set: ImageSet, classes: ClassLabels | None, name: str | None = None
) -> None:
    """Say where the classes and the metadata come from, and which of an item's images was read.

    `classes` is None if the job did not use the set's own. `name` tells the set from the job's other sets.
    """
    notes = [_class_note(image_set, classes)] if classes else []
    if image_set.image_fields:
        chosen, *others = image_set.image_fields
        notes.append(
            f"An item has several images and counts once, by {chosen}. Not read: {listed(others)}. "
            "--image-column NAME takes another."
        )
    if image_set.metadata.tables:
        notes.append(f"The set's own metadata is in {listed(table.name for table in image_set.metadata.tables)}.")
    prefix = f"{name}: " if name else ""
    builder.findings += [Finding(READING_NOTE, "info", prefix + note, name) for note in notes if note]
    for error in image_set.metadata.faults:
        summary = f"{prefix}A metadata file was not used. {error.cause}"
        builder.findings.append(Finding("metadata", "info", summary, name, action=error.remedy))
    for table in image_set.metadata.tables:
        builder.findings += reading_findings(table, harmless=(NO_SUCH_FILE,))


def _class_source(image_set: ImageSet, classes: ClassLabels) -> str | None:
    """Where the class comes from, to end a sentence with."""
    if classes.level:
        return f"folder level {classes.level}"
    column = image_set.label_column if "label" in classes.frame else None
    return column and f"the set's own column {column}"


def _class_note(image_set: ImageSet, classes: ClassLabels) -> str | None:
    skipped = (
        f" Folders such as {listed(classes.skipped)} are splits or packaging, not classes." if classes.skipped else ""
    )
    if not (source := _class_source(image_set, classes)):
        return f"No level of folders is a class.{skipped} {_CLASS_LEVEL_HINT}" if skipped else None
    labels = classes.frame["label"]
    summary = f"The class is {source}: {listed(sorted(labels.dropna().unique()))}."
    if missing := int(labels.isna().sum()):
        summary += f" Without a class: {counted(missing, 'image')}."
    for column, where in (("folder", "above"), ("subfolder", "below")):
        if column in classes.frame:
            groups = listed(sorted(classes.frame[column].dropna().unique()), 4)
            summary += f" The level {where} it ({groups}) is the attribute {column}."
    return f"{summary}{skipped} {_CLASS_LEVEL_HINT}" if classes.level else summary


def check_unreadable(builder: ReportBuilder, unreadable: pd.DataFrame, table: str, all_images: bool = False) -> None:
    """Report the files that cannot be read. One that should be an image warns, and a label file does not.

    Args:
        unreadable: `file` and `reason`. It becomes the report's `table`, unless the report has that table already.
        all_images: Whether every item should be an image, whatever its name, as in a data set in memory.
    """
    if len(unreadable):
        builder.tables.setdefault(table, unreadable)
    names, left_out = unreadable["file"], "Left out {} that cannot be read."
    is_broken_shard = names.map(is_shard).astype(bool) & (unreadable["reason"] != NOT_AN_IMAGE)
    is_image = names.map(has_image_extension).astype(bool) | names.str.contains(r"(?:^|/)row \d+$") | all_images
    cut_short = "Could not read {} to the end, so any number of images is left out."
    for mask, noun, template, remedy in (
        (is_broken_shard, "shard", cut_short, "Copy them again."),
        (is_image & ~is_broken_shard, "image file", left_out, "Replace or convert them."),
        (~is_image & ~is_broken_shard, "other file", left_out, None),
    ):
        if len(rows := unreadable[mask]):
            summary = template.format(counted(len(rows), noun))
            reasons = rows["file"] + ": " + rows["reason"]
            action = remedy and f"{remedy} {table}.csv gives each one's reason."
            builder.findings.append(count_finding("files", "warn" if remedy else "info", summary, reasons, action))


def check_unused(builder: ReportBuilder, files: pd.Series, lacking: str) -> None:
    """Report the readable `files` that a job could not use, and what they are `lacking`."""
    if len(files):
        builder.tables["unused"] = files.to_frame("file").reset_index(drop=True)
        summary = f"Left out {counted(len(files), 'image')} without {lacking}. unused.csv has the list."
        builder.findings.append(count_finding("files", "info", summary, files))


def check_annotations(builder: ReportBuilder, objects: ObjectAnnotations, images: pd.DataFrame) -> None:
    """Report the annotations that were not used, and the `images` that have none."""
    for reason, entries in objects.left_out.items():
        summary = f"In the annotations, {len(entries):,} of the entries {reason}."
        action = "annotations_left_out.csv lists them. Mend them, unless you meant to use a part of the set."
        examples, count = tuple(dict.fromkeys(entries))[:3], len(entries)
        builder.findings.append(Finding("annotations", "warn", summary, None, count, examples=examples, action=action))
    builder.findings += [Finding("annotations", "info", note) for note in dict.fromkeys(objects.notes)]
    if len(empty := images["file"][images["photo_index"].isin(objects.background)]):
        summary = f"There is no label file for {counted(len(empty), 'image')}. As in YOLO, that means no objects."
        builder.findings.append(count_finding("annotations", "info", summary, empty))
    rows = [(entry, reason) for reason, entries in objects.left_out.items() for entry in entries]
    if len(others := images["file"][~images["photo_index"].isin(objects.annotated)]):
        summary = f"The checks on objects leave out {counted(len(others), 'image')} without annotations."
        builder.findings.append(count_finding("annotations", "info", summary, others))
        rows += [(name, "have no annotations") for name in others]
    if rows:
        builder.tables["annotations_left_out"] = pd.DataFrame(rows, columns=["entry", "reason"])


def count_finding(
    check: str, severity: Severity, summary: str, items: Collection[str], action: str | None = None
) -> Finding:
    """A finding that counts `items`, with the first three as its examples."""
    examples = tuple(itertools.islice(items, 3))
    return Finding(check, severity, summary, observed=len(items), examples=examples, action=action)
