"""The check `objects`: their counts, sizes, companions and scenes.

These describe the world as much as the data set, so they never warn.
"""

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import share_interval
from rbcore.wording import agreeing, counted, listed, percent, percent_range
from rbvision.context.context_features import ContextFeatures
from rbvision.context.findings.group_differences import RATE_FORMATS, GroupComparisons
from rbvision.context.group_contrasts import co_occurrence
from rbvision.context.main_people import ImageGroups
from rbvision.context.object_statistics import object_counts, size_contrasts
from rbvision.io.findings import check_annotations
from rbvision.io.objects.box_matching import box_areas
from rbvision.io.objects.object_annotations import ObjectAnnotations

_CHECKS = ("object_counts", "object_pairs", "object_sizes", "object_people", "object_scenes")
_MIN_PAIR_RATE = 0.5
_TINY_AREA = 1000  # pixels


def check_objects(context: ContextFeatures) -> None:
    builder, objects, object_table = context.builder, context.objects, context.object_table
    if objects and len(object_table):
        _check_object_table(context, objects)
        _check_visible_faces(context)
    else:
        builder.skip("object_counts", "No object was found." if objects else "There is no detector or annotation.")
    if objects:
        check_annotations(builder, objects, context.features.images)


def _check_object_table(context: ContextFeatures, objects: ObjectAnnotations) -> None:
    """Every object is counted, but those in duplicates of an image are not tested."""
    builder, comparisons, total = context.builder, GroupComparisons(context, "info"), len(context.annotated)
    counts = object_counts(objects, context.object_table, context.scenes, context.options.seed)
    builder.tables["object_counts"] = counts
    builder.metrics |= {"objects": len(context.object_table), "annotated_images": total}
    builder.findings.append(_count_finding(counts, objects.detector, total))
    tested = context.object_table[context.object_table["image"].isin(context.deduplicated_images)]
    scenes = context.scenes[context.scenes.index.isin(context.annotated)]
    categories = tested[~tested["is_person"]].set_index("image")["category"]
    low, high = share_interval(counts["images"], total)
    bars = list(map(Bar, counts["category"][:14], counts["images"] / total, low.tolist(), high.tolist()))
    columns = ["category", "objects", "images", "median_size", "with_people", "top_scene", "scene_entropy"]
    has_people = scenes.index.isin(tested["image"][tested["is_person"]])
    by_people = ImageGroups("people", pd.Series(np.where(has_people, "present", "absent"), scenes.index))
    by_scene, other_scenes = ImageGroups("scene", scenes, perceived=True), "{feature} in other scenes, such as: {who}"
    blocks: list[Block] = [
        Text(
            "Size is a box's share of its image. Scenes are a model's zero-shot guesses, whose error is not measured. "
            "Scene entropy is in bits: 0 is one scene, and the table has what as many random images would give. "
            "Every p-value is corrected for the number of tests."
        ),
        Bars("The commonest objects", "share of images", bars),
        table_preview("Objects", counts[columns], "object_counts", 10, dict.fromkeys(columns[3:5], percent)),
        *_check_pairs(builder, categories, len(scenes), comparisons.alpha),
        *_check_sizes(builder, tested, comparisons.alpha),
        *comparisons.compare_rates("object_people", "object", categories, [by_people], "{feature} with people {who}"),
        *comparisons.compare_rates("object_scenes", "object", categories, [by_scene], other_scenes),
    ]
    builder.sections.append(Section("Objects", blocks, _CHECKS))


def _count_finding(table: pd.DataFrame, detector: str | None, images: int) -> Finding:
    present, top = table[table["images"] > 0], table.iloc[0]
    summary = (
        f"{counted(table['objects'].sum(), 'object')} of {counted(len(present), 'kind')} "
        f"{f'were found by {detector}' if detector else 'are annotated'} in {counted(images, 'image')}. The commonest "
        f"is {top['category']}, in {top['images']:,}; the median kind is in {present['images'].median():,.0f}."
    )
    if absent := len(table) - len(present):
        summary += f" {absent:,} of the listed kinds never occur."
    rare = table["category"][table["images"] < present["images"].median() / 2][::-1]
    action = f"Collect more images of {listed(rare, 5)}, if a model should know them." if len(rare) else None
    return Finding("object_counts", "info", summary, observed=int(table["objects"].sum()), action=action)


def _check_pairs(builder: ReportBuilder, features: pd.Series, images: int, alpha: float) -> list[Block]:
    if features.empty or (pairs := co_occurrence(features, images)).empty:
        builder.skip("object_pairs", "No two kinds of object share five images.")
        return []
    pairs = pairs.sort_values(["p_value", "low"], ascending=[True, False], ignore_index=True)
    builder.tables["object_pairs"] = pairs
    significant = pairs[(pairs["p_value"] < alpha) & (pairs["rate"] > np.maximum(_MIN_PAIR_RATE, pairs["other_rate"]))]
    for row in significant.nlargest(2, "low").itertuples():
        summary = (
            f"{percent(row.rate)} of the {counted(row.total, 'image')} of {row.feature} also show {row.companion}, "
            f"against {percent(row.other_rate)} of the others. The 95% interval of the first is "
            f"{percent_range(row.low, row.high)}."
        )
        action = f"Collect more images of {row.feature} without {row.companion}."
        numbers = row.rate, row.other_rate, (row.low, row.high)
        builder.findings.append(Finding("object_pairs", "info", summary, row.feature, *numbers, action=action))
    preview = pairs.drop(columns=["low", "high"])
    return [table_preview("Objects that go together", preview, "object_pairs", 8, RATE_FORMATS)]


def _check_sizes(builder: ReportBuilder, object_table: pd.DataFrame, alpha: float) -> list[Block]:
    if (table := size_contrasts(object_table)) is None:
        builder.skip("object_sizes", "Too few images have boxes of two kinds of object to compare.")
        return []
    builder.tables["object_sizes"] = table
    significant = table[(table["p_value"] < alpha) & ((table["auc"] - 0.5).abs() > 0.2)]
    for row in significant.drop_duplicates("measure").itertuples():
        sides = ("small", "large") if row.measure == "size" else ("central", "off centre")
        unit = "of the image" if row.measure == "size" else "of the way to a corner"
        summary = (
            f"{row.category} is mostly {sides[row.auc > 0.5]}. Its median is {percent(row.median)} {unit} (95% "
            f"interval {percent_range(row.low, row.high)}), against {percent(row.other_median)} for other objects."
        )
        action = f"Collect more images in which {row.category} is {sides[row.auc < 0.5]}."
        numbers = row.median, row.other_median, (row.low, row.high)
        builder.findings.append(Finding("object_sizes", "info", summary, row.category, *numbers, action=action))
    columns = ["category", "measure", "count", "median", "other_median", "p_value"]
    formats = dict.fromkeys(("median", "other_median"), percent)
    return [table_preview("Size and place in the frame", table[columns], "object_sizes", 8, formats)]


def _check_visible_faces(context: ContextFeatures) -> None:
    builder, object_table, is_detected = context.builder, context.object_table, context.source.detector is not None
    people = object_table[object_table["is_person"] & object_table["size"].notna()]
    if people.empty:
        builder.skip("people", "No box is called person, so people's size and distances are not measured.")
        return
    faceless, small = (
        int((~people.index.isin(context.person_of_face)).sum()),
        int((box_areas(people) < _TINY_AREA).sum()),
    )
    builder.metrics |= {"people": len(people), "people_without_face": faceless, "people_too_small": small}
    low, high = map(float, share_interval(faceless, len(people)))
    summary = (
        f"No face is visible for {faceless:,} of the {len(people):,} {'detected' if is_detected else 'annotated'} "
        f"people. That is {percent(faceless / len(people))} (95% interval {percent_range(low, high)}), and {small:,} "
        f"of all {agreeing(small, 'is', 'are')} under {_TINY_AREA:,} pixels. Perceived attributes leave them out, and "
        "a label of theirs can only be a guess."
    )
    action = "To include them, give groups that you know from another source with --metadata." if faceless else None
    builder.findings.append(Finding("people", "info", summary, observed=faceless, action=action))
