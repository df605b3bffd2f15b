"""The check `duplicates`: the images that are copies or near-copies of another."""

import numpy as np
import pandas as pd

from rbcore.report.content import Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import agreeing, counted, percent
from rbvision.io.findings import count_finding
from rbvision.representation.image_audit import ImageAudit
from rbvision.representation.near_duplicates import first_in_group

_PAIRS_SHOWN = 8
_WARNING_SHARE = 0.05


def check_duplicates(audit: ImageAudit) -> None:
    builder, images = audit.builder, audit.features.images.reset_index(names="image")
    first = images.loc[first_in_group(audit.duplicate_ids)].set_axis(images.index)
    is_copy = first["image"] != images["image"]
    table = pd.DataFrame({"file": images["file"], "copy_of": first["file"], "identical": first["key"] == images["key"]})
    builder.tables["duplicates"] = table = table[is_copy].reset_index(drop=True)
    builder.metrics["near_duplicates"] = len(table)
    if not audit.uses_models:
        builder.skip("duplicates by embedding", "No model ran, so copies were matched by their pixels alone.")
    if table.empty:
        if not audit.uses_models:  # or the report would have no finding at all
            builder.findings.append(Finding("duplicates", "info", "No image is a copy of another.", observed=0))
        return
    share = len(table) / len(images)
    summary = f"{counted(len(table), 'image')} ({percent(share)}) "
    summary += agreeing(len(table), "is a copy or a near-copy of another.", "are copies or near-copies of others.")
    folders = table[["file", "copy_of"]].map(lambda name: name.rpartition("/")[0])
    if elsewhere := int((folders["file"] != folders["copy_of"]).sum()):
        summary += f" {elsewhere:,} of them {agreeing(elsewhere, 'is', 'are')} not in the folder of the original."
    examples = table["file"] + " repeats " + table["copy_of"]
    action = "Look through duplicates.csv. Remove the copies, or keep each with its original when you split."
    severity: Severity = "warn" if share > _WARNING_SHARE else "info"
    builder.findings.append(count_finding("duplicates", severity, summary, examples, action))
    pairs = images.loc[np.column_stack([first["image"], images["image"]])[is_copy][:_PAIRS_SHOWN].ravel()]
    blocks: list[Block] = [
        Text("Copies count in the shares, but not as new evidence: they do not narrow an interval."),
        *audit.thumbnails.gallery("Each original, then its copy", pairs),
        table_preview("Copies", table, "duplicates", 10),
    ]
    builder.sections.append(Section("Near-duplicates", blocks, ("duplicates",)))
