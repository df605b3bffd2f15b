"""Ranks the patterns by how much of the gap each training row of theirs causes, and confirms the best by retraining."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from rbcore.stats.hypothesis_tests import holm
from rbtable.explanation.gopher import TestSet, TrainingSet
from rbtable.io.grouping import describe_groups

_MAX_OVERLAP, _MAX_UNEXPLAINED, _MIN_SCORE_RATIO = 0.2, 0.2, 0.5


def rank_causes(
    train: TrainingSet,
    test: TestSet,
    pair: tuple[int, int],
    patterns: Iterable[tuple[dict[str, str], np.ndarray]],
    k: int,
) -> pd.DataFrame:
    """A row for each pattern, by falling `score`. docs/closing-gaps.md describes the columns.

    The first `k` are retrained, and so are the first `k` that do not overlap an earlier one.
    """
    gap, size = test.gap(train.weights, pair).value, len(train.labels)
    distinct: dict[bytes, tuple[dict[str, str], np.ndarray]] = {}
    for groups, rows in sorted(patterns, key=lambda pattern: len(pattern[0])):
        if np.ptp(np.delete(train.labels, rows)):  # a model needs both classes
            distinct.setdefault(rows.tobytes(), (groups, rows))
    members = [rows for _, rows in distinct.values()]
    probs = special.expit(train.features @ train.weights)
    table = pd.DataFrame(
        {
            "pattern": pd.array([describe_groups(groups) for groups, _ in distinct.values()], "str"),
            "rows": np.array([len(rows) for rows in members], int),
            "support": [len(rows) / size for rows in members],
            "positive_rate": [train.labels[rows].mean() for rows in members],
            "predicted_rate": [probs[rows].mean() for rows in members],
            "estimated_gap": [test.gap(train.newton_step(rows), pair).value for rows in members],
        }
    ).assign(retrained_gap=np.nan, retrained_accuracy=np.nan)

    @cache
    def explains(wider: int, narrower: int) -> bool:
        """Whether the rows that two patterns share are nearly all that makes the narrower one a cause."""
        rest = np.setdiff1d(members[narrower], members[wider], assume_unique=True)
        left = gap - abs(test.gap(train.newton_step(rest), pair).value)
        return left < _MAX_UNEXPLAINED * (gap - abs(table["estimated_gap"][narrower]))

    def ranked() -> pd.DataFrame:
        reduction = gap - table["retrained_gap"].fillna(table["estimated_gap"]).abs()
        result = table.assign(reduction=reduction, score=reduction / table["support"])
        return _leaders_first(result.sort_values("score", ascending=False, kind="stable"), members, size, k, explains)

    # Retraining can reorder the best, so it goes on until all that are listed have been retrained.
    while pending := [row for row in _leading(ranked(), k) if np.isnan(table["retrained_gap"][row])]:
        for row in pending:
            weights = train.fit(np.delete(np.arange(size), members[row]))
            table.loc[row, ["retrained_gap", "retrained_accuracy"]] = (
                test.gap(weights, pair).value,
                test.accuracy(weights),
            )
    # Under the null, the pattern's labels follow the model. The change in the gap then has the variance that leaving
    # the rows out adds to the gap's own (Hausman 1978).
    table, gradient = ranked(), test.gap_gradient(train.weights, pair)
    variances = np.array([train.gap_variance(gradient, members[row]) for row in table.index]) - train.gap_variance(
        gradient
    )
    z_scores = table["reduction"].to_numpy(float) / np.sqrt(np.maximum(variances, 1e-18))
    return table.assign(p_value=holm(special.ndtr(-z_scores))).reset_index(drop=True)


def _leading(table: pd.DataFrame, k: int) -> list[int]:
    return list(dict.fromkeys([*table.index[:k], *table.index[table["overlaps"].isna()][:k]]))


def _leaders_first(
    table: pd.DataFrame, members: list[np.ndarray], size: int, k: int, explains: Callable[[int, int], bool]
) -> pd.DataFrame:
    """Choose k leading patterns that hardly overlap. Each other's `overlaps` names the leader that holds its rows.

    The most influential part of a cause outscores the whole. So a wider pattern moves ahead if it has at least half
    the score and removes more of the gap, and the narrower one does little outside it.
    """
    leaders: dict[int, np.ndarray] = {}
    overlaps: dict[int, str | None] = {}

    def leader_of(row: int) -> str | None:
        holders = (other for other, mask in leaders.items() if mask[members[row]].mean() > _MAX_OVERLAP)
        return next((table["pattern"][other] for other in holders), None)

    for row in table.index:
        if row not in overlaps and leader_of(row) is None and len(leaders) < k:
            is_rival = (table["score"] >= _MIN_SCORE_RATIO * table["score"][row]) & (
                table["reduction"] > table["reduction"][row]
            )
            rivals = (one for one in table.index[is_rival] if one not in overlaps and leader_of(one) is None)
            rivals = (one for one in rivals if np.isin(members[row], members[one]).mean() > _MAX_OVERLAP)
            leader = next((one for one in rivals if explains(one, row)), row)
            leaders[leader], overlaps[leader] = np.bincount(members[leader], minlength=size) > 0, None
        if row not in overlaps:
            overlaps[row] = leader_of(row)
    return table.loc[list(overlaps)].assign(overlaps=pd.array(list(overlaps.values()), "str"))
