"""Findings on how well a classifier that is trained on one set works on the others."""

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Matrix, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import listed, percent
from rbvision.comparison.cross_dataset import MIN_DROP, percent_drops, transfer
from rbvision.comparison.findings.set_contents import check_shared_classes
from rbvision.comparison.pooled_sets import PooledSets
from rbvision.inference.embedding_probe import FOLDS


def check_transfer(
    builder: ReportBuilder, pool: PooledSets, max_images: int, alpha: float, rng: np.random.Generator
) -> None:
    """`alpha` is the level of each of the two checks. At most about `max_images` of a set are used."""
    if (sizes := check_shared_classes(builder, pool)) is None:
        return
    sizes, names = np.maximum(FOLDS, (sizes * min(1, max_images / sizes.sum())).astype(int)), pool.names
    scores = transfer(pool.vectors[pool.matched_samples(sizes)], np.arange(len(sizes)).repeat(sizes), rng)
    builder.tables["generalisation_matrix"] = scores.accuracy_table(names)
    drops = percent_drops(names, scores.within_set, scores.across_sets, sizes.sum(), alpha)
    claim = "A classifier trained on {set} is right on {own} of its own held-out images and {others} of the other sets'"
    advice = "Add images like the other sets' to {set}, or train on the sets together."
    _report_drops(builder, "generalisation", "drop", drops, claim, advice)
    negatives = percent_drops(names, scores.within_map, scores.pooled_map, sizes.sum(), alpha)
    claim = (
        "The classes of {set} have an average precision of {own} against its own negatives and {others} against "
        "negatives from all the sets"
    )
    advice = "Add negative examples from the other sets to {set}."
    _report_drops(builder, "negative_sets", "negative_set_drop", negatives, claim, advice)
    blocks: list[Block] = [
        Text(
            f"Each set gives {sizes.sum():,} images of the {len(sizes):,} classes that all share, and a linear "
            f"classifier learns them from embeddings, in {FOLDS} folds. Accuracy is the mean over classes. A drop is "
            "in percent of the set's own score; it is also large if the other sets are simply harder. The intervals "
            "resample the test images."
        ),
        Matrix("Accuracy across sets", names, names, scores.accuracy[0].tolist(), ("trained on", "tested on")),
    ]
    for title, rows in (("On the other sets", drops.dropna()), ("With pooled negatives", negatives)):
        bars = [Bar(row.set, row.drop, row.low, row.high, flagged=row.significant) for row in rows.itertuples()]
        blocks.append(Bars(title, "percent drop", bars, percent=False))
    formats = dict.fromkeys(("own", "others"), percent)
    blocks.append(table_preview("Drops", builder.tables["generalisation"], "generalisation", formats=formats))
    builder.sections.append(Section("Generalisation across sets", blocks, ("generalisation", "negative_sets")))


def _report_drops(builder: ReportBuilder, check: str, metric: str, table: pd.DataFrame, text: str, advice: str) -> None:
    builder.metrics |= {f"{metric}[{row.set}]": row.drop for row in table.itertuples()}
    builder.tables[check] = table.drop(columns="significant")
    top, rest = next(table.itertuples()), table[table["significant"]].iloc[1:]
    if not np.isfinite(top.drop):
        builder.skip(check, "No classifier was right on any image of its own set.")
        return
    summary = text.format(set=top.set, own=percent(top.own), others=percent(top.others))
    summary += f". That is a drop of {top.drop:.1f}% (95% interval {top.low:.1f} to {top.high:.1f})."
    if len(rest):
        summary += " Also " + listed((f"{row.set} {row.drop:.1f}%" for row in rest.itertuples()), 5) + "."
    if not top.significant:
        summary += f" It is the largest drop, and none is clearly above zero and {MIN_DROP}% or more."
    numbers, action = (top.drop, 0.0, (top.low, top.high)), advice.format(set=top.set) if top.significant else None
    builder.findings.append(Finding(check, "warn" if action else "info", summary, top.set, *numbers, (), action))
