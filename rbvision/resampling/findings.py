"""Findings on whether the selection has less representation bias than the whole set, and than a random selection."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, percent
from rbvision.io.thumbnails import Thumbnails
from rbvision.resampling.representation_bias import is_lower
from rbvision.shortcuts.class_shortcuts import Shortcut

_SHOWN, _MIN_KEPT, _NOTABLE_BIAS = 16, 5, 0.1
_SHORTCUTS_SHOWN, _NOTABLE_GAP = 3, 0.15
_WORSE, _EMPTIED = "worse", "emptied"


def check_resampling(
    builder: ReportBuilder, rows: pd.DataFrame, biases: pd.DataFrame, against: str, thumbnails: Thumbnails
) -> None:
    """`rows` have `image`, `file`, `label`, `weight` and `selected`. `biases` is the result of `subset_biases`."""
    builder.tables["bias"] = table = biases.drop(columns="error")
    builder.metrics |= {f"bias_{row.subset}": row.bias for row in table.itertuples()}
    builder.metrics["selected"] = rows["selected"].sum()
    if table["bias"].isna().any():
        builder.skip("bias", "A fresh classifier needs four selected images in each of two classes.")
    else:
        builder.findings += _bias_findings(against, *biases.itertuples())
    classes = rows.groupby("label")["selected"].agg(images="size", selected="sum").sort_values("selected").reset_index()
    builder.tables["classes"] = classes
    if len(small := classes["label"][(classes["selected"] < _MIN_KEPT) & (classes["selected"] < classes["images"])]):
        summary = f"Under {_MIN_KEPT} images are left of {listed(small)}."
        builder.findings.append(Finding("classes", "warn", summary, action="Raise --keep, with --rule class-rank."))
    ranked = rows.sort_values("weight", kind="stable")
    ranked = ranked.iloc[np.argsort(ranked.groupby("label").cumcount().to_numpy(), kind="stable")]
    dropped, kept = ranked[~ranked["selected"]].head(_SHOWN), rows[rows["selected"]].nlargest(_SHOWN, "weight")
    measured = table.dropna().itertuples()
    bars = [Bar(row.subset, round(row.bias, 2), row.low, row.high) for row in measured]
    blocks: list[Block] = [
        Text(
            "Bias measures how well a linear classifier predicts the label from the representation: 1 minus its "
            "cross-validated log loss divided by the labels' entropy. It is 0 if the representation says nothing of "
            "the label, and 1 if it determines it. A random subset has as many of each class."
        ),
        *([Bars(f"How much {against} gives away", "bias", bars, percent=False)] if bars else []),
        *thumbnails.gallery("Dropped first, class by class", dropped, dropped["label"]),
        *thumbnails.gallery("Kept first. Look for wrong labels here, since those are hard too", kept, kept["label"]),
        table_preview("Subsets", table, "bias", formats={"accuracy": percent}),
        table_preview("Classes, the smallest first", classes, "classes", 10),
    ]
    builder.sections.append(Section("Bias before and after", blocks, ("bias", "shortcuts", "classes")))


def check_confounded_attributes(builder: ReportBuilder, confounded: Sequence[str]) -> None:
    if confounded:
        summary = (
            f"No selection can even out {listed(confounded)}, since some class has no image that breaks the pattern."
        )
        action = "Unless that is the class under another name, collect images that break the link."
        builder.findings.append(Finding("attributes", "warn", summary, action=action))


def check_emptied(builder: ReportBuilder, emptied: pd.DataFrame) -> None:
    """`emptied` is the result of `emptied_cells`."""
    if len(emptied):
        cells = [
            f"all {row.images:,} {row.label} images with {row.attribute} = {row.group}"
            for row in emptied.nlargest(len(emptied), "images").itertuples()
        ]
        action = "A model trained on it never sees them. Raise --keep, or keep all the images."
        summary = f"Worse: the selection drops {listed(cells, 3)}."
        builder.findings.append(Finding("bias", "warn", summary, _EMPTIED, len(emptied), action=action))


def check_shortcut_gaps(
    builder: ReportBuilder, rows: pd.DataFrame, shortcuts: Sequence[Shortcut], names: Sequence[str]
) -> None:
    """Say of each shortcut how far apart its classes are in the selection, and how many of its exceptions are kept."""
    for shortcut in shortcuts[:_SHORTCUTS_SHOWN]:
        is_met, inside = (mask[rows["image"]] for mask in (shortcut.condition.is_met, shortcut.in_classes))
        kept, (own, others) = rows["selected"].to_numpy(), shortcut.sides(names)
        rate, rest = is_met[kept & inside].mean(), is_met[kept & ~inside].mean()
        summary = (
            f"In the selection, {percent(rate)} of {own} {shortcut.condition.phrase}, against {percent(rest)} of "
            f"{others}; before, it was {percent(shortcut.rate)} against {percent(shortcut.rest)}. It keeps "
            f"{(kept & (is_met != inside)).sum():,} of the {counted((is_met != inside).sum(), 'exception')}, the "
            "images that break the pattern."
        )
        action = None
        if abs(rate - rest) > _NOTABLE_GAP and shortcut.rate < 1 and shortcut.rest > 0:
            action = f"With --keep {shortcut.even_share:g}, the two would be about equal."
        subject = shortcut.condition.attribute
        builder.findings.append(Finding("shortcuts", "info", summary, subject, rate, rest, action=action))


def is_harmful(findings: Sequence[Finding]) -> bool:
    """Whether these findings call the selection worse than keeping every image."""
    return any(one.check == "bias" and one.subject in (None, _WORSE, _EMPTIED) for one in findings)


def _bias_findings(against: str, before: Any, control: Any, after: Any) -> Iterator[Finding]:
    if before.low <= 0 and not is_lower(after, control):
        summary = f"There is no clear sign that {against} gives the class away (a bias of {before.bias:z.2f})."
        yield Finding("bias", "info", summary, None, before.bias, 0.0, action="Keep all the images.")
        return
    change = (
        f"The bias goes from {before.bias:.2f} to {after.bias:z.2f}, where 1 means that {against} gives the class "
        f"away and 0 that it says nothing. The 95% interval is {after.low:z.2f} to {after.high:z.2f}, and a random "
        f"selection has {control.bias:z.2f}."
    )
    figures = after.bias, control.bias, (after.low, after.high)
    if after.bias >= control.bias:
        summary = f"Worse: the selection drops images, and is no better than a random one. {change}"
        yield Finding("bias", "warn", summary, _WORSE, *figures, (), "Keep all the images.")
        return
    action = "Train on the selection, and compare with all the data on your own test set."
    if not is_lower(after, control):
        change += " With so few images, the difference could be chance."
        action = "Use the selection only if it does better than all the images on your own test set."
    yield Finding("bias", "info", change, "change", *figures, (), action)
    if after.low > _NOTABLE_BIAS:
        summary = f"In the selection too, {against} gives the class away: the bias is {after.bias:.2f}."
        action = "Resampling cannot add what is missing. Lower --keep, or collect images that break the pattern."
        yield Finding("bias", "warn", summary, "left", after.bias, 0.0, (after.low, after.high), (), action)
