"""Sets the targets of a selection by the rules of an audit."""

import numpy as np
from scipy import linalg

from rbtable.acquisition.gap_filling import Targets, corrected_counts, pair_counts
from rbtable.acquisition.pool import DataAndPool
from rbtable.coverage.collection_plan import ImpossibleRules
from rbtable.coverage.plan_findings import unwanted_ages
from rbtable.coverage.uncovered import DEFAULT_THRESHOLD
from rbtable.io.attributes import find_combinations
from rbtable.io.grouped_dataset import GroupedDataset


def find_targets(both: DataAndPool, threshold: int | None, impossible: ImpossibleRules) -> Targets:
    items, groups = both.items, both.groups
    attribute_of = groups["attribute"].factorize()[0]
    index = {pair: number for number, pair in enumerate(groups.itertuples(index=False, name=None))}
    rules = [[index[pair] for pair in rule.items()] for rule in find_combinations(items.frame, impossible)]

    # No pick can fill a gap in an attribute that the pool does not have.
    in_pool = groups["attribute"].map(items.frame[both.data_size :].notna().any()).to_numpy(bool)
    shares = np.where(in_pool, np.concatenate([_target_shares(items, str(name)) for name in items.frame]), np.nan)
    is_wanted = in_pool & (shares != 0)
    is_wanted[
        [index[pair] for rule in unwanted_ages(items.take(np.arange(both.data_size))) for pair in rule.items()]
    ] = False
    for group in (rule[0] for rule in rules if len(rule) == 1):
        is_wanted[group], shares[group] = False, 0 * shares[group]
    shares /= np.bincount(attribute_of, shares)[attribute_of].clip(1e-12)

    # A group with a target share of 0 stays in the pairs, where it counts against a pick.
    is_paired = is_wanted | (shares == 0)
    is_possible = np.outer(is_paired, is_paired) & (attribute_of[:, None] != attribute_of)
    for pair in (rule for rule in rules if len(rule) == 2):
        is_possible[pair, pair[::-1]] = False
    np.fill_diagonal(is_possible, True)
    min_counts = (threshold or DEFAULT_THRESHOLD) * (is_possible & np.outer(is_wanted, is_wanted))
    counts = _data_counts(both, attribute_of)
    return Targets(attribute_of, shares, min_counts, is_possible, counts, bool(threshold), items.tolerance)


def _target_shares(items: GroupedDataset, name: str) -> np.ndarray:
    """The reference's shares, or else equal ones. Age, binned numbers and the label have none, which is NaN."""
    groups = items.attributes.groups[name]
    size, is_free = (
        len(groups.values.categories),
        name == items.label or groups.binned or items.age_ranges(name) is not None,
    )
    return items.attributes.expected.get(name, np.full(size, np.nan if is_free else 1 / size))


def _data_counts(both: DataAndPool, attribute_of: np.ndarray) -> np.ndarray:
    counts = pair_counts(both.memberships(is_soft=False)[: both.data_size], attribute_of)
    if not both.confusions:
        return counts
    blocks = (both.confusions.get(str(name), np.eye(len(one.cat.categories))) for name, one in both.items.frame.items())
    return corrected_counts(counts, attribute_of, linalg.block_diag(*blocks))
