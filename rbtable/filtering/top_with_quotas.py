"""The k rows with the highest total score among which each group has its quota."""

import numpy as np


def top_with_quotas(scores: np.ndarray, members: np.ndarray, quotas: np.ndarray, k: int) -> np.ndarray | None:
    """The chosen rows, best first, or None if no k rows meet the quotas.

    Args:
        scores: Each row's score, which is finite.
        members: [groups, rows]: which rows each group has. The groups may overlap.
    """
    order = np.argsort(-scores, kind="stable")
    members, is_chosen = members[:, order], np.zeros(len(order), bool)
    if k > len(order) or (members.sum(axis=1) < quotas).any():
        return None
    if members[quotas > 0].sum(axis=0).max(initial=0) <= 1:
        is_chosen = (members & (members.cumsum(axis=1) <= quotas[:, None])).any(axis=0)
        if is_chosen.sum() > k:
            return None
        is_chosen[np.flatnonzero(~is_chosen)[: k - is_chosen.sum()]] = True
        return order[is_chosen]
    from scipy.optimize import LinearConstraint, milp

    # The quotas displace at most their sum of the best rows. Of rows in the same groups, only the best can step in.
    settled = max(0, k - int(quotas.sum()))
    is_chosen[:settled] = True
    kinds = np.unique(members[:, settled:], axis=1, return_inverse=True)[1]
    rows = settled + np.concatenate([np.flatnonzero(kinds == kind)[: k - settled] for kind in np.unique(kinds)])
    constraints = [
        LinearConstraint(members[:, rows].astype(float), quotas - members[:, :settled].sum(axis=1)),
        LinearConstraint(np.ones(len(rows)), k - settled, k - settled),
    ]
    costs = (scores[order[rows]].max() - scores[order[rows]]) / (np.ptp(scores[order[rows]]) or 1)
    result = milp(costs, constraints=constraints, integrality=1, bounds=(0, 1), options={"mip_rel_gap": 0})
    if not result.success:
        return None
    is_chosen[rows[result.x > 0.5]] = True
    return order[is_chosen]
