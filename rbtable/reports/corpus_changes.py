"""Tests whether two corpus audits differ in their counts: who is mentioned, how, and which terms predict a class.

Warnings are not compared: one that only just passed its test comes and goes between two samples of one corpus.
"""

import numpy as np
import pandas as pd
from scipy import special

from rbcore.report.report import Report
from rbcore.stats.hypothesis_tests import difference_p
from rbcore.stats.intervals import ALPHA, share_interval
from rbtable.reports.group_changes import BETTER, MIN_RELATIVE_CHANGE, SAME, SIDES, WORSE

CORPUS_JOB = "rbtext audit"
MENTIONS, PRESENCE, SHORTCUT, PORTRAYAL = "share of mentions", "share of documents", "shortcut", "portrayal"
COLUMNS = ["measure", "attribute", "group", "item", "old", "new", "expected"]

_GROUP = ["attribute", "group"]
_MIN_PEOPLE_SHARE = 0.2
_MAX_UNLISTED = 2  # `portrayals` leaves out a concept that is in no more documents than this
_MIN_RATIO_CHANGE = 1.2


def compare_corpora(old: Report, new: Report) -> pd.DataFrame:
    """A row for each figure that both reports have, with a Bonferroni-adjusted p-value and a `verdict`."""
    families = [
        compare(old, new)
        for name, compare in (
            ("groups", _mention_shares),
            ("groups", _presence),
            ("term_classes", _shortcuts),
            ("portrayals", _portrayals),
        )
        if name in old.tables and name in new.tables
    ]
    families = [family for family in families if len(family)]
    if not families:
        return pd.DataFrame(columns=[*COLUMNS, "p_adjusted", "verdict"])
    for rows in families:
        # Only a change for the worse can fail a gate, so one for the better is corrected for its like alone.
        rows["p_value"] *= np.where(rows["direction"] < 0, (rows["direction"] < 0).sum(), len(rows))
    table = pd.concat(families, ignore_index=True)
    p_adjusted = (table["p_value"] * len(families)).fillna(1).clip(upper=1)
    direction = table["direction"].where(p_adjusted < ALPHA, 0)
    verdicts = np.select([direction > 0, direction < 0], [WORSE, BETTER], SAME)
    return table.reindex(columns=COLUMNS).assign(p_adjusted=p_adjusted, verdict=verdicts)


def counts_alike(old: Report, new: Report) -> bool:
    """Release 0.1 counted a term in all its senses, so its groups cannot be compared with later ones, but terms can."""
    return len({"counted" in report.tables.get("terms", ()) for report in (old, new)}) == 1


def _joined(old: pd.DataFrame, new: pd.DataFrame, keys: list[str], how: str = "inner") -> pd.DataFrame:
    sides = [table.astype(dict.fromkeys(keys, "str")).drop_duplicates(keys).set_index(keys) for table in (old, new)]
    return pd.concat(sides, axis=1, keys=SIDES, join=how)


def _estimates(both: pd.DataFrame, *columns: str) -> list[np.ndarray]:
    return [both[side][list(columns)].to_numpy(float).T for side in SIDES]


def _rate(hits: pd.Series, total: pd.Series | float, deff: pd.Series | float = 1.0) -> np.ndarray:
    hits = np.minimum(hits, total)
    return np.array([hits / np.maximum(total, 1), *share_interval(hits / deff, total / deff)], float)


def _mention_shares(old: Report, new: Report) -> pd.DataFrame:
    both = _joined(old.tables["groups"], new.tables["groups"], _GROUP)
    both = both[both["new", "expected"].notna() & both["old", "expected"].notna()]
    before, after = _estimates(both, "mention_share", "mention_low", "mention_high")
    expected = both["new", "expected"].to_numpy(float)
    # Only a group that is or was below its share is judged, so that one change is not told twice.
    change = np.maximum(expected - after[0], 0) - np.maximum(expected - before[0], 0)
    direction = np.where(np.abs(change) > MIN_RELATIVE_CHANGE * expected, np.sign(change), 0)
    figures = {"old": before[0], "new": after[0], "expected": expected, "p_value": difference_p(before, after)}
    return both.index.to_frame(index=False).assign(measure=MENTIONS, direction=direction, **figures)


def _presence(old: Report, new: Report) -> pd.DataFrame:
    """Groups with no expected share. One is worse if it halves, both among the documents and among the mentions."""
    groups = _joined(old.tables["groups"], new.tables["groups"], _GROUP)
    totals = [max(groups[side, "documents"].sum(), 1) for side in SIDES]
    groups = groups[groups["new", "expected"].isna() & (groups.xs("documents", axis=1, level=1).sum(axis=1) > 0)]
    estimates = [_estimates(groups, "share", "low", "high")] if counts_alike(old, new) else []
    sizes = [report.metrics["passages"] for report in (old, new)]
    if all(report.metrics["documents"] == report.metrics["passages"] for report in (old, new)):
        # A filter sees words and not their senses, and more documents hold the word than show its sense.
        deff = max(1 / (1 - report.metrics.get("duplicates", 0) / report.metrics["passages"]) for report in (old, new))
        documents = _term_documents(old, new).reindex(groups.index, fill_value=0)
        estimates.append([_rate(documents[side], size, deff) for side, size in zip(SIDES, sizes, strict=True)])
    parts, dilution = [], min(1, (totals[1] / sizes[1]) / (totals[0] / sizes[0]))
    for before, after in estimates:
        direction = np.select([after[0] < before[0] * dilution / 2, after[0] > 2 * before[0]], [1, -1], 0)
        figures = {"old": before[0], "new": after[0], "p_value": difference_p(before, after) / 2 * len(estimates)}
        parts.append(groups.index.to_frame(index=False).assign(measure=PRESENCE, direction=direction, **figures))
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts).assign(is_small=lambda rows: rows["direction"] == 0).sort_values(["is_small", "p_value"])
    return table.drop_duplicates(_GROUP).sort_index(kind="stable")


def _term_documents(old: Report, new: Report) -> pd.DataFrame:
    """By group, the documents of its terms in each report, leaving out the terms that seldom mean people."""
    terms = pd.concat({side: report.tables["terms"] for side, report in zip(SIDES, (old, new), strict=True)})
    terms = terms.reindex(columns=[*_GROUP, "term", "documents", "mentions", "counted"]).reset_index(0, names="side")
    judged = terms.dropna(subset="counted").groupby("term")[["counted", "mentions"]].sum()
    terms = terms[~terms["term"].isin(judged.index[judged["counted"] < _MIN_PEOPLE_SHARE * judged["mentions"]])]
    return terms.groupby([*_GROUP, "side"])["documents"].sum().unstack().reindex(columns=list(SIDES)).fillna(0)


def _shortcuts(old: Report, new: Report) -> pd.DataFrame:
    """A class's share of a term's documents. Where a report has too few of them to test, their number is compared."""
    both = _joined(old.tables["term_classes"], new.tables["term_classes"], ["term", "class"], "outer")
    both = both[both.index.get_level_values("class").isin(_shared_classes(old, new))]
    lifts, counts, is_flagged = [], [], []
    for side, report in zip(SIDES, (old, new), strict=True):
        rows, terms = both[side], report.tables["terms"].groupby("term").sum(numeric_only=True)
        lifts.append(rows[["share", "low", "high"]].to_numpy(float).T / rows["overall"].to_numpy(float))
        hits = pd.Series([terms[f"documents[{name}]"].get(term, 0) for term, name in both.index], dtype=float)
        counts.append(_rate(hits, report.metrics["passages"]))
        is_flagged.append(rows.get("is_shortcut", rows["q_value"] < ALPHA).eq(True).to_numpy())
    is_tested = np.isfinite(lifts[0][0] * lifts[1][0])
    before, after = (np.where(is_tested, lift, count) for lift, count in zip(lifts, counts, strict=True))
    rises, falls = after[0] > _MIN_RATIO_CHANGE * before[0], before[0] > _MIN_RATIO_CHANGE * after[0]
    table = both.index.to_frame(index=False).set_axis(["item", "group"], axis=1)
    return table.assign(
        measure=SHORTCUT,
        attribute=new.settings.get("label"),
        old=both["old", "share"].to_numpy(float),
        new=both["new", "share"].to_numpy(float),
        expected=both["new", "overall"].fillna(both["old", "overall"]).to_numpy(float),
        p_value=difference_p(before, after),
        direction=np.select([is_flagged[1] & rises, is_flagged[0] & falls], [1, -1], 0),
    )


def _shared_classes(old: Report, new: Report) -> set[str]:
    columns = set(old.tables["terms"]) & set(new.tables["terms"])
    return {name.removeprefix("documents[")[:-1] for name in columns if name.startswith("documents[")}


def _portrayals(old: Report, new: Report) -> pd.DataFrame:
    """The ratio of a concept's rate near a group to its rate near the others, for groups that both reports compare."""
    both = _joined(old.tables["portrayals"], new.tables["portrayals"], [*_GROUP, "concept", "kind"], "outer")
    ratios, variances, rates = [], [], []
    for side in SIDES:
        rows, deff = both[side], both[side, "design_effect"].astype(float).fillna(1)
        sizes = rows[["group_documents", "other_documents"]].astype(float).groupby(_GROUP).transform("max")
        hits = rows[["documents", "others"]].astype(float).set_axis(sizes.columns, axis=1)
        rates.append(_rate(hits["group_documents"].fillna(_MAX_UNLISTED), sizes["group_documents"], deff))
        hits = hits.fillna(_MAX_UNLISTED * sizes.div(sizes.sum(axis=1), axis=0)) + 0.5
        ratios.append(np.log(hits / (sizes + 1)) @ np.array([1, -1]))
        variances.append((1 / hits - 1 / (sizes + 1)).sum(axis=1) * deff)
    change = ratios[1] - ratios[0]
    p_values = 2 * special.ndtr(-change.abs() / np.sqrt(sum(variances)))
    is_shown = [both[side, "verdict"].eq("shown").to_numpy() for side in SIDES]
    # A ratio of such small counts says little, so the group's own rate is tested instead.
    is_rare = both.xs("documents", axis=1, level=1).astype(float).fillna(0).min(axis=1) <= _MAX_UNLISTED
    limit = np.log(_MIN_RATIO_CHANGE)
    table = both.index.to_frame(index=False).rename(columns={"concept": "item"})
    table = table.assign(
        measure=PORTRAYAL,
        old=both["old", "rate"].to_numpy(float),
        new=both["new", "rate"].to_numpy(float),
        expected=both["new", "other_rate"].fillna(both["old", "other_rate"]).to_numpy(float),
        p_value=np.where(is_rare, difference_p(*rates), p_values),
        direction=np.select([is_shown[1] & (change > limit), is_shown[0] & (change < -limit)], [1, -1], 0),
    )
    return table[change.notna().to_numpy() & both.xs("q_value", axis=1, level=1).notna().any(axis=1).to_numpy()]
