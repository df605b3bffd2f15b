"""Findings on what the compared sets hold: how they were read, and which images and classes they share."""

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Block, Finding, Section, Text
from rbcore.report.previews import reading_findings, table_preview
from rbcore.wording import agreeing, counted, listed, percent
from rbvision.comparison.pooled_sets import PooledSets
from rbvision.inference.embedding_probe import FOLDS
from rbvision.io.findings import check_layout, check_unreadable, count_finding
from rbvision.io.thumbnails import Thumbnails

_PAIRS_SHOWN = 8


def check_sets(builder: ReportBuilder, pool: PooledSets, thumbnails: Thumbnails) -> None:
    if unknown := listed(sorted(pool.unknown_classes)):
        builder.findings.append(Finding("classes", "info", f"No set has these classes to rename: {unknown}."))
    _check_shared_images(builder, pool, thumbnails)
    unreadable = [features.unreadable.assign(set=name) for name, features in pool.features.items()]
    check_unreadable(builder, pd.concat(unreadable, ignore_index=True)[["set", "file", "reason"]], "unreadable")
    builder.findings += reading_findings(pool.class_table) if pool.class_table else []
    for name, features in pool.features.items():
        check_layout(builder, features.image_set, features.classes, name)
        builder.metrics[f"images[{name}]"] = len(features.images)


def check_shared_classes(builder: ReportBuilder, pool: PooledSets) -> pd.Series | None:
    """Report the classes that not all sets have. Return the smallest count of each shared class, if there are two."""
    counts = pool.class_counts()
    sizes = counts.min(axis=1)
    if emptied := [name for name in pool.names if not pool.usable["set"].eq(name).any()]:
        reason = f"Every image of {listed(emptied)} is also in another set, as a copy or a near-copy."
    elif unlabelled := [name for name in pool.names if not counts[name].any()]:
        reason = f"There are no classes in {listed(unlabelled)}. Put each class in a subfolder."
    elif (sizes >= FOLDS).sum() < 2 <= (sizes > 0).sum():
        reason = f"The shared classes are too small: it takes two with {FOLDS} images in each set."
    elif (sizes >= FOLDS).sum() < 2:
        shared = f"only {listed(sizes.index[sizes > 0])}" if sizes.any() else "no class"
        each = "; ".join(f"{name} has {listed(counts.index[counts[name] > 0], 5)}" for name in pool.names[:5])
        reason = f"The sets have {shared} in common, and it takes two classes with {FOLDS} images in each set: {each}."
        action = "If classes differ only in name, give --classes a table with the columns from and to."
        builder.findings.append(Finding("classes", "warn", reason, action=action))
    else:
        if len(others := sizes.index[sizes < FOLDS]):
            summary = (
                f"Left out of the tests across sets, as some set has under {counted(FOLDS, 'image')} of them: "
                f"{listed(others, 10)}."
            )
            action = "--classes joins names that mean the same."
            builder.findings.append(Finding("classes", "info", summary, action=action))
        return sizes[sizes >= FOLDS]
    for check in ("generalisation", "negative_sets"):
        builder.skip(check, reason)
    return None


def _check_shared_images(builder: ReportBuilder, pool: PooledSets, thumbnails: Thumbnails) -> None:
    images, first = pool.images, pool.images.loc[pool.first_copy].set_axis(pool.images.index)
    is_copy = pool.is_shared & (first["set"] != images["set"])
    table = images[["set", "file"]].assign(other_set=first["set"], other_file=first["file"])[is_copy]
    builder.tables["shared_images"] = table = table.reset_index(drop=True)
    builder.metrics["shared_images"] = len(table)
    if within_sets := int((~pool.is_shared).sum()) - len(pool.usable):
        summary = f"Copies within a set count once, which leaves out {counted(within_sets, 'image')}."
        builder.findings.append(Finding("shared_images", "info", summary, observed=within_sets))
    if table.empty:
        return
    summary = (
        f"{counted(len(table), 'image')} ({percent(len(table) / len(images))}) {agreeing(len(table), 'is', 'are')} "
        "also in another set, as a copy or a near-copy. Copies and their originals are kept out of every test here."
    )
    examples = ["{}: {} repeats {}: {}".format(*row) for row in table.to_numpy()]
    action = "Look through shared_images.csv. Remove them from one side before you train on a set and test on another."
    builder.findings.append(count_finding("shared_images", "warn", summary, examples, action))
    pairs = np.column_stack([pool.first_copy, images.index])[is_copy][:_PAIRS_SHOWN].ravel()
    blocks: list[Block] = [
        Text("A picture in two sets would make them look more alike, and a model better, than they are."),
        *thumbnails.gallery("Each picture, then its copy", pd.DataFrame({"image": pairs}), images["set"][pairs]),
        table_preview("Shared images", table, "shared_images", 10),
    ]
    builder.sections.append(Section("Images in several sets", blocks, ("shared_images",)))
