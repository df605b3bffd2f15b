"""Who is there, who is missing and what to collect: rbtable's checks, over faces and over images."""

from dataclasses import replace

from rbcore.report.content import Finding
from rbcore.report.report import Draft
from rbcore.wording import counted
from rbtable.checks.associations import check_associations
from rbtable.checks.columns import check_columns, check_missing
from rbtable.checks.coverage import CoverageOptions, check_coverage
from rbtable.checks.shares import check_shares
from rbvision.checks.subjects import Counted, audited_group, audited_name


def check_representation(
    draft: Draft, faces: Counted, images: Counted, coverage: CoverageOptions, scenes: bool
) -> None:
    """`scenes` says that most images show no face, so that their own combinations matter."""
    names = [*faces.profiles.frame, *images.profiles.frame]
    rules = [
        {(name := audited_name(key, names)): audited_group(name, str(group)) for key, group in rule.items()}
        for rule in coverage.impossible
    ]
    if faces.rows.empty:
        draft.skip("shares", "No face was found, so gender, age and skin colour were not measured.")
    if scenes and not images.own:
        reason = 'Whole images have no attribute. Add some with --describe "light=daytime|night" or --metadata.'
        draft.skip("image_shares", reason)
    for kind in (images, faces) if scenes else (faces, images):
        if kind.rows.empty or not kind.own:
            continue
        subjects = kind.subjects
        check_shares(draft, subjects, kind.own)
        tested = [
            name for name in (subjects.frame if subjects.label in kind.own else kind.own) if name != subjects.label
        ]
        if subjects.label and tested:
            check_associations(draft, subjects, tested)
        if kind is faces or scenes:
            fitting = [rule for rule in rules if rule.keys() <= subjects.attributes.shown_names.keys()]
            check_coverage(draft, subjects, replace(coverage, impossible=fitting))
        own = replace(subjects.attributes, groups={name: subjects.attributes.groups[name] for name in kind.own})
        check_columns(draft, own)
        check_missing(draft, own, subjects.unit)
        for name, number in kind.unsure.items():
            summary = f"The shares of {name} leave out {counted(number, subjects.unit)} below --min-confidence."
            draft.findings.append(Finding("columns", "info", summary, name, observed=number))
    if not (faces.subjects.label or images.subjects.label):
        draft.skip(
            "label_associations", "There are no classes. Put each in a subfolder, or name a column with --label."
        )
