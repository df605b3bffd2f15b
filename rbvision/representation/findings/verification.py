"""The checks `examples` and `verification`: how far the perceived attributes can be trusted, and a sample to check."""

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Block, Finding, Rows, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import share_interval
from rbcore.wording import listed, percent, percent_range
from rbtable.weighting.stratified_sampling import stratified_sample
from rbvision.inference.gender_and_age import AGE, GENDER
from rbvision.io.objects.object_annotations import BOX
from rbvision.representation.audited_items import AuditedItems
from rbvision.representation.face_model_error import (
    ASSUMED_ERROR,
    SMALL,
    SMALL_FACE,
    ErrorRecord,
    error_record,
    is_small,
)
from rbvision.representation.image_audit import ImageAudit

_SAMPLE_SIZE = 120
_MANY_SMALL_FACES = 0.2
_EXAMPLES_PER_GROUP, _MAX_ATTRIBUTES, _MAX_GROUPS = 4, 4, 10


def show_examples(audit: ImageAudit) -> None:
    """Show a few random members of each predicted group, so that a reader can see what the model means by it."""
    blocks: list[Block] = []
    rng = np.random.default_rng(audit.options.seed)
    for items in (audit.audited_faces, audit.audited_images):
        dataset = items.dataset
        names = [name for name in items.own_columns if name in dataset.error_models and name not in dataset.pooled_into]
        for name in names[:_MAX_ATTRIBUTES]:
            predicted = dataset.frame[name][dataset.error_models[name].predicted]
            shuffled = predicted[predicted.cat.codes < _MAX_GROUPS].dropna().sample(frac=1, random_state=rng)
            per_group = _EXAMPLES_PER_GROUP if len(predicted.cat.categories) <= 4 else _EXAMPLES_PER_GROUP // 2
            examples = shuffled.groupby(shuffled, observed=True).head(per_group).sort_values(kind="stable")
            title = f"{dataset.unit.capitalize()}s by perceived {name}"
            blocks += audit.thumbnails.gallery(title, items.rows.iloc[examples.index], examples)
    if blocks:
        note = "Drawn at random. They show what the model counts in each group, and say nothing certain of any person."
        audit.builder.sections.append(Section("Examples", [Text(note), *blocks]))


def check_verification(audit: ImageAudit) -> None:
    blocks: list[Block] = []
    measured: list[str] = []
    for items in (audit.audited_faces, audit.audited_images):
        table = items.attribute_table
        predicted = [
            name for name in table.perceived if name not in table.pooled_ages and items.is_predicted(name).any()
        ]
        measured += [name for name in predicted if table.perceived[name].classifier.head]
        if unmeasured := [name for name in predicted if name not in measured]:
            note = (
                f"Nobody has measured the model's error on {listed(unmeasured)}. Until a sample is checked, intervals "
                f"assume that it misses up to {percent(ASSUMED_ERROR)} of a group; the truth may be worse."
            )
            blocks.append(Text(note))
        if GENDER in predicted and GENDER in measured:
            _report_small_faces(audit.builder, error_record(audit.runtime.fast), items.rows[items.is_predicted(GENDER)])
        for name in predicted:
            _report_agreement(audit.builder, items, name)
        if predicted and not audit.verified_samples:
            blocks += _request_verification(audit, items, predicted)
    if blocks or measured:
        note = "Perceived attributes are a model's guess from appearance. They describe this data set, not any person."
        if measured:
            note += " The model knows only two genders. Shares are corrected for its errors, and intervals allow"
            note += " for 1.5 times as many. Your photos may differ more."
            blocks.insert(0, _measured_accuracy(error_record(audit.runtime.fast), measured))
        audit.builder.sections.append(Section("How far to trust the model", [Text(note), *blocks], ("verification",)))


def _measured_accuracy(record: ErrorRecord, names: list[str]) -> Rows:
    rows = []
    for group, counts in record.test[GENDER].items():
        rows.append(row := {"group": group, "faces": f"{np.sum(counts):,}"})
        if group in record.detections:
            row["found"] = percent(record.detections[group][0] / record.detections[group][1])
        if GENDER in names:
            row["gender right"] = percent(record.accuracy(GENDER, group))
        if AGE in names and group in record.test[AGE]:
            row["age band right"] = percent(record.accuracy(AGE, group))
            row["age within one band"] = percent(record.accuracy(AGE, group, within=1))
    return table_preview(f"{record.model}, measured on {record.data}", pd.DataFrame(rows))


def _report_small_faces(builder: ReportBuilder, record: ErrorRecord, faces: pd.DataFrame) -> None:
    small = is_small(faces)
    if small.mean() >= _MANY_SMALL_FACES:
        summary = (
            f"{percent(small.mean())} of the faces are small, and the model misjudges those more often. On test faces "
            f"under {SMALL_FACE} pixels, it took {percent(record.rates(GENDER, SMALL)[0, 1])} of women for men, and "
            "misjudged age more often. The shares allow for that; the counts do not."
        )
        action = "Audit larger copies of the photos, or count only the main subjects with --faces central."
        builder.findings.append(Finding("verification", "info", summary, observed=float(small.mean()), action=action))


def _report_agreement(builder: ReportBuilder, items: AuditedItems, name: str) -> None:
    attribute = items.attribute_table.perceived[name]
    if (verified := attribute.verified[items.rows.index].dropna()).empty:
        return
    agrees = attribute.predicted[verified.index].astype("str") == verified
    low, high = map(float, share_interval(agrees.sum(), len(agrees)))
    summary = (
        f"The shares of {name} are corrected by the {items.dataset.format_count(len(agrees))} that you checked. The "
        f"model agreed with {percent(agrees.mean())} of them (95% interval {percent_range(low, high)})."
    )
    builder.metrics[f"verified[{name}]"] = len(agrees)
    builder.findings.append(Finding("verification", "info", summary, name, float(agrees.mean()), interval=(low, high)))


def _request_verification(audit: ImageAudit, items: AuditedItems, names: list[str]) -> list[Block]:
    dataset, rng = items.dataset, np.random.default_rng(audit.options.seed)
    rows = items.rows[np.logical_or.reduce([items.is_predicted(name) for name in names])]
    rows = rows.iloc[stratified_sample(items.attribute_table.strata()[rows.index], _SAMPLE_SIZE, rng)]
    sheet, numbers = f"{dataset.prefix}to_verify", range(1, len(rows) + 1)
    # The predictions stay out of the sample, so that they cannot sway whoever checks it.
    table = rows.filter(["file", *BOX]).reset_index(drop=True).assign(**dict.fromkeys(names, pd.Series(dtype="str")))
    table.insert(0, "number", numbers)
    audit.tables[sheet] = table
    summary = (
        f"The shares of {listed(names)} rest on a model's guesses, so their intervals are wide. Checking "
        f"{dataset.format_count(len(rows))} yourself measures its error on your own data."
    )
    action = f"Fill in the empty columns of {sheet}.csv, and audit again with it."
    command = dataset.rerun_command("--verified", f"{sheet}.csv")
    audit.builder.findings.append(Finding("verification", "info", summary, action=action, command=command))
    perceived = items.attribute_table.perceived
    choices = "; ".join(f"{name}: {', '.join(perceived[name].classifier.categories[:12])}" for name in names)
    note = f"In {sheet}.csv, work from the top and leave a cell empty only if you cannot tell. Write {choices}."
    title = f"The {dataset.unit}s of {sheet}.csv"
    return [Text(note), *audit.thumbnails.gallery(title, rows, map("#{}".format, numbers), folded=True)]
