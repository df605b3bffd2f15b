"""The one implementation of `select`, which the commands for tables, texts and images share."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_choice, require_range, require_seed
from rbcore.report.builder import ReportBuilder
from rbcore.wording import counted
from rbtable.acquisition.error_driven import Task, limited_data, min_max_sampling, slice_tuner
from rbtable.acquisition.findings.accuracy import check_accuracy
from rbtable.acquisition.findings.filled_gaps import check_filled_gaps
from rbtable.acquisition.findings.sources import check_sources
from rbtable.acquisition.gap_filling import Targets, fill_gaps
from rbtable.acquisition.pool import DataAndPool
from rbtable.acquisition.target_rules import find_targets
from rbtable.coverage.collection_plan import ImpossibleRules
from rbtable.io.distinct_rows import DistinctRows
from rbtable.io.grouping import describe_groups

EQUAL, MIN_MAX, SLICE_TUNER = STRATEGIES = ("equal", "min-max", "slice-tuner")
CHECK_ORDER = ("selection", "unfilled", "accuracy", "sources")


@dataclass(frozen=True)
class SelectOptions:
    """The options that every `select` has. `rbtable.select` describes them."""

    budget: int
    strategy: str
    label: str | None
    source: str | None
    costs: Mapping[str, float] | None
    threshold: int | None
    impossible: ImpossibleRules
    seed: int

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> "SelectOptions":
        return cls(**{name: arguments[name] for name in cls.__annotations__})

    def __post_init__(self) -> None:
        if not isinstance(self.budget, numbers.Integral) or self.budget < 1:
            raise InputError(f"The budget is {self.budget!r}.", "Give a whole number of items, 1 or more.")
        require_choice("strategy", self.strategy, STRATEGIES)
        require_range("threshold", self.threshold, 1)
        require_seed(self.seed)
        if self.strategy != EQUAL and self.label is None:
            raise InputError(f"{self.strategy} follows a model's errors, so it needs classes.", "Give --label.")
        if self.costs and self.source is None:
            raise InputError("--cost is for the sources of the pool.", "Name their column with --source.")
        if not all(0 < cost < math.inf for cost in (self.costs or {}).values()):
            raise InputError("A source's cost is not above 0.", "Give the cost of one draw from each.")

    def require_pool(self, size: int, name: str, unit: str) -> None:
        """With sources, the pool may be only a sample of them, and the plan is for the whole budget."""
        if self.budget > size and self.source is None:
            raise InputError(
                f"The budget is {self.budget:,}, but {name} has only {counted(size, unit)}.",
                "Lower --budget, or give a larger pool.",
            )

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("budget", "strategy", "label", "source", "threshold", "seed")}


def select_items(
    builder: ReportBuilder, both: DataAndPool, options: SelectOptions, audit_command: str | None
) -> np.ndarray:
    """Add the tables and the findings, and return the positions in the pool of the selected items, best first."""
    both.require_same_spellings()
    rng, targets = np.random.default_rng(options.seed), find_targets(both, options.threshold, options.impossible)
    available = rng.permutation(np.flatnonzero(~both.is_copy))
    task, slice_names = _task(both, rng) if options.label else (None, [])
    if task is None or options.strategy == EQUAL:
        picked, details = _by_gaps(both, targets, available, options.budget)
    else:
        pool = available + both.data_size
        if options.strategy == MIN_MAX and (task.labels[pool] < 0).all():
            raise InputError(
                "min-max retrains on what it picks, but the pool has no labels.", "Use --strategy slice-tuner."
            )
        items = (min_max_sampling if options.strategy == MIN_MAX else slice_tuner)(task, pool, options.budget, rng)
        picked, details = items - both.data_size, {"gap": [slice_names[number] for number in task.slices[items]]}
    builder.tables["selected"] = both.keys.iloc[picked].reset_index(drop=True).assign(**details).astype({"gap": "str"})
    at_random = rng.permutation(available)[: len(picked)]
    check_filled_gaps(builder, both, targets, picked, options.budget, audit_command)
    if task is not None:
        check_accuracy(
            builder,
            task,
            slice_names,
            {"after": picked + both.data_size, "random": at_random + both.data_size},
            both.unit,
        )
    if both.sources is not None:
        check_sources(builder, both, targets, options.budget, options.costs or {})
    return picked


def _by_gaps(
    both: DataAndPool, targets: Targets, available: np.ndarray, budget: int
) -> tuple[np.ndarray, dict[str, Any]]:
    """Items with the same known groups are one candidate, whose items are taken in the random order of `available`."""
    memberships = both.memberships(is_soft=True)
    kinds = np.arange(len(available))
    if not both.probabilities and len(available):
        kinds = pd.factorize(DistinctRows.from_frame(both.items.frame.iloc[available + both.data_size]).inverse)[0]
    candidates = memberships[available[np.unique(kinds, return_index=True)[1]] + both.data_size]
    picks = fill_gaps(candidates, np.bincount(kinds), targets, budget)
    starts = np.cumsum(np.bincount(kinds)) - np.bincount(kinds)
    turns = pd.Series(picks.candidates).groupby(picks.candidates).cumcount().to_numpy()
    picked = available[np.argsort(kinds, kind="stable")][starts[picks.candidates] + turns]
    names = {gap: both.describe(*gap) if gap[0] >= 0 else None for gap in set(map(tuple, picks.gaps.tolist()))}
    details: dict[str, Any] = {"gap": [names[first, second] for first, second in picks.gaps.tolist()]}
    return picked, details | ({"confidence": picks.probabilities.round(3)} if both.probabilities else {})


def _task(both: DataAndPool, rng: np.random.Generator) -> tuple[Task, list[str]]:
    """The classification task, and the name of each slice."""
    frame, label = both.items.frame, both.items.label
    assert both.vectors is not None and label is not None
    groups, labels = frame.drop(columns=label), frame[label].cat.codes.to_numpy(int)
    data = limited_data(labels, both.data_size, rng)
    if len(np.unique(labels[data])) < 2:
        raise InputError(
            f"The data has under two classes of {label}.", "Name a column of classes, or leave --label out."
        )
    by_slice = groups.groupby(list(groups), observed=True)
    names = [describe_groups(dict(zip(groups, key, strict=True))) for key, _ in by_slice]
    if not names:
        raise InputError(f"No {both.unit} has a group of every attribute.", "Name fewer with --columns.")
    return Task(both.vectors, labels, by_slice.ngroup().fillna(-1).to_numpy(int), data), names
