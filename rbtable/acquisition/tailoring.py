"""Distribution tailoring (Nargesian et al. 2021), and the feasibility of target shares (Niss et al. 2022)."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from scipy import special

from rbcore.errors import InputError, require_range, require_seed
from rbcore.stats.intervals import ALPHA
from rbcore.wording import listed

_SHARPENING = 4.0  # plain Thompson sampling explores more than a few thousand draws can repay
_BISECTIONS = 40


class SourcePlanner:
    """Says which source to draw from next, to collect enough of each group at the least cost (Nargesian et al. 2021).

    It follows the cheapest plan for what is still needed, which is a linear programme. Where the sources' shares are
    not given, it learns them from the draws, and plans for a sample from their posterior (Thompson sampling).

    Args:
        needs: How many items of each group to collect.
        costs: The cost of one draw from each source.
        shares: For each source, each group's share of its items, if that is known.
        seed: The seed of the choices.

    Attributes:
        remaining: What is still needed of each group.
        spent: The cost of the recorded draws.

    Example:
        >>> shares = {"web": {"f": 0.1, "m": 0.9}, "studio": {"f": 0.6, "m": 0.4}}
        >>> planner = rbtable.SourcePlanner({"f": 30, "m": 10}, {"web": 1, "studio": 3}, shares)
        >>> planner.plan().round().to_dict()
        {'web': 0.0, 'studio': 50.0}
    """

    def __init__(
        self,
        needs: Mapping[Hashable, int],
        costs: Mapping[Hashable, float],
        shares: Mapping[Hashable, Mapping[Hashable, float]] | None = None,
        *,
        seed: int = 0,
    ) -> None:
        require_seed(seed)
        self.remaining, self.spent, self._sources = dict(needs), 0.0, list(costs)
        self._costs, self._rng = (
            np.array([costs[source] for source in self._sources], float),
            np.random.default_rng(seed),
        )
        if not (
            len(self._costs)
            and (np.isfinite(self._costs) & (self._costs > 0)).all()
            and min(self.remaining.values(), default=-1) >= 0
        ):
            raise InputError("It takes sources with costs above 0, and groups with needs of 0 or more.", "Give both.")
        self._counts = np.zeros((len(self._sources), len(self.remaining) + 1))  # the last column is any other group
        self._shares = None
        if shares is not None:
            if absent := [source for source in self._sources if source not in shares]:
                raise InputError(f"shares has nothing for {listed(absent)}.", "Give every source's shares, or none.")
            self._shares = np.array(
                [[dict(shares[source]).get(group, 0) for group in self.remaining] for source in self._sources], float
            )
            if not ((self._shares >= 0).all() and (self._shares.sum(axis=1) < 1.001).all()):
                raise InputError("A source's shares are below 0, or add up to over 1.", "Give fractions.")

    def plan(self) -> pd.Series:
        """The cheapest draws whose expected items meet what is still needed. With known shares, no policy costs less.

        Returns:
            The number of draws from each source, by the known shares or by their estimates so far.

        Example:
            >>> rbtable.SourcePlanner({"f": 5}, {"web": 1}, {"web": {"f": 0.1}}).plan().round().tolist()
            [50.0]
        """
        shares = np.divide(*self._posterior()) if self._shares is None else self._shares
        return pd.Series(self._cheapest(shares), pd.Index(self._sources, tupleize_cols=False))

    def next_source(self) -> Hashable | None:
        """Choose the source of the next draw, or of a small batch.

        Returns:
            The source, or None once every need is met.

        Example:
            >>> rbtable.SourcePlanner({"f": 5}, {"web": 1}).next_source()
            'web'
        """
        if not any(self.remaining.values()):
            return None
        shares = self._shares
        if shares is None:
            hits, draws = self._posterior()
            shares = self._rng.gamma(hits * _SHARPENING, 1 / (draws * _SHARPENING)).clip(1e-7)
        plan = self._cheapest(shares)
        return self._sources[self._rng.choice(len(plan), p=plan / plan.sum())]

    def record(self, source: Hashable, group: Hashable) -> bool:
        """Take in one draw.

        Args:
            source: Where the item came from.
            group: Its group, which may be one that is not needed.

        Returns:
            Whether the item was needed. Discard it otherwise.

        Example:
            >>> rbtable.SourcePlanner({"f": 5}, {"web": 1}).record("web", "m")
            False
        """
        if source not in self._sources:
            raise InputError(f"{source!r} is not a source.", f"These are: {listed(self._sources, 20)}.")
        row, is_needed = self._sources.index(source), self.remaining.get(group, 0) > 0
        self._counts[row, list(self.remaining).index(group) if group in self.remaining else -1] += 1
        self.spent += float(self._costs[row])
        if is_needed:
            self.remaining[group] -= 1
        return is_needed

    def can_reach(self, target: Mapping[Hashable, float], tolerance: float = 0.05) -> bool | None:
        """Whether some mixture of the sources has the target shares, with nothing discarded (Niss et al. 2022).

        Args:
            target: The share of each of these groups, which are among those of `needs`.
            tolerance: How far each share may be from its target.

        Returns:
            True or False, or None while the recorded draws do not decide it. With 95% confidence no answer is ever
            wrong, however often you ask.

        Example:
            >>> rbtable.SourcePlanner({"f": 5}, {"web": 1}, {"web": {"f": 0.1}}).can_reach({"f": 0.5})
            False
        """
        require_range("tolerance", tolerance, 0, 1)
        if not target or not set(target) <= set(self.remaining):
            raise InputError(
                "target names no group, or one that is not among the needs.",
                f"These are: {listed(self.remaining, 20)}.",
            )
        columns, shares = [list(self.remaining).index(group) for group in target], np.array(list(target.values()))
        if self._shares is not None:
            return can_reach(self._shares[:, columns], self._shares[:, columns], shares, tolerance)
        return can_reach(
            *confidence_sequence(self._counts[:, columns], self._counts.sum(axis=1, keepdims=True)), shares, tolerance
        )

    def _posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """The gamma posterior of each share, as hits and draws. The prior is one hit, at the rate of all sources."""
        overall = (self._counts.sum(axis=0) + 1) / (self._counts.sum() + self._counts.shape[1])
        return self._counts[:, :-1] + 1, self._counts.sum(axis=1, keepdims=True) + 1 / overall[:-1]

    def _cheapest(self, shares: np.ndarray) -> np.ndarray:
        needs = np.array(list(self.remaining.values()), float)
        if lacking := [
            group
            for group, need, column in zip(self.remaining, needs, shares.T, strict=True)
            if need and not column.any()
        ]:
            raise InputError(f"No source has {listed(lacking)}.", "Add a source that does, or drop that need.")
        return cheapest_draws(shares, self._costs, needs)


def cheapest_draws(shares: np.ndarray, costs: np.ndarray, needs: np.ndarray) -> np.ndarray:
    """The draws from each source that meet the needs in expectation. `shares` is [sources, groups]."""
    from scipy.optimize import linprog

    return linprog(costs, -shares.T, -needs).x.clip(0)


def mixture_distance(above: np.ndarray, below: np.ndarray, target: np.ndarray) -> float:
    """How far, in the best mixture of the sources, a share in `above` exceeds its target or `below` falls short."""
    from scipy.optimize import linprog

    sources, excess = len(above), np.vstack([above.T, -below.T])
    constraints = np.column_stack([excess, -np.ones(len(excess))]), np.append(target, -target)
    return float(linprog([0] * sources + [1], *constraints, [[1] * sources + [0]], [1]).fun)


def can_reach(low: np.ndarray, high: np.ndarray, target: np.ndarray, tolerance: float) -> bool | None:
    """True if a mixture is close enough for all shares within the bounds, and False if none is for any."""
    if mixture_distance(high, low, target) <= tolerance + 1e-9:
        return True
    return False if mixture_distance(low, high, target) > tolerance + 1e-9 else None


def confidence_sequence(hits: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on all the shares that hold at every sample size at once (Robbins 1970)."""
    misses, bounds = totals - hits, []
    limit = np.log(ALPHA / hits.size) + special.betaln(hits + 1, misses + 1)
    for end in (0.0, 1.0):
        inside, outside = hits / np.maximum(totals, 1), np.full(hits.shape, end)
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            is_inside = special.xlogy(hits, middle) + special.xlog1py(misses, -middle) > limit
            inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
        bounds.append(outside)
    return bounds[0], bounds[1]
