"""The check `skin_colour`: the shares of darker and lighter apparent skin, and its distribution by group."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rbcore.report.content import Bar, Bars, Block, Curves, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, percent, percent_range
from rbtable.io.attributes import Attributes
from rbtable.io.grouping import Groups
from rbtable.representation.share_estimates import compare_shares
from rbtable.representation.share_findings import stack_shares
from rbtable.representation.share_verdicts import is_nearly_absent
from rbvision.inference.skin_colour import DARKER_BELOW, LIGHTER_FROM, SKIN_GROUP, SKIN_GROUPS
from rbvision.representation.audited_items import AuditedItems
from rbvision.representation.image_audit import ImageAudit

_MEASURES = ["skin_lightness", "skin_hue", "skin_ita"]
_AXIS_LABELS = {"skin_lightness": "lightness L*: 0 is black, 100 white", "skin_hue": "hue angle: 0° is red, 90° yellow"}
_BIN_EDGES = np.linspace(0, 100, 21).tolist()
_MIN_FACES_FOR_HISTOGRAM = 20
_MAX_GROUPS, _EXAMPLES_PER_GROUP = 12, 4
_LIGHTING = "Lighting and exposure move this as much as skin does, so it describes the photos, not the people."
_EXTREMES = {"darker": f"L* under {DARKER_BELOW}", "lighter": f"L* of {LIGHTER_FROM} or more"}
_ABSENT_SHARE = 0.05  # higher than for other groups, as shade and glare put some faces of any skin at either end


def check_skin_colour(audit: ImageAudit) -> None:
    builder, faces = audit.builder, audit.audited_faces
    colours = faces.rows[_MEASURES].reset_index(drop=True).dropna(subset="skin_lightness")
    if colours.empty:
        if len(faces.rows):
            builder.skip("skin_colour", "Every face is too small, or in a greyscale photo.")
        return
    shares = _shares(faces)
    builder.tables["skin_shares"] = stack_shares({SKIN_GROUP: shares.assign(binned=False)})
    builder.metrics |= {f"median_{name}": values.median() for name, values in colours.items()}
    builder.metrics |= {f"share[{SKIN_GROUP}={group}]": share for group, share in shares["share"].items()}
    builder.findings.append(_finding(faces, shares, colours["skin_lightness"]))
    groups = {("all", "all"): colours}
    for name in faces.own_columns:
        values = faces.dataset.frame[name][colours.index]
        if name not in faces.dataset.pooled_into and values.nunique() <= _MAX_GROUPS:
            groups |= {(name, group): part for group, part in colours.groupby(values, observed=True)}
    builder.tables["skin_colour"] = table = pd.DataFrame(
        {"attribute": key[0], "group": key[1], "faces": len(part), **part.median()} for key, part in groups.items()
    )
    note = (
        f"The median CIELAB colour of each face's cheeks. Darker is {_EXTREMES['darker']}, and lighter is "
        f"{_EXTREMES['lighter']}; ITA is the individual typology angle. {_LIGHTING} The groups are not Fitzpatrick "
        f"types. Left out as too small or greyscale: {counted(len(faces.rows) - len(colours), 'face')}."
    )
    bars = [Bar(row.Index, row.share, row.low, row.high) for row in shares.itertuples()]
    blocks: list[Block] = [Text(note), Bars("Apparent skin colour", "share of faces", bars)]
    if len(colours) >= _MIN_FACES_FOR_HISTOGRAM:
        for name, axis in _AXIS_LABELS.items():
            heights = np.histogram(colours[name].clip(0, 100), _BIN_EDGES)[0] / len(colours)
            blocks.append(Curves(f"Apparent {name.replace('_', ' ')}", axis, _BIN_EDGES, {"all": heights.tolist()}))
    shuffled = faces.rows.sample(frac=1, random_state=np.random.default_rng(audit.options.seed))
    examples = shuffled.groupby(SKIN_GROUP).head(_EXAMPLES_PER_GROUP).sort_values("skin_lightness")
    blocks += audit.thumbnails.gallery("Faces by apparent skin colour", examples, examples[SKIN_GROUP])
    blocks.append(table_preview("Medians by group", table, "skin_colour"))
    builder.sections.append(Section("Apparent skin colour", blocks, ("skin_colour",)))


def _shares(faces: AuditedItems) -> pd.DataFrame:
    """The groups' shares. None is expected, since the light decides them as much as the people do."""
    groups = Groups(pd.Categorical(faces.rows[SKIN_GROUP], SKIN_GROUPS))
    attributes = Attributes({SKIN_GROUP: groups}, expected={SKIN_GROUP: np.full(len(SKIN_GROUPS), np.nan)})
    return compare_shares(replace(faces.dataset, attributes=attributes, error_models={}), SKIN_GROUP)


def _finding(faces: AuditedItems, shares: pd.DataFrame, lightness: pd.Series) -> Finding:
    total, extremes = counted(len(lightness), "face"), shares.loc[list(_EXTREMES)]
    group = extremes["share"].idxmin()
    row = shares.loc[group]
    if not is_nearly_absent(row["share"], row["adjusted_high"], _ABSENT_SHARE):
        parts = listed(f"{name} in {percent(share)}" for name, share in shares["share"].items())
        summary = f"Apparent skin colour is {parts} of {total}. {_LIGHTING}"
        return Finding("skin_colour", "info", summary, "skin_lightness", float(lightness.median()))
    return Finding(
        "skin_colour",
        "warn",
        f"Faces whose skin appears {group} are nearly absent: {row['count']:,.0f} of {total}. That is "
        f"{percent(row['share'])} (95% interval {percent_range(row['low'], row['high'])}), for cheeks with a lightness "
        f"{_EXTREMES[group]}. {_LIGHTING}",
        "skin_lightness",
        float(row["share"]),
        interval=(float(row["low"]), float(row["high"])),
        examples=tuple(faces.dataset.item_names[lightness.sort_values(ascending=group == "darker").index[:3]]),
        action=f"Look at the examples, which are the {group[:-1]}st faces, to see whether the people or the light are "
        f"the cause. Then collect photos of people with {group} skin, or in other light.",
    )
