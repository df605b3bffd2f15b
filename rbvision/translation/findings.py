"""Findings on whether translations reach their target subgroups, what they lose, and which gaps they fill."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Block, Finding, Gallery, Picture, Points, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import share_interval
from rbcore.wording import counted, percent, percent_range
from rbvision.io.thumbnails import small_jpeg
from rbvision.translation.gan_training import GanTrainer
from rbvision.translation.gap_filling import GapFiller, ImagePair
from rbvision.translation.subgroup_probe import SubgroupProbe, downscaled
from rbvision.translation.translation_data import Split
from rbvision.translation.translator import translate

_MIN_SUCCESS_RATE = 0.8
_MAX_DOWNSCALING = 3
PAIRS_SHOWN = 12


def check_training(
    builder: ReportBuilder, trainer: GanTrainer, split: Split, probe: SubgroupProbe, thumbnails: bool
) -> None:
    """Translate the held-out images, and report how many reach their target, beside the training's losses."""
    subgroups, size = split.subgroups, trainer.header.preset.load_size
    sources = [downscaled(subgroups.photos[row].read()) for row in split.held_out]
    fakes = [translate(trainer.gan, image, list(to), size) for image, to in zip(sources, split.targets, strict=True)]
    verdicts = probe.judge(sources, fakes, split.targets, subgroups.images["label"][split.held_out])
    in_target = verdicts["arrived"].to_numpy()
    check_class(builder, verdicts["keeps_class"], probe)
    check_detail(builder, probe, subgroups.typical_side)
    check_arrival(builder, verdicts, probe, "held-out translation")
    history = pd.DataFrame(trainer.history, columns=["step", "generator_loss", "critic_loss", "cycle_error"])
    builder.tables["training"] = history.astype({"step": int})
    builder.metrics |= {"arrived": in_target.mean(), "probe_accuracy": probe.accuracy, "steps": trainer.header.step}
    builder.metrics["cycle_error"] = history["cycle_error"].iloc[-1]
    pairs = list(zip(sources, fakes, map(subgroups.name_of, split.targets), strict=True))
    series = {name: list(zip(history["step"], history[name], strict=True)) for name in history.columns[1:]}
    blocks: list[Block] = [
        Text("No probe shows that a translation is a fair likeness of a group. Look at them."),
        *_pair_gallery("Held-out images and their translations", pairs[:PAIRS_SHOWN] if thumbnails else []),
        Points("Losses", series, ("step", "mean since the last checkpoint")),
    ]
    builder.sections.append(Section("Translations", blocks, ("arrival", "content")))


def check_gaps(
    builder: ReportBuilder, gaps: pd.DataFrame, filler: GapFiller, thumbnails: bool, command: str | None
) -> None:
    """`gaps` are those of `plan_gaps`, with the number `added` to each. `command` audits the new set, if it exists."""
    subgroups = filler.manifest.subgroups
    arrived = np.concatenate([np.empty(0, bool), *(part["arrived"] for part in filler.verdicts)])
    table = gaps.assign(group=gaps["target"].map(subgroups.name_of), missing=gaps["needed"] - gaps["added"])
    table = table[["stratum", "group", "before", "added", "missing"]].rename(columns={"stratum": "within"})
    builder.tables["gaps"] = table = table.sort_values(["missing", "added"], ascending=False, ignore_index=True)
    added, missing, top = int(table["added"].sum()), int(table["missing"].sum()), table.iloc[0]
    builder.metrics |= {"added": added, "dropped": len(arrived) - added, "still_missing": missing}
    if command:
        summary = (
            f"Added {counted(added, 'translation')}. Dropped {(~arrived).sum():,} that did not look like their target, "
            f"and {arrived.sum() - added:,} that lost their class. "
        )
        largest_gap = f"{missing:,} are still missing, most of {top['group']} in {top['within']}."
        summary += largest_gap if missing else "No gap is left."
        action = "Keep each translation on its source's side of a split, and test on real images only."
        severity: Severity = "warn" if missing else "info"
        builder.findings.append(Finding("gaps", severity, summary, None, missing, action=action, command=command))
    if len(arrived):
        check_arrival(builder, pd.concat(filler.verdicts), filler.probe, "translation")
        check_detail(builder, filler.probe, subgroups.typical_side)
    if not subgroups.images["label"].any():
        summary = "No classes were found, so the subgroups are made equal over the whole set."
        action = "If a column has them, give --label."
        builder.findings.append(Finding("gaps", "info", summary, "classes", action=action))
    blocks: list[Block] = [
        Text("A translation repeats its source's content, so it is less new evidence than a real image would be."),
        table_preview("Subgroups", table, "gaps"),
    ]
    if thumbnails:
        blocks += [*_pair_gallery("Accepted", filler.examples[True]), *_pair_gallery("Dropped", filler.examples[False])]
    builder.sections.append(Section("What was added", blocks, ("gaps", "arrival", "content")))


def check_class(builder: ReportBuilder, keeps_class: pd.Series, probe: SubgroupProbe) -> bool:
    """Report how many translations are predicted as their source's class, and return whether most have lost it."""
    if probe.classes is None or (known := keeps_class.dropna()).empty:
        builder.skip("content", "It takes translations with classes, and a probe that reads the class of real images.")
        return False
    share, real, chance = float(known.mean()), probe.classes.accuracy, probe.classes.chance
    low, high = map(float, share_interval(known.sum(), len(known)))
    # Even noise is put in the right class by chance, so half is lost midway between that and the real images.
    is_lost = bool(high < (real + chance) / 2 or (share < real / 2 and high < real))
    summary = (
        f"{'Worse: most translations lose their class. ' * is_lost}A classifier still reads the class in "
        f"{percent(share)} of the translations, against {percent(real)} of real images"
        f"{' at the same resolution' * bool(probe.blur_size)}. The 95% interval of the first is "
        f"{percent_range(low, high)}."
    )
    action = "Do not train on them. Translate with --subject-weight 1"
    action += ", a larger --preset, or --preset photo if only light and colour differ." if probe.blur_size else "."
    builder.metrics["kept_class"] = share
    numbers = share, real, (low, high)
    builder.findings.append(
        Finding("content", "warn" if is_lost else "info", summary, "class", *numbers, (), action if is_lost else None)
    )
    return is_lost


def check_detail(builder: ReportBuilder, probe: SubgroupProbe, typical_side: float) -> None:
    if (size := probe.blur_size) and typical_side >= _MAX_DOWNSCALING * size:
        summary = f"A translation has the detail of {size} pixels, where a typical image has {typical_side:,.0f}."
        action = f"A model could learn the blur. Train it at {size} pixels, or translate with --preset photo."
        builder.findings.append(Finding("content", "warn", summary, "detail", size, typical_side, action=action))


def check_arrival(builder: ReportBuilder, verdicts: pd.DataFrame, probe: SubgroupProbe, noun: str) -> None:
    builder.findings.append(_target_finding(verdicts["arrived"].to_numpy(), probe, noun))
    if not probe.blur_size and (share := verdicts["by_embedding"].mean()) < _MIN_SUCCESS_RATE:
        summary = (
            f"The subgroups differ in more than light and colour: by their content, only {percent(share)} of the "
            "translations pass for the target. They do not gain its objects, lamps or textures."
        )
        action = "Test on real images of the target whether they help, beside plain colour jitter."
        builder.findings.append(Finding("content", "info", summary, "beyond colour", share, action=action))


def _target_finding(in_target: np.ndarray, probe: SubgroupProbe, noun: str) -> Finding:
    action = "Run rbvision translate again with more --steps, or a larger --preset."
    if not probe.blur_size:
        action = (
            "Look at the pictures. If the subgroups differ in light and colour, translate with more --steps. If they "
            "differ in shape or texture, the preset photo cannot change that: try medium or paper on a GPU."
        )
    low, high = map(float, share_interval(in_target.sum(), len(in_target)))
    summary = (
        f"{in_target.sum():,} of {counted(len(in_target), noun)} "
        f"{'look like the target group' if probe.blur_size else 'have the light and colour of the target group'}. "
        f"That is {percent(in_target.mean())} (95% interval {percent_range(low, high)}), judged by a classifier that "
        f"is right on {percent(probe.accuracy)} of real images."
    )
    if not probe.is_better_than_chance:
        summary += " It does not clearly tell the groups apart, so this says little."
    is_good = probe.is_better_than_chance and in_target.mean() >= _MIN_SUCCESS_RATE
    numbers = float(in_target.mean()), None, (low, high)
    return Finding("arrival", "info" if is_good else "warn", summary, None, *numbers, (), None if is_good else action)


def _pair_gallery(caption: str, pairs: Sequence[ImagePair]) -> list[Gallery]:
    pictures = [
        Picture(text, small_jpeg(image))
        for source, translated, target in pairs
        for text, image in (("source", source), (f"→ {target}", translated))
    ]
    return [Gallery(caption, pictures)] if pictures else []
