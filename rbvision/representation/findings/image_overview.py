"""The parts of the report that do not depend on any check: how the inputs were read, the counts and the summary."""

import itertools
import math
import os

from msgspec import structs

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Finding
from rbcore.report.previews import reading_findings
from rbcore.report.report import Report
from rbcore.wording import counted, listed
from rbvision.context.findings.group_differences import GEOGRAPHY_CHECKS_THAT_WARN, PEOPLE_CHECKS
from rbvision.inference.gender_and_age import AGE, GENDER
from rbvision.inference.user_labels import UserLabels
from rbvision.io.findings import check_layout
from rbvision.io.imagefolder import NO_SUCH_FILE
from rbvision.representation.image_audit import ImageAudit

_TABLE_CHECKS = ("shares", "label_associations", "coverage")
_LEADING_WITH_FACES = (
    "shares",
    "label_associations",
    "image_label_associations",
    "shortcuts",
    "image_shares",
    "coverage",
    "skin_colour",
)
_LEADING_WITHOUT_FACES = (
    "image_label_associations",
    "shortcuts",
    "conditions",
    "image_shares",
    "image_coverage",
    "files",
)


def start_report(audit: ImageAudit) -> None:
    """Add the tables and the counts that every check may use."""
    features, builder = audit.features, audit.builder
    check_layout(builder, audit.image_set, audit.attributes.classes if audit.uses_models else None)
    builder.metrics |= {"files": len(features.indices), "images": len(features.images)}
    builder.metrics["unreadable"] = len(features.unreadable)
    if audit.uses_models:
        builder.tables |= {"images": audit.images, "faces": audit.faces}
        builder.metrics |= {"images_without_face": (features.face_counts == 0).sum(), "faces": len(features.faces)}
    else:
        builder.tables["images"] = features.file_table(with_faces=False)


def finish_report(audit: ImageAudit) -> Report:
    """Say which of the user's rows and columns were not used, and put the findings and the sections in order."""
    summary = f"{counted(len(audit.features.images), 'image')}. No selected check looks for faces."
    leading: tuple[str, ...] = ()
    if audit.uses_models:
        _check_unused_columns(audit)
        for labels in filter(None, (audit.attributes.labels, *audit.verified_samples)):
            check_user_table(audit.builder, labels)
        summary = _summary(audit) + _people_without_faces(audit)
        leading = (
            (*_LEADING_WITH_FACES, "image_coverage")
            if audit.features.mostly_faces
            else (*_LEADING_WITHOUT_FACES, *_LEADING_WITH_FACES)
        )
        prefixes = ("", "image_") if audit.features.mostly_faces else ("image_", "")
        rank = {"".join(parts): index for index, parts in enumerate(itertools.product(prefixes, _TABLE_CHECKS))}
        rank |= {"parts": -2, "ranking": -2} | ({"shortcuts": -1} if audit.metrics.get("shortcuts") else {})
        audit.builder.sections.sort(key=lambda section: rank.get(next(iter(section.checks), ""), len(rank)))
    if audit.sampled_from:
        summary = f"{_describe_sample(audit)} {summary}"
    builder = audit.builder
    builder.tables["images"] = builder.tables["images"].reset_index(drop=True)  # it was indexed by photo
    is_path = isinstance(audit.options.images, str | os.PathLike)
    title = f"Image audit: {audit.image_set.title}" if is_path else "Image audit"
    check_order = ("slices", "parts", "ranking", *leading, "captions", *PEOPLE_CHECKS, *GEOGRAPHY_CHECKS_THAT_WARN)
    return audit.builder.build("rbvision audit", title, summary, audit.settings(), audit.inputs(), check_order)


def _describe_sample(audit: ImageAudit) -> str:
    """Record what a sample cannot show, and return a sentence that introduces it."""
    size, whole = audit.options.sample, len(audit.sampled_from)
    audit.builder.metrics["sampled_from"] = whole
    note = f" Counts are the sample's; the whole set is {whole / size:,.1f} times as large."
    for index, finding in enumerate(findings := audit.builder.findings):
        is_about_counts = finding.check.removeprefix("image_") in ("coverage", "collect")
        if is_about_counts or (finding.check.endswith("shares") and finding.severity != "info"):
            findings[index] = structs.replace(finding, summary=finding.summary + note)
    unseen = math.ceil(whole * (1 - 0.05 ** (1 / size)))  # so many are all missed in at most 5% of samples
    audit.builder.skip(
        "rare gaps",
        f"A sample cannot show them: a group that it lacks may still have up to {counted(unseen, 'image')} in the "
        f"whole set. Counts, and the plan of what to collect, are the sample's; the set is {whole / size:,.1f} times "
        "as large.",
    )
    if "duplicates" in audit.checks:
        audit.builder.skip(
            "duplicates outside the sample",
            "A copy shows only if its original was drawn too. Without --sample, --checks duplicates,files reads every "
            "file and runs no model.",
        )
    return f"A random sample of {size:,} of {counted(whole, 'image')}."


def check_user_table(builder: ReportBuilder, labels: UserLabels) -> None:
    """Say which rows and cells of one of the user's tables were not used."""
    table = labels.table
    builder.findings += reading_findings(table, harmless=(NO_SUCH_FILE,))
    for column, cells in labels.unparsed.items():
        summary = (
            f"Column {column} of {table.name} holds {listed(map(repr, cells))}, which cannot be put in one age band."
        )
        builder.findings.append(Finding("input", "warn", summary, action="They count as empty. Give an age or a band."))
    if labels.has_boxes and len(lines := labels.face_index.index[labels.face_index < 0]):
        summary = f"No face was found for {counted(len(lines), 'row')} of {table.name}: line {listed(lines, 10)}."
        builder.findings.append(Finding("input", "info", summary, observed=len(lines)))


def _check_unused_columns(audit: ImageAudit) -> None:
    metadata, embedded, label = audit.metadata, audit.image_set.embedded_table, audit.image_set.label_column
    if metadata and metadata.gps_columns:
        summary = (
            f"This report leaves out the GPS positions in {listed(metadata.gps_columns)} of {metadata.table.name}. "
            f"They locate {metadata.positions.notna().all(axis=1).sum():,} of its "
            f"{counted(len(metadata.positions), 'row')}."
        )
        audit.builder.findings.append(Finding("input", "info", summary))
    used = [label, *(cells.name for cells in (audit.captions, audit.scores, audit.part_cells) if cells is not None)]
    if (
        not metadata
        and embedded is not None
        and (unused := [name for name in embedded.columns[1:] if name not in used])
    ):
        summary = f"The shards or sidecars also hold {listed(unused, 20)}, which this audit did not use."
        action = "Name those to audit with --columns" + ("." if label else ", and the class with --label.")
        audit.builder.findings.append(Finding("input", "info", summary, action=action))


def _summary(audit: ImageAudit) -> str:
    features = audit.features
    images, with_faces = counted(len(features.images), "image"), int((features.face_counts > 0).sum())
    if not with_faces:
        return f"No face was found in {images}."
    found = f"{counted(len(features.faces), 'face')} in {with_faces:,} of {images}."
    if audit.has_few_faces:
        return f"{found} That is too few to report by gender or age."
    counted_faces = "every face" if audit.options.faces == "all" else "only the most central face of each image"
    return f"{found} Shares count {counted_faces}."


def _people_without_faces(audit: ImageAudit) -> str:
    """A sentence to add to the summary, if no face was found for most of the people who are known to be there."""
    labels, metrics = audit.attributes.labels, audit.metrics
    people, faceless = int(metrics.get("people", 0)), int(metrics.get("people_without_face", 0))
    kind = "annotated" if audit.object_source and audit.object_source.annotations else "detected"
    if not people and labels and (labels.has_boxes or {GENDER, AGE} & set(labels.cells)):
        people, faceless, kind = len(labels.face_index), int((labels.face_index < 0).sum()), "labelled"
    if faceless <= people / 2:
        return ""
    return (
        f" Most people are not counted by their face: none was found for {faceless:,} of the {people:,} {kind} people."
    )
