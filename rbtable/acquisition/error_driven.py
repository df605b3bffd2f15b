"""Spends a budget where a linear model errs.

The methods are min-max sampling (Abernethy et al. 2022; Shekhar et al. 2021) and Slice Tuner (Tae and Whang 2021).
A slice is a combination of groups.
"""

import heapq
from dataclasses import dataclass

import numpy as np

from rbcore.parallel import single_threaded_fit

_FOLDS, _ROUNDS, _MAX_ROWS = 3, 10, 20_000
_CURVE_SHARES = (0.125, 0.25, 0.5, 1.0)
_TUNER_ROUNDS, _MIN_CURVE_SIZE = 4, 30
_MIN_EXPONENT, _MAX_EXPONENT = 0.01, 1.0
_OPTIMISM = 0.5
_MIN_PROBABILITY = 1e-6


@dataclass(frozen=True, eq=False)
class Task:
    """The data's items and then the pool's.

    Attributes:
        labels, slices: Each item's class and slice, or -1.
        data: The data's items that have a class, in random order.
    """

    features: np.ndarray
    labels: np.ndarray
    slices: np.ndarray
    data: np.ndarray

    @property
    def num_slices(self) -> int:
        return int(self.slices.max()) + 1

    def sizes(self, items: np.ndarray) -> np.ndarray:
        return np.bincount(self.slices[items][self.slices[items] >= 0], minlength=self.num_slices)

    def predict(self, tested: np.ndarray, added: np.ndarray, share: float = 1.0) -> np.ndarray:
        """Probabilities of [tested, classes]. Each fold's model trains on a `share` of the rest, and on `added`."""
        from sklearn.linear_model import LogisticRegression

        probs, folds = np.zeros((len(tested), self.labels.max() + 1)), np.arange(len(tested)) % _FOLDS
        for fold in range(min(_FOLDS, len(tested))):
            train = tested[folds != fold]
            train = np.append(train[: max(1, round(share * len(train)))], added[self.labels[added] >= 0])
            classes, rows = np.unique(self.labels[train]), np.flatnonzero(folds == fold)
            if len(classes) < 2:
                probs[np.ix_(rows, classes)] = 1
                continue
            with single_threaded_fit():
                model = LogisticRegression(max_iter=200).fit(self.features[train], self.labels[train])
            probs[np.ix_(rows, classes)] = model.predict_proba(self.features[tested[rows]])
        return probs

    def losses(self, tested: np.ndarray, share: float = 1.0) -> np.ndarray:
        """Each slice's cross-validated log loss. A slice without items has that of a guess."""
        probs = self.predict(tested, tested[:0], share)
        losses = -np.log(np.maximum(probs[np.arange(len(tested)), self.labels[tested]], _MIN_PROBABILITY))
        known, sizes = self.slices[tested] >= 0, self.sizes(tested)
        totals = np.bincount(self.slices[tested][known], losses[known], self.num_slices)
        return np.where(sizes > 0, totals / np.maximum(sizes, 1), np.log(probs.shape[1]))


def limited_data(labels: np.ndarray, data_size: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(np.flatnonzero(labels[:data_size] >= 0))[:_MAX_ROWS]


def min_max_sampling(task: Task, pool: np.ndarray, budget: int, rng: np.random.Generator) -> np.ndarray:
    """In each of ten rounds, take items of the slice with the highest loss, with a bonus for a small slice."""
    pool, picked = pool[(task.slices[pool] >= 0) & (task.labels[pool] >= 0)], pool[:0]
    for size in filter(None, map(len, np.array_split(np.arange(budget), _ROUNDS))):
        items = rng.permutation(np.append(task.data, picked))
        sizes = task.sizes(items)
        priorities = task.losses(items) + _OPTIMISM / np.sqrt(np.maximum(sizes, 1e-6))
        order = np.argsort(-priorities[task.slices[pool]], kind="stable")
        picked, pool = np.append(picked, pool[order[:size]]), pool[np.sort(order[size:])]
    return picked


def slice_tuner(task: Task, pool: np.ndarray, budget: int, rng: np.random.Generator) -> np.ndarray:
    """Fit each slice's learning curve on nested subsets, and lower the losses and their spread most.

    If the pool has labels, the budget is spent in rounds, and the curves are fitted again with what was picked.
    """
    pool, picked = pool[task.slices[pool] >= 0], pool[:0]
    rounds = _TUNER_ROUNDS if (task.labels[pool] >= 0).all() else 1
    for size in filter(None, map(len, np.array_split(np.arange(budget), rounds))):
        items = rng.permutation(np.append(task.data, picked))
        log_losses = np.log(np.maximum([task.losses(items, share) for share in _CURVE_SHARES], _MIN_PROBABILITY))
        slopes, intercepts = np.polyfit(np.log(_CURVE_SHARES), log_losses, 1, w=np.sqrt(_CURVE_SHARES))
        # A slice with few items has no curve of its own yet, so it is taken to learn as the root of its size.
        sizes = task.sizes(items)
        exponents = np.where(sizes < _MIN_CURVE_SIZE, 0.5, np.clip(-slopes, _MIN_EXPONENT, _MAX_EXPONENT))
        order = allocate(np.exp(intercepts), exponents, np.maximum(sizes, 1), task.sizes(pool), size)
        queues = [iter(pool[task.slices[pool] == number]) for number in range(task.num_slices)]
        picked = np.append(picked, np.array([next(queues[number]) for number in order], int))
        pool = pool[~np.isin(pool, picked)]
    return picked


def allocate(
    losses: np.ndarray, exponents: np.ndarray, sizes: np.ndarray, supply: np.ndarray, budget: int
) -> list[int]:
    """The slice of each item to add. The objective is convex, so adding them greedily is optimal.

    With d more items, a slice's loss is L = loss × (1 + d / size) ** -exponent. The objective is the sum over the
    slices of L + max(0, L / A - 1), where A is the mean loss of the other slices now.
    """
    others = (losses.sum() - losses) / max(1, len(losses) - 1) + 1e-12

    def change(number: int, added: int) -> float:
        before, after = losses[number] * (1 + np.array([added, added + 1]) / sizes[number]) ** -exponents[number]
        return after - before + max(0, after / others[number] - 1) - max(0, before / others[number] - 1)

    heap, order = sorted((change(number, 0), number, 0) for number in np.flatnonzero(supply).tolist()), list[int]()
    while heap and len(order) < budget:
        _, number, added = heapq.heappop(heap)
        order.append(number)
        if added + 1 < supply[number]:
            heapq.heappush(heap, (change(number, added + 1), number, added + 1))
    return order
