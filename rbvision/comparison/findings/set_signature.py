"""Findings on whether a classifier can name the set that an image comes from, and on how varied each set is."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Matrix, Section, Skipped, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, percent, percent_range
from rbvision.comparison.cross_dataset import name_that_dataset
from rbvision.comparison.pooled_sets import PooledSets
from rbvision.inference.embedding_probe import FOLDS
from rbvision.io.thumbnails import Thumbnails
from rbvision.representation.embedding_diversity import MAX_SUBSET_SIZE, pairwise_l1, subset_vendi

MIN_SET_SIZE = 2 * FOLDS
_TYPICAL_SHOWN, _MAX_GALLERIES = 8, 12
_DRAWS = 40


def check_signature(
    builder: ReportBuilder, pool: PooledSets, samples: np.ndarray, alpha: float, thumbnails: Thumbnails
) -> None:
    """`samples` are rows of [sets, images]."""
    probs, confusion, accuracy, (low, high), is_significant = name_that_dataset(pool.vectors[samples], alpha)
    chance = 1 / len(pool.names)
    builder.metrics |= {"name_that_dataset_accuracy": accuracy, "name_that_dataset_chance": chance}
    verdict = "The sets do not clearly look different" if low <= chance else "The sets differ little, if at all"
    summary = (
        f"{'Each set has a look of its own' if is_significant else verdict}. A classifier names the set of "
        f"{percent(accuracy)} of {counted(samples.size, 'held-out image')} (95% interval {percent_range(low, high)}), "
        f"where chance gives {percent(chance)}."
    )
    advice = "Look at the most typical images. Test a model on a set that it was not trained on."
    numbers, action = (accuracy, chance, (low, high)), advice if is_significant else None
    builder.findings.append(Finding("signature", "warn" if action else "info", summary, None, *numbers, (), action))
    typical = pool.usable.loc[samples.ravel(), ["set", "file"]].assign(chance=probs.diagonal(0, 0, 2).T.ravel())
    # The column `chance` is the predicted probability of the image's own set, not the chance level.
    typical = typical.sort_values("chance", ascending=False, kind="stable").reset_index(names="image")
    builder.tables["typical_images"] = typical.drop(columns="image")
    blocks: list[Block] = [
        Text(
            f"A linear classifier learns the set from {samples.shape[1]:,} embeddings of each, in {FOLDS} folds. It "
            "may go by what the images show as well as by how they look."
        ),
        Matrix("Which set the classifier names", pool.names, pool.names, confusion.tolist(), ("set", "named as")),
    ]
    for name in pool.names[:_MAX_GALLERIES] if is_significant else ():
        blocks += thumbnails.gallery(f"Most typical of {name}", typical[typical["set"] == name].head(_TYPICAL_SHOWN))
    builder.sections.append(Section("Name that data set", blocks, ("signature",)))


def check_set_variety(builder: ReportBuilder, pool: PooledSets, samples: np.ndarray, rng: np.random.Generator) -> None:
    size = min(MAX_SUBSET_SIZE, samples.shape[1] // 2)
    table = pd.DataFrame(
        {"set": name, **subset_vendi(pool.vectors, rows, size, _DRAWS, rng)}
        | {"mean_l1": pairwise_l1(pool.vectors[rows[: 2 * MAX_SUBSET_SIZE]]).mean()}
        for name, rows in zip(pool.names, samples, strict=True)
    )
    builder.metrics |= {f"vendi_score[{row.set}]": row.vendi_score for row in table.itertuples()}
    builder.tables["variety"] = table = table.sort_values("vendi_score", kind="stable", ignore_index=True)
    lowest, *_, highest = table.itertuples()
    summary = (
        f"{lowest.set} {'is' if lowest.high < highest.low else 'is not clearly'} less varied than {highest.set}. It "
        f"scores {lowest.vendi_score:.1f} against {highest.vendi_score:.1f}, on a scale from 1 (all alike) to {size} "
        f"(all different). That is the Vendi score of {size} images of each."
    )
    builder.findings.append(Finding("variety", "info", summary, lowest.set, lowest.vendi_score))
    bars = [Bar(row.set, row.vendi_score, row.low, row.high) for row in table.itertuples()]
    chart = Bars(f"Distinct looks among {size} images", f"Vendi score; lines span 95% of {_DRAWS} subsets", bars, False)
    builder.sections.append(Section("Variety", [chart, table_preview("Sets", table, "variety")], ("variety",)))


def report_small_set(builder: ReportBuilder, pool: PooledSets, size: int, skipped: Iterable[str]) -> None:
    smallest = min(pool.names, key=lambda name: (pool.usable["set"] == name).sum())
    reason = f"It takes {MIN_SET_SIZE} images of each set that are not copies, and {smallest} has {size}."
    builder.findings.append(Finding("input", "warn", reason, action="Give more images."))
    builder.skipped += [Skipped(check, reason) for check in skipped]
