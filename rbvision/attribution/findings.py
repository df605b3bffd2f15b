"""The context and the checks of `rbvision audit-model`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from PIL import Image

from rbcore.checks import AuditContext
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Gallery, Picture, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, percent, percent_range
from rbvision.attribution.masked_images import MaskedImages
from rbvision.attribution.relevance_significance import MIN_IMAGES, by_class, by_method
from rbvision.io.findings import count_finding
from rbvision.io.thumbnails import small_jpeg

_OVERLAYS_SHOWN = 4
_ACTION = "Look at the overlays. Collect images of each class on the other classes' backgrounds."


@dataclass
class ModelAudit(AuditContext):
    """What each check of `audit_model` is given. A user's check may rely on `scores` and `maps`.

    Attributes:
        scores: A row for each image and method, as in image_relevance.csv.
        maps: For each method, the attribution maps as [images, height, width].
    """

    sample: MaskedImages
    scores: pd.DataFrame
    maps: dict[str, np.ndarray]
    thumbnails: bool

    @cached_property
    def tests(self) -> pd.DataFrame:
        return by_method(self.scores)

    @cached_property
    def faithfulness(self) -> pd.Series:
        """For each method: 1 if its AOPC is surely above that of a random order, -1 if below, and otherwise 0."""
        return self.tests[self.tests["score"] == "aopc"].set_index("method")["side"]

    @property
    def methods_not_below_random(self) -> pd.Index:
        return self.faithfulness.index[self.faithfulness >= 0]

    @cached_property
    def blocks(self) -> list[Block]:
        """The content of the section that the checks share, which is added to the report on first use."""
        note = (
            "Each map explains the class that the model predicts. Mass is the share of a map that is on the object, "
            "and rank the share of its top pixels; chance for both is the object's share of the image. AOPC is the "
            "mean fall in the class's log-odds as the top quarter of the patches is removed, beside a random order."
        )
        checks = ("relevance", "class_relevance", "faithfulness")
        self.builder.sections.append(Section("Relevance on the object", [Text(note)], checks))
        return self.builder.sections[-1].blocks


def check_relevance(audit: ModelAudit) -> Finding:
    """Judge by the relevance mass of the trusted methods whether the model looks at the object."""
    tests, trusted = audit.tests, audit.methods_not_below_random
    audit.builder.tables |= {"relevance": tests.drop(columns="side"), "image_relevance": audit.scores}
    audit.builder.metrics |= {f"{row.score}[{row.method}]": row.value for row in tests.itertuples()}
    audit.builder.metrics |= {name: audit.scores[name].mean() for name in ("chance", "random_aopc")}
    for score, title in (("mass", "Relevance mass"), ("rank", "Relevance rank"), ("aopc", "AOPC")):
        rows = tests[tests["score"] == score].dropna()
        if bars := [Bar(row.method, row.value, row.low, row.high, row.chance) for row in rows.itertuples()]:
            audit.blocks.append(Bars(title, "diamonds: chance", bars, percent=score != "aopc"))
    mass = tests[tests["score"] == "mass"].set_index("method")
    voters = (mass.loc[trusted] if len(trusted) else mass).dropna(subset="low")
    if voters.empty or len(audit.sample.rows) < MIN_IMAGES:
        summary = (
            f"Under {MIN_IMAGES} images have a map that is not all zero, which is too few to say where a model looks."
        )
        return Finding("relevance", "warn", summary, action="Give more images with masks.")
    vote, summary = voters["side"].mean() if len(trusted) else 0, "The maps do not show clearly where the model looks"
    if abs(vote) >= 0.5:
        where = "at the object" if vote > 0 else "at the background about as much as at the object, or more"
        summary = f"The model looks {where}"
    median = list(voters.sort_values("value").itertuples())[(len(voters) - 1) // 2]
    summary += (
        f". In {counted(median.images, 'image')}, {median.Index} puts {percent(median.value)} of its relevance on the "
        f"object (95% interval {percent_range(max(0, median.low), min(1, median.high))}), where chance gives "
        f"{percent(median.chance)}."
    )
    if len(others := mass.drop(median.Index).dropna(subset="value")):
        summary += " The others: " + listed(f"{row.Index} {percent(row.value)}" for row in others.itertuples()) + "."
    numbers, action = (median.value, median.chance, (median.low, median.high)), _ACTION if vote < 0.5 else None
    return Finding("relevance", "warn" if vote <= -0.5 else "info", summary, None, *numbers, (), action)


def check_faithfulness(audit: ModelAudit) -> Iterator[Finding]:
    if methods := listed(audit.faithfulness.index[audit.faithfulness <= 0]):
        summary = (
            f"The maps of {methods} may not reflect what this model uses. Removing the patches that they mark does "
            "not clearly lower its confidence more than removing random ones."
        )
        yield Finding("faithfulness", "info", summary)


def check_class_relevance(audit: ModelAudit) -> Iterator[Finding]:
    """A shortcut may serve one class only, so each class is tested, by the mean of the trusted methods."""
    if (tests := by_class(audit.scores[audit.scores["method"].isin(audit.methods_not_below_random)])) is None:
        return
    audit.tables["class_relevance"] = table = tests.drop(columns="side")
    formats = dict.fromkeys(("value", "low", "high", "chance"), percent)
    title = "Relevance mass by class, the lowest first"
    audit.blocks.append(table_preview(title, table, "class_relevance", 10, formats))
    if len(low := table.loc[tests["side"] < 0, ["class", "value", "chance"]].to_numpy()):
        names = listed((f"{name} ({percent(value)} against {percent(chance)})" for name, value, chance in low), 5)
        summary = f"The object has hardly more relevance than chance gives it, or less, for the class {names}."
        summary += " Its background may give it away, or the model may name it whenever it finds no other class."
        yield Finding("class_relevance", "info", summary, action=_ACTION)


def show_overlays(audit: ModelAudit) -> None:
    """Show the maps of the images with the least relevance on the object, of the median image and of the best."""
    if not audit.thumbnails:
        return
    scores, images, masks = audit.scores, audit.sample.images.float().numpy(force=True), audit.sample.masks.numpy()
    excess = (scores["mass"] - scores["chance"]).groupby(scores["image"], sort=False).mean()
    order, classes = np.argsort(excess.to_numpy()), scores.drop_duplicates("image")["class"].tolist()
    blocks: list[Block] = [Text("The object is outlined in blue. The brighter orange, the more relevance.")]
    for index in dict.fromkeys([*order[:_OVERLAYS_SHOWN], order[len(order) // 2], order[-1]]):
        layers = {"object": None, **{method: maps[index] for method, maps in audit.maps.items()}}
        pictures = [Picture(name, _overlay(images[index], masks[index], values)) for name, values in layers.items()]
        blocks.append(Gallery(f"{excess.index[index]} (class {classes[index]})", pictures))
    audit.builder.sections.append(Section("Overlays, from the least on the object to the most", blocks))


def report_left_out(builder: ReportBuilder, sample: MaskedImages) -> None:
    for reason, names in sample.left_out.items():
        summary = f"Left out, while {counted(len(sample.rows), 'image')} were drawn: {len(names):,} {reason}."
        builder.findings.append(count_finding("masks", "warn", summary, names, "left_out.csv lists them."))
    if rows := [(name, reason) for reason, names in sample.left_out.items() for name in names]:
        builder.tables["left_out"] = pd.DataFrame(rows, columns=["entry", "reason"])


def _overlay(image: np.ndarray, mask: np.ndarray, relevance: np.ndarray | None) -> bytes:
    from skimage.segmentation import find_boundaries

    def enlarged(values: np.ndarray) -> np.ndarray:
        size = [max(1, round(96 * side / max(mask.shape))) for side in mask.shape[::-1]]
        return np.asarray(Image.fromarray(values.astype(np.float32)).resize(size, Image.Resampling.BOX))

    pixels = np.stack([enlarged(channel) for channel in (image if len(image) == 3 else image[[0, 0, 0]])], axis=-1)
    pixels = (pixels - pixels.min()) / max(np.ptp(pixels), 1e-12)
    if relevance is not None:
        heat = enlarged(relevance)
        heat = (heat / max(np.quantile(heat, 0.99), 1e-12)).clip(0, 1)[..., None]
        pixels = 0.45 * pixels.mean(axis=-1, keepdims=True) * (1 - heat) + heat * (1, 0.65, 0.1)
    pixels[find_boundaries(enlarged(mask) > 0.5, mode="inner")] = 0.2, 0.7, 1
    return small_jpeg(Image.fromarray((255 * pixels).astype(np.uint8)))
