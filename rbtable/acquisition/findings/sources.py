"""The plan of draws from the pool's sources, and whether a mixture of them has the target shares."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.names import most_common_spellings, spelling_key
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import ALPHA, share_interval
from rbcore.wording import counted, decimal, listed
from rbtable.acquisition.gap_filling import Targets, fill_gaps
from rbtable.acquisition.pool import DataAndPool
from rbtable.acquisition.tailoring import can_reach, cheapest_draws, mixture_distance
from rbtable.io.distinct_rows import DistinctRows

_TOLERANCE, _MAX_SOURCES, _MIN_KNOWN_ROWS = 0.05, 500, 10


def check_sources(
    builder: ReportBuilder, both: DataAndPool, targets: Targets, budget: int, costs: Mapping[str, float]
) -> None:
    """Take the pool as a sample of each source, and plan the draws that would yield the best `budget` items."""
    assert both.sources is not None
    cells = both.sources.astype("str")
    codes, names = pd.factorize(cells.map(most_common_spellings(cells.value_counts().to_dict())), sort=True)
    prices, rows = _prices(list(names), costs, str(cells.name)), np.flatnonzero(codes >= 0)
    codes, memberships = codes[rows], both.memberships(is_soft=False)
    kinds = DistinctRows.from_frame(both.items.frame.iloc[rows + both.data_size]).inverse
    candidates = memberships[rows[np.unique(kinds, return_index=True)[1]] + both.data_size]
    counts = pd.crosstab(codes, kinds).to_numpy()
    is_known = counts.sum(axis=0) >= _MIN_KNOWN_ROWS  # the share of a rarer combination is a guess
    picks = fill_gaps(
        candidates,
        budget * is_known,
        targets,
        budget,
    )
    needs, sizes = np.bincount(picks.candidates, minlength=counts.shape[1]), counts.sum(axis=1)
    draws = np.ceil(cheapest_draws(counts / sizes[:, None], prices, needs).round(6)).astype(int)
    table = pd.DataFrame(
        {"source": names, "in_pool": sizes, "cost": prices, "draws": draws, "total_cost": draws * prices}
    )
    builder.tables["draws"] = table = table.sort_values("draws", ascending=False, ignore_index=True)
    even_cost = (
        cheapest_draws((counts / sizes[:, None]).mean(axis=0, keepdims=True), prices.mean(keepdims=True), needs)[0]
        * prices.mean()
    )
    builder.metrics |= {"planned_cost": draws @ prices, "even_cost": even_cost}
    if needs.any():
        plan = listed(f"{row.draws:,} from {row.source}" for row in table[table["draws"] > 0].itertuples())
        summary = (
            f"To collect the best {counted(int(needs.sum()), both.unit)} from the sources, draw {plan}, and "
            "discard the surplus. "
            f"That costs about {decimal(draws @ prices)}, against {decimal(even_cost)} for equal draws from each."
        )
        costliest = np.argmax(needs / np.maximum((counts / (sizes * prices)[:, None]).max(axis=0), 1e-300))
        name = both.describe(*candidates[[costliest]].indices)
        summary += (
            f" Most costly is {name}, which needs {needs[costliest]:,}, and of which the pool has "
            f"{counts[:, costliest].sum():,}."
        )
        summary += f" Combinations with under {_MIN_KNOWN_ROWS} in the pool are not planned for." * (not is_known.all())
        action = "The pool is only a sample of the sources. rbtable.SourcePlanner corrects the plan as you draw."
        builder.findings.append(
            Finding("sources", "info", summary, "plan", float(draws @ prices), float(even_cost), action=action)
        )
    _check_mixtures(builder, both, targets, counts @ candidates.toarray())
    text = Text("Draws are the cheapest that yield the needed groups on average, at the shares that the pool shows.")
    builder.sections.append(Section("Sources", [text, table_preview("The plan", table, "draws")], ("sources",)))


def _prices(names: list[str], costs: Mapping[str, float], column: str) -> np.ndarray:
    if not 0 < len(names) <= _MAX_SOURCES:
        raise InputError(
            f"The pool has {counted(len(names), 'source')} in {column}.", f"Name a column with 1 to {_MAX_SOURCES}."
        )
    by_key, keys = {spelling_key(str(name)): cost for name, cost in costs.items()}, list(map(spelling_key, names))
    if costs and by_key.keys() != set(keys):
        raise InputError(
            f"--cost names {listed(costs)}, but the sources are {listed(names, 20)}.", "Give a cost for each."
        )
    return np.array([by_key.get(key, 1.0) for key in keys], float)


def _check_mixtures(builder: ReportBuilder, both: DataAndPool, targets: Targets, counts: np.ndarray) -> None:
    """`counts` is [sources, groups]. Each attribute is judged by itself."""
    for name, groups in both.groups[~np.isnan(targets.shares)].groupby("attribute", sort=False):
        hits, target = counts[:, groups.index], targets.shares[groups.index]
        if not len(hits := hits[hits.sum(axis=1) > 0]):
            continue
        totals = hits.sum(axis=1, keepdims=True)
        answer = can_reach(*share_interval(hits, totals, ALPHA / hits.size), target, _TOLERANCE)
        builder.metrics[f"mixture_distance[{name}]"] = distance = mixture_distance(hits / totals, hits / totals, target)
        verdict = {
            True: "A mixture of the sources comes",
            False: "No mixture of the sources comes",
            None: "The pool is too small to tell whether a mixture of the sources comes",
        }[answer]
        summary = (
            f"{verdict} within {_TOLERANCE * 100:g} percentage points of the target shares of "
            f"{both.name_of(str(name))}. That is without discarding anything. In the pool, the best mixture is off by "
            f"{distance * 100:.1f} points."
        )
        action = "Discard the surplus of the common groups, or find another source." if answer is False else None
        builder.findings.append(Finding("sources", "info", summary, str(name), distance, action=action))
