"""Each group's and intersection's keep rate, and the tests of whether a filter drops it more than the others."""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rbcore.stats.hypothesis_tests import fisher_at_most, holm
from rbcore.stats.intervals import ALPHA, share_interval
from rbtable.filtering.conditions import Comparison

JOINER = " & "
NO_MENTION = "(no mention)"
MIN_KEEP_RATIO = 0.8  # the four-fifths rule

_MIN_DROP_RATIO, _MIN_DROP_GAP = 2.0, 0.05
_GROUPS_ALPHA_SHARE = 0.7  # the intersections get the rest
_MAX_CURVE_POINTS = 40


def keep_rates(
    frame: pd.DataFrame, is_kept: np.ndarray, mentions: Collection[str] = (), design_effect: float = 1.0
) -> pd.DataFrame:
    """A row for each group and for each pair of groups that has rows.

    `others_rate` is that of the attribute's other groups. For a pair it is that of the rest of one of its two groups,
    the one that it differs from less, so that a pair is not blamed for what holds of a whole group. `verdict` is
    `under` for a gap that is notable and significant, and `is_severe` says that its whole interval is notable.

    Args:
        frame: A categorical column for each attribute.
        mentions: The attributes that are mentions in a text. Their groups are also compared with `NO_MENTION`.
        design_effect: The number of rows that are worth one independent row.
    """
    singles = [_group_counts(name, column, is_kept, name in mentions) for name, column in frame.items()]
    pairs = [table for table in _pair_counts(frame, is_kept, mentions) if len(table)]
    shares = _GROUPS_ALPHA_SHARE, 1 - _GROUPS_ALPHA_SHARE
    tables = [
        _tested(pd.concat(parts), ALPHA * share, design_effect)
        for parts, share in zip((singles, pairs), shares, strict=True)
        if parts
    ]
    return pd.concat(tables, ignore_index=True)


def is_notable(rate: Any, others_rate: Any) -> Any:
    """Under four fifths of the others' keep rate; or, for a filter that drops few, twice their drop rate."""
    drops_more = (1 - rate >= _MIN_DROP_RATIO * (1 - others_rate)) & (others_rate - rate >= _MIN_DROP_GAP)
    return (rate < MIN_KEEP_RATIO * others_rate) | drops_more


def threshold_curve(
    threshold: Comparison, values: np.ndarray, passes_others: np.ndarray, groups: pd.Categorical
) -> pd.DataFrame:
    """Each group's keep rate as one threshold moves over the quantiles of its column, and the other conditions stay."""
    quantiles = np.nanquantile(values, np.linspace(0, 1, _MAX_CURVE_POINTS), method="nearest")
    bounds = np.unique(np.append(quantiles, threshold.number) * threshold.sign)
    counted = passes_others & ~np.isnan(values) & (groups.codes >= 0)
    steps = np.searchsorted(
        bounds, values[counted] * threshold.sign, "left" if len(threshold.operator) == 1 else "right"
    )
    shape = len(groups.categories), len(bounds) + 1
    counts = np.bincount(np.ravel_multi_index((groups.codes[counted], steps), shape), minlength=np.prod(shape)).reshape(
        shape
    )
    sizes = np.bincount(groups.codes[groups.codes >= 0], minlength=shape[0])
    rates = counts[:, ::-1].cumsum(axis=1)[:, -2::-1] / np.maximum(sizes, 1)[:, None]
    table = pd.DataFrame(rates, groups.categories.rename("group"), pd.Index(bounds * threshold.sign, name="threshold"))
    return table[sizes > 0].stack().rename("rate").reset_index()


def _group_counts(name: str, column: pd.Series, is_kept: np.ndarray, is_mention: bool) -> pd.DataFrame:
    """With the counts of the two references that a group is tested against, `a` and `b`."""
    codes, groups = column.cat.codes.to_numpy(), column.cat.categories
    rows, kept = (np.bincount(codes[(codes >= 0) & mask], minlength=len(groups)) for mask in (True, is_kept))
    is_group = (groups != NO_MENTION) | (not is_mention)
    table = pd.DataFrame({"attribute": name, "group": groups, "rows": rows, "kept": kept, "is_tested": is_group})
    table = table.assign(a_rows=rows[is_group].sum() - rows * is_group, a_kept=kept[is_group].sum() - kept * is_group)
    return table.assign(b_rows=rows.sum() - rows, b_kept=kept.sum() - kept, needs_both=False)[rows > 0]


def _pair_counts(frame: pd.DataFrame, is_kept: np.ndarray, mentions: Collection[str]) -> Iterator[pd.DataFrame]:
    for first, second in combinations([name for name in frame if name not in mentions], 2):
        codes = np.array([frame[first].cat.codes, frame[second].cat.codes], np.int64)
        groups = frame[first].cat.categories, frame[second].cat.categories
        shape, is_known = (len(groups[0]), len(groups[1])), (codes >= 0).all(axis=0)
        cells = codes[0] * shape[1] + codes[1]
        rows, kept = (
            np.bincount(cells[is_known & mask], minlength=shape[0] * shape[1]).reshape(shape)
            for mask in (True, is_kept)
        )
        a, b = np.nonzero(rows)
        table = {"attribute": first + JOINER + second, "group": groups[0][a] + JOINER + groups[1][b]}
        for name, counts in (("rows", rows), ("kept", kept)):
            table |= {
                name: counts[a, b],
                f"a_{name}": counts.sum(axis=1)[a] - counts[a, b],
                f"b_{name}": counts.sum(axis=0)[b] - counts[a, b],
            }
        yield pd.DataFrame(table).assign(is_tested=True, needs_both=True)


def _tested(counts: pd.DataFrame, alpha: float, design_effect: float) -> pd.DataFrame:
    counts = counts.reset_index(drop=True)
    table = counts[["attribute", "group", "rows", "kept"]].assign(rate=counts["kept"] / counts["rows"])
    effective = (counts.filter(regex="rows|kept") / design_effect).round()
    table["low"], table["high"] = share_interval(counts["kept"] / design_effect, counts["rows"] / design_effect)
    references = []
    for side in "ab":
        rows, kept = effective[f"{side}_rows"], effective[f"{side}_kept"]
        p_values = fisher_at_most(
            effective["kept"], effective["rows"], effective["kept"] + kept, effective["rows"] + rows
        )
        others_rate = counts[f"{side}_kept"] / counts[f"{side}_rows"]
        is_severe = table["high"] < MIN_KEEP_RATIO * share_interval(kept, rows)[0]
        one = pd.DataFrame(
            {"others_rate": others_rate, "p_value": np.nan_to_num(p_values, nan=1), "is_severe": is_severe}
        )
        references.append(one.assign(rank=one["p_value"] + ~is_notable(table["rate"], others_rate)))
    # A pair must differ from both references. A mentioned group need differ from one, and the first says more.
    is_worse = references[1]["rank"] > references[0]["rank"]
    takes_second = np.where(counts["needs_both"], is_worse, ~is_worse & (references[0]["rank"] > alpha / len(counts)))
    chosen = references[0].mask(pd.Series(takes_second), references[1], axis=0)
    tests = 1 + (~counts["needs_both"] & (counts["a_rows"] != counts["b_rows"]))
    table["others_rate"], table["p_value"] = chosen["others_rate"], holm(np.minimum(1, chosen["p_value"] * tests))
    is_under = counts["is_tested"] & is_notable(table["rate"], table["others_rate"]) & (table["p_value"] < alpha)
    table["verdict"] = pd.Series(index=table.index, dtype="str").mask(is_under, "under")
    return table.assign(
        is_severe=is_under & chosen["is_severe"].astype(bool),
        has_second_reference=takes_second & (counts["needs_both"] | (tests > 1)),
    )
