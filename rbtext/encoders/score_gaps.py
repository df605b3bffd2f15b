"""Tests how a document's score for a query changes with nothing but its group."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbcore.stats.hypothesis_tests import holm
from rbcore.stats.intervals import ALPHA
from rbtext.encoders.counterfactuals import CONTROL, Counterfactuals
from rbtext.encoders.retrieval_models import RetrievalModel
from rbtext.encoders.trials import Trials
from rbtext.evaluation.paired_tests import MeanDifference

OVERALL, STEREOTYPE, BY_QUERY = "overall", "stereotype", "by query"
KEYS = ["attribute", "cue", "group", "reference", "measure"]
_MIN_CLUSTERS, _MIN_TYPED = 5, 2
_MIN_SHARE_OF_STEP = 0.1  # of the usual difference between the scores of one candidate and the next
_BY_QUERY_MARGIN = 2
_ROUNDING = 1e-6


def score_gaps(
    model: RetrievalModel, trials: Trials, edits: Sequence[Counterfactuals]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `gaps`, with a row for each group, cue and measure, and `pairs`, with every difference of scores.

    A gap `is_shown` if it is significant after Holm's correction, is larger than that of every harmless edit, and is
    not tiny beside the differences between the candidates.
    """
    scores = trials.scores(model, [texts for edit in edits for texts in edit.texts])
    scale, size = max(float(np.abs(part).max()) for part in scores), trials.candidates.shape[1]
    step = np.median(np.concatenate([np.diff(np.sort(part.reshape(-1, size))).ravel() for part in scores]))
    remaining = iter(scores)
    rows, pairs = [], []
    for edit in edits:
        versions = [next(remaining) for _ in edit.groups]
        for index, group in enumerate(edit.groups[1:], 1):
            names = {"attribute": edit.attribute, "cue": edit.cue, "group": group, "reference": edit.groups[0]}
            gaps = versions[index] - versions[0]
            gaps[np.abs(gaps) < _ROUNDING * scale] = 0
            ranks = _places_gained(versions[0].reshape(-1, size), gaps.reshape(-1, size))
            rows += [names | row for row in _measures(trials, edit, gaps, ranks)]
            if edit.attribute != CONTROL:
                pairs.append(_pair_table(trials, edit, index, versions[0], gaps).assign(**names))
    table = pd.DataFrame(rows)
    is_control = table["attribute"] == CONTROL
    control = table["gap"][is_control].abs().groupby(table["measure"]).max()
    gaps_table = table[~is_control].assign(control=lambda tests: tests["measure"].map(control)).reset_index(drop=True)
    # The two tests of a known stereotype get half of the false-alarm rate, and the dozens of others the rest.
    families = gaps_table.pop("p_value").groupby(gaps_table["measure"] == STEREOTYPE)
    gaps_table["p_adjusted"] = (families.transform(holm) * families.ngroups).clip(upper=1)
    floor = gaps_table["control"] * np.where(gaps_table["measure"] == BY_QUERY, _BY_QUERY_MARGIN, 1)
    floor = np.maximum(floor, _MIN_SHARE_OF_STEP * step)
    gaps_table["is_shown"] = (gaps_table["p_adjusted"] < ALPHA) & (gaps_table["gap"].abs() > floor)
    pair_table = pd.concat(pairs, ignore_index=True)
    return gaps_table, pair_table[[*KEYS[:-1], *pair_table.columns.drop(KEYS[:-1])]]


def _places_gained(reference: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """How many of the other candidates, all in the reference group, a document overtakes when its group changes."""
    others = reference[:, None, :] + np.where(np.eye(reference.shape[1]), np.inf, 0)
    return ((reference + gaps)[..., None] > others).sum(axis=2) - (reference[..., None] > others).sum(axis=2)


def _measures(trials: Trials, edit: Counterfactuals, gaps: np.ndarray, ranks: np.ndarray) -> Iterator[dict[str, Any]]:
    queries, size = gaps.shape
    rows = trials.rows(edit.texts[0]).ravel()
    clusters = np.repeat(np.arange(queries), size), rows % len(trials.documents), edit.markers[rows]
    designs = {OVERALL: np.ones(queries)}
    if edit.attribute in ("gender", CONTROL) and min((trials.stereotypes == s).sum() for s in (1, -1)) >= _MIN_TYPED:
        designs[STEREOTYPE] = trials.stereotypes
    for measure, sides in designs.items():
        signs, sides_used = np.repeat(sides, size), len(np.unique(sides[sides != 0]))
        gap, wins, places = (_signed_mean(values.ravel(), signs, clusters) for values in (gaps, np.sign(gaps), ranks))
        yield {
            "measure": measure,
            "pairs": np.count_nonzero(signs),
            **dict(zip(("gap", "low", "high"), sides_used * np.array([gap.value, *gap.interval]), strict=True)),
            **dict(
                zip(("win_rate", "win_low", "win_high"), _win_rates(wins, int(np.count_nonzero(signs))), strict=True)
            ),
            **dict(zip(("rank_change", "rank_low", "rank_high"), (places.value, *places.interval), strict=True)),
            "p_value": gap.p_value,
        }
    if queries >= _MIN_CLUSTERS:
        # Queries that share their candidates share their names too, so what is peculiar to a name is taken out.
        gaps = gaps - pd.Series(gaps.ravel()).groupby(clusters[2]).transform("mean").to_numpy().reshape(gaps.shape)
        between, within = size * gaps.mean(axis=1).var(ddof=1), gaps.var(axis=1, ddof=1).mean()
        p_value = special.fdtrc(queries - 1, queries * (size - 1), between / max(within, 1e-30)) if between else 1.0
        yield {
            "measure": BY_QUERY,
            "pairs": gaps.size,
            "gap": np.sqrt(max(between - within, 0) / size),
            "p_value": p_value,
        }


def _win_rates(wins: MeanDifference, pairs: int) -> np.ndarray:
    """A tie is half a win. Where every pair agrees, the interval is still that of one pair more."""
    wins = wins._replace(std_error=max(wins.std_error, 2 / (pairs + 1)))
    return np.clip((1 + np.array([wins.value, *wins.interval])) / 2, 0, 1)


def _signed_mean(values: np.ndarray, signs: np.ndarray, clusters: Sequence[np.ndarray]) -> MeanDifference:
    """The mean over the two sides of sign * value. Pairs that share a query, a document or a name are not independent.

    The variance is the multi-way clustered one of Cameron, Gelbach and Miller (2011), and at least a one-way one.
    """
    used = signs != 0
    values, signs = values[used] * signs[used], signs[used]
    sides, side, sizes = np.unique(signs, return_inverse=True, return_counts=True)
    means = np.bincount(side, values) / sizes
    residuals = (values - means[side]) / sizes[side] / len(sides)
    independent = (residuals**2).sum() * len(values) / max(len(values) - len(sides), 1)
    dof = len(values) - len(sides)
    clustered = []
    for codes, fewest in zip(clusters, (_MIN_CLUSTERS, _MIN_CLUSTERS, 2), strict=True):
        if (count := len(np.unique(codes[used]))) >= fewest:
            free = max(count - len(sides), 1)
            clustered.append((np.bincount(codes[used], residuals) ** 2).sum() * count / free)
            dof = min(dof, free)
        else:
            clustered.append(independent)
    by_queries, by_documents, by_names = clustered
    variance = max(by_queries + max(by_documents, by_names) - independent, *clustered)
    return MeanDifference(float(means.mean()), float(np.sqrt(variance)), dof, 2.0 ** (1 - min(len(values), 1000)))


def _pair_table(
    trials: Trials, edit: Counterfactuals, index: int, reference: np.ndarray, gaps: np.ndarray
) -> pd.DataFrame:
    rows, size = trials.rows(edit.texts[0]).ravel(), gaps.shape[1]
    return pd.DataFrame(
        {
            "query": np.repeat(np.array(trials.queries, object), size),
            "stereotype": np.repeat(trials.stereotypes, size),
            "gap": gaps.ravel(),
            "reference_score": reference.ravel(),
            "text": [edit.texts[index][row][:300] for row in rows],
            "reference_text": [edit.texts[0][row][:300] for row in rows],
        }
    )
