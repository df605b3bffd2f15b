"""The check `shortcuts`: what gives a class away without being its subject. Without classes, what is nearly absent."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rbcore.report.content import OVERVIEW, Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import share_interval
from rbcore.wording import counted, listed, percent, percent_range
from rbvision.representation.findings.absent_conditions import check_absent_conditions
from rbvision.representation.image_audit import ImageAudit
from rbvision.shortcuts.class_shortcuts import Shortcut
from rbvision.shortcuts.shortcut_search import find_shortcuts

_CHECK = "shortcuts"
_MIN_IMAGES, _MIN_IMAGES_WITHOUT_CLASSES = 20, 50
_MAX_WARNINGS, _MAX_BARS, _PICTURES = 3, 12, 8
_MIN_EXCEPTIONS = 5
_METHOD = (
    "A shortcut is something other than the subject that tells the classes apart, so a model can learn it instead. "
    "Tone, sharpness, size and encoding are measured from the files. Medium, setting and the like are a zero-shot "
    "model's guesses, so look at the pictures. Near-duplicates count once in the tests."
)


def check_shortcuts(audit: ImageAudit) -> None:
    dataset, images = audit.audited_images.dataset, len(audit.features.images)
    classes = dataset.frame[dataset.label].array if dataset.label else None
    if classes is not None and np.count_nonzero(classes.value_counts()) > 1:
        if images >= _MIN_IMAGES:
            _check_classes(audit, classes.codes.astype(np.int64), list(classes.categories))
        else:
            audit.builder.skip(_CHECK, f"It needs {_MIN_IMAGES} images or more.")
    elif images >= _MIN_IMAGES_WITHOUT_CLASSES and (
        audit.options.vocabulary is not None or not audit.features.mostly_faces
    ):
        check_absent_conditions(audit)


def _check_classes(audit: ImageAudit, labels: np.ndarray, names: list[str]) -> None:
    builder = audit.builder
    shortcuts, gaps, describing, tested = find_shortcuts(audit.image_conditions, labels, names, audit.duplicate_ids)
    audit.shortcuts = shortcuts[:_MAX_WARNINGS]
    blocks: list[Block] = [Text(_METHOD)]
    exceptions = []
    for number, shortcut in enumerate(shortcuts):
        rows = _cases(audit, shortcut, labels, names)
        column = audit.add_condition_column(shortcut.condition)
        exceptions.append(rows[rows["in_classes"] != rows["is_met"]].assign(column=column))
        if number < _MAX_WARNINGS:
            builder.findings.append(_finding(audit, shortcut, rows, names))
            blocks += _pictures(audit, shortcut, rows, names)
    if shortcuts and not any(OVERVIEW in section.checks for section in builder.sections):
        builder.sections.append(Section("Overview", [blocks[1]], (OVERVIEW,)))  # the first shortcut's chart
    builder.findings += _notes(shortcuts, [one for one in describing if one.matters], tested, names)
    builder.tables[_CHECK] = _exceptions_table(exceptions)
    builder.tables["shortcut_tests"] = table = _tests_table(shortcuts, gaps, describing, names)
    builder.metrics[_CHECK] = len(shortcuts)
    preview = table[["concept", "label", "rate", "rest", "verdict"]]
    formats = {"rate": percent, "rest": percent}
    blocks.append(table_preview("The largest gaps between classes", preview, "shortcut_tests", 12, formats))
    builder.sections.append(Section("Shortcuts", blocks, (_CHECK,)))


def _cases(audit: ImageAudit, shortcut: Shortcut, labels: np.ndarray, names: list[str]) -> pd.DataFrame:
    """Each image that has a class, and whether it is `in_classes` of the shortcut and its condition `is_met`."""
    rows = audit.audited_images.rows[["image", "file"]].assign(
        label=np.array(names, object)[labels],
        concept=shortcut.name,
        in_classes=shortcut.in_classes,
        is_met=shortcut.condition.is_met,
    )
    return rows[labels >= 0]


def _finding(audit: ImageAudit, shortcut: Shortcut, rows: pd.DataFrame, names: list[str]) -> Finding:
    condition, inside, (own, others) = shortcut.condition, rows[rows["in_classes"]], shortcut.sides(names)
    low, high = map(float, share_interval(inside["is_met"].sum(), len(inside)))
    summary = (
        f"{percent(shortcut.rate)} of {own} {condition.phrase}, against {percent(shortcut.rest)} of {others}. A model "
        f"can learn that instead of the class. The first share is {inside['is_met'].sum():,} of "
        f"{counted(len(inside), 'image')} (95% interval {percent_range(low, high)})"
        f"{condition.definition and ', with ' + condition.definition}."
    )
    if also := _side_effects(shortcut):
        summary += f" More of them also {listed(also[:3])}."
    lacking, borrowed = (~inside["is_met"]).sum(), (rows["is_met"] & ~rows["in_classes"]).sum()
    can_select = min(lacking, borrowed) >= _MIN_EXCEPTIONS
    action = f"Add {others.removeprefix('the ')} that {condition.phrase}"
    if shortcut.rate > 0.5:
        action += f", and {own.removeprefix('the ')} that {condition.negation}"
    action += ". "
    if condition.is_artefact or condition.attribute == "greyscale":
        action = "Prepare the files of every class in the same way, if you have the originals. Or a" + action[1:]
    if condition.varies_with_subject or condition.attribute == "text":
        action = (
            f"If the pictures show that it is part of the subject, ignore it. If not, {action[0].lower()}{action[1:]}"
        )
    if can_select:
        action += (
            f"Until then, train on the {percent(shortcut.even_share)} that the command selects, which breaks "
            f"the link. Test on held-out images like the {lacking + borrowed:,} exceptions in shortcuts.csv. "
        ) + (
            "The command reads the whole set."
            if audit.sampled_from
            else "To keep every image instead, give this report's folder to rbtable weights."
        )
    else:
        action += "There are too few exceptions for a selection or weights to fix it."
    return Finding(
        _CHECK,
        "fail" if low - shortcut.rest > 0.5 and not condition.varies_with_subject else "warn",
        summary,
        condition.attribute,
        float(shortcut.rate),
        float(shortcut.rest),
        (low, high),
        tuple(inside["file"][inside["is_met"]].head(3)),
        action,
        audit.repair_command(shortcut.even_share) if can_select else None,
    )


def _side_effects(shortcut: Shortcut) -> list[str]:
    """The phrases of the other unusual conditions of the same classes and cause."""
    others = {
        one.condition.attribute: one.condition.phrase
        for one in reversed(shortcut.same_cause)
        if np.array_equal(one.classes, shortcut.classes) and not one.condition.is_usual
    }
    return [phrase for name, phrase in reversed(others.items()) if name != shortcut.condition.attribute]


def _notes(
    shortcuts: Sequence[Shortcut], describing: list[Shortcut], tested: int, names: list[str]
) -> Iterator[Finding]:
    if further := shortcuts[_MAX_WARNINGS:]:
        summary = f"shortcut_tests.csv has {counted(len(further), 'more shortcut')}: "
        summary += f"{listed(one.name for one in further)}."
        yield Finding(_CHECK, "info", summary, "further")
    if describing:
        largest = max(describing, key=lambda one: (not one.condition.is_usual, one.gap))
        summary = (
            f"{percent(largest.rate)} of {largest.sides(names)[0]} {largest.condition.phrase}. That follows from "
            "the names of the classes, so it is not counted as a shortcut. shortcut_tests.csv lists all such gaps."
        )
        yield Finding(_CHECK, "info", summary, "descriptions")
    if not shortcuts:
        summary = "No shortcut was found. Neither the files nor the images' tone or context clearly give a class away."
        summary = "No other shortcut was found." if describing else summary
        if tested < 25 * len(names):
            summary += f" With {counted(tested, 'distinct image')}, only a nearly perfect one would show."
        yield Finding(_CHECK, "info", summary)


def _pictures(audit: ImageAudit, shortcut: Shortcut, rows: pd.DataFrame, names: list[str]) -> list[Block]:
    """A chart of the classes' rates, then the rule and both kinds of exception."""
    phrase, (own, others) = shortcut.condition.phrase, shortcut.sides(names)
    counts = rows.groupby("label").agg(hits=("is_met", "sum"), total=("is_met", "size"), own=("in_classes", "first"))
    counts = counts.assign(rate=counts["hits"] / counts["total"]).sort_values(["own", "rate"], ascending=False)
    counts = counts if len(counts) <= _MAX_BARS else counts.iloc[np.r_[: _MAX_BARS // 2, -_MAX_BARS // 2 : 0]]
    counts["low"], counts["high"] = share_interval(counts["hits"], counts["total"])
    bars = [Bar(row.Index, row.rate, row.low, row.high, flagged=bool(row.own)) for row in counts.itertuples()]
    blocks: list[Block] = [Bars(f"Images that {phrase}, by class", "share of the class", bars)]
    shuffled = rows.sample(frac=1, random_state=np.random.default_rng(audit.options.seed))
    for title, in_classes, is_met in (
        (f"The rule: {own} that {phrase}", True, True),
        (f"Exceptions: the rest of {own}", True, False),
        (f"Exceptions: {others} that {phrase}", False, True),
    ):
        shown = shuffled[(shuffled["in_classes"] == in_classes) & (shuffled["is_met"] == is_met)].head(_PICTURES)
        blocks += audit.thumbnails.gallery(title, shown)
    return blocks


def _exceptions_table(exceptions: list[pd.DataFrame]) -> pd.DataFrame:
    """The report's table `shortcuts`. An exception `lacks` its class's condition, or `has` that of another class."""
    columns = ["label", "concept", "file", "exception", "column"]
    tables = [rows.assign(exception=np.where(rows["is_met"], "has", "lacks"))[columns] for rows in exceptions]
    return pd.concat([pd.DataFrame(columns=columns), *tables], ignore_index=True).astype("str")


def _tests_table(
    shortcuts: list[Shortcut], gaps: list[Shortcut], describing: list[Shortcut], names: list[str]
) -> pd.DataFrame:
    """The report's table `shortcut_tests`: every condition's largest gap, the shortcuts first."""
    verdicts = dict.fromkeys(shortcuts, "shortcut")
    verdicts |= {other: f"same cause as {one.name}" for one in shortcuts for other in one.same_cause}
    for one in sorted([*gaps, *describing], key=lambda one: -one.gap):
        verdicts.setdefault(one, "describes the class" if one.matters else "small or unclear")
    rows = [
        (
            ", ".join(names[code] for code in one.classes),
            one.name,
            one.condition.attribute,
            one.condition.definition or None,
            one.rate,
            *map(float, share_interval(one.condition.is_met[one.in_classes].sum(), one.in_classes.sum())),
            one.rest,
            one.p_adjusted,
            verdict,
        )
        for one, verdict in verdicts.items()
    ]
    text, numbers = ["label", "concept", "attribute", "definition"], ["rate", "low", "high", "rest", "p_adjusted"]
    table = pd.DataFrame(rows, columns=[*text, *numbers, "verdict"])
    return table.astype(dict.fromkeys([*text, "verdict"], "str") | dict.fromkeys(numbers, float))
