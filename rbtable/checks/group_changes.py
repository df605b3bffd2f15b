"""Between two reports, group by group: has a share, or a group's tie to the label, moved?"""

import numpy as np
import pandas as pd

from rbcore.report.content import Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.report import Draft, Report
from rbcore.stats.intervals import ALPHA
from rbcore.stats.tests import holm
from rbcore.wording import listed, percent
from rbtable.measure.changes import change_p_value

WORSE, BETTER, SAME = "worse", "better", "no clear change"
SHARE_TABLES = ("shares", "image_shares")

_LABEL_TABLES = ("label_associations", "image_label_associations")
_SIDES = ("old", "new")
_NOTABLE = 0.1  # of what is expected
_MOST_GROUPS, _MOST_CHARTS = 7, 8


def check_group_changes(draft: Draft, old: Report, new: Report) -> list[str]:
    """Returns the checks that it has judged, which have the names of their tables."""
    judged = [name for name in (*SHARE_TABLES, *_LABEL_TABLES) if name in old.tables and name in new.tables]
    if not judged:
        return []
    parts = [(_shares if name in SHARE_TABLES else _ties)(old.tables[name], new.tables[name]) for name in judged]
    table = pd.concat(parts, ignore_index=True)
    sides = (table[[side, f"{side}_low", f"{side}_high"]].to_numpy(float).T for side in _SIDES)
    table["p_adjusted"] = holm(np.nan_to_num(change_p_value(*sides), nan=1))
    moved = (table["new"] - table["expected"]).abs() - (table["old"] - table["expected"]).abs()
    clear = (table["p_adjusted"] < ALPHA) & (moved.abs() > _NOTABLE * table["expected"])
    table["verdict"] = np.where(clear, np.where(moved > 0, WORSE, BETTER), SAME)
    draft.tables["groups"] = table
    table = table.assign(moved=moved.abs())
    for _, changed in table[clear].groupby(["attribute", "measure", "verdict"], sort=False):
        draft.findings.append(_finding(changed))
    text = (
        "A figure has changed if the two intervals rule chance out, allowing for the number of groups, and it "
        f"has moved by {percent(_NOTABLE)} of what is expected. Worse is further from that. The test takes the "
        "two data sets as separate samples, which is cautious if they share rows."
    )
    by_attribute = list(table[table["measure"] == "share"].groupby("attribute", sort=False))[:_MOST_CHARTS]
    blocks: list[Block] = [Text(text), *(_chart(str(name), part) for name, part in by_attribute)]
    draft.sections.append(Section("Groups", blocks, (WORSE, BETTER)))
    return judged


def _side_by_side(old: pd.DataFrame, new: pd.DataFrame, keys: list[str], join: str) -> pd.DataFrame:
    """Over the attributes that both have, whatever the groups' letter case."""
    shared = set(old.dropna(subset="expected")["attribute"]) & set(new.dropna(subset="expected")["attribute"])
    sides = [side[side["attribute"].isin(shared)] for side in (old, new)]
    keyed = [side.set_index([side[key].astype("str").str.casefold() for key in ["attribute", *keys]]) for side in sides]
    return pd.concat(keyed, axis=1, keys=_SIDES, join=join).reset_index(drop=True)


def _shares(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A group that one report lacks has a share of 0 there."""
    both = _side_by_side(old, new, ["group"], "outer")
    table = pd.DataFrame(
        {name: both["new", name].fillna(both["old", name]) for name in ("attribute", "group", "expected")}
    )
    for side, source in zip(_SIDES, (old, new), strict=True):
        totals = table["attribute"].map(source.groupby("attribute")["count"].sum()).astype(float)
        table[side], table[f"{side}_low"] = both[side, "share"].fillna(0), both[side, "low"].fillna(0)
        table[f"{side}_high"] = both[side, "high"].fillna(1 - (ALPHA / 2) ** (1 / totals))
    return table.assign(measure="share")


def _ties(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A group's count in a class, as a multiple of its count under independence."""
    both = _side_by_side(old, new, ["group", "label"], "inner")
    table = both["new"][["attribute", "group", "label"]].assign(expected=1.0, measure="tie to the label")
    for side in _SIDES:
        for suffix, name in (("", "count"), ("_low", "low"), ("_high", "high")):
            table[side + suffix] = both[side, name] / both[side, "expected"]
    return table


def _finding(changed: pd.DataFrame) -> Finding:
    row = changed.loc[(changed["new"] / changed["expected"]).fillna(np.inf).idxmin()]
    verdict, group = row["verdict"], f"{row['attribute']} = {row['group']}"
    if row["measure"] == "share":
        change = f"{group} goes from {percent(row['old'])} to {percent(row['new'])}, where {percent(row['expected'])} is expected."
    else:
        change = f"{group} has the label {row['label']} {row['new']:.2f} times as often as all do; before, it was {row['old']:.2f}."
    if others := [other for other in changed["group"].unique() if other != row["group"]]:
        change += f" Also {verdict}: {listed(others, 4)}."
    severity: Severity = "info"
    if verdict == WORSE:
        severity = "fail" if row["new_high"] < min(row["old_low"], row["expected"]) / 2 else "warn"
    return Finding(
        verdict,
        severity,
        f"{verdict.capitalize()}: {change}",
        row["attribute"],
        float(row["new"]),
        float(row["old"]),
        (float(row["new_low"]), float(row["new_high"])),
        action="Find what changed in how the data was collected, filtered or labelled." if verdict == WORSE else None,
    )


def _chart(name: str, table: pd.DataFrame) -> Bars:
    bars = []
    for row in table.nlargest(_MOST_GROUPS, "moved").sort_index().to_dict("records"):
        for side in _SIDES:
            figures = (row[column] for column in (side, f"{side}_low", f"{side}_high", "expected"))
            bars.append(Bar(f"{side}: {row['group']}", *figures))
        bars[-1].flagged = row["verdict"] == WORSE
    return Bars(name, "share", bars)
