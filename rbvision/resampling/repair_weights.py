"""REPAIR (Li and Vasconcelos 2019): weights and selects rows so that some features no longer predict the label."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from rbcore.errors import InputError, require_choice, require_range, require_seed
from rbvision.io.feature_matrix import as_matrix

if TYPE_CHECKING:
    from torch.utils.data import Subset, WeightedRandomSampler

RULES = ("class-rank", "rank", "threshold", "sample", "uniform")

_BATCH = 4096
_EPOCHS, _WARMUP_STEPS, _MIN_STEPS = 30, 100, 300
_LEARNING_RATE = 0.05
_INITIAL_STD = 0.4
_TOTAL_LOGIT_STEP = 6.0  # how far a logit moves in all, for each standard deviation of its gradient
# Sets with few rows for each feature are cross-fitted. Their exceptions are so few that a free classifier learns them
# from each other once their weights rise, so it is penalised more and the weights move less far.
_MIN_ROWS_A_FEATURE, _FOLDS = 30, 8
_SMALL_SET_PENALTY, _SMALL_SET_LOGIT_STEP = 50, 2.0


@dataclass(frozen=True)
class Resampling:
    """The weights and the selection that `repair` returns (Li and Vasconcelos 2019).

    Args:
        weights: [rows], from 0 to 1. A row whose label is easy to predict from the features has a low weight.
        selected: The indices of the rows to keep, in ascending order.

    Example:
        >>> resampling = rbvision.repair(features, labels)
        >>> features[resampling.selected]
    """

    weights: np.ndarray
    selected: np.ndarray

    def subset(self, dataset: Any) -> "Subset":
        """Return the selected items as a torch `Subset`.

        Args:
            dataset: A torch data set with one item for each row, in the same order.

        Example:
            >>> DataLoader(resampling.subset(dataset), shuffle=True)
        """
        from torch.utils.data import Subset

        if len(dataset) != len(self.weights):
            raise InputError(f"The data set has {len(dataset):,} items.", f"Give the one of {len(self.weights):,}.")
        return Subset(dataset, self.selected.tolist())

    def sampler(self, generator: Any = None) -> "WeightedRandomSampler":
        """Return a torch sampler that draws as many rows as there are, by their weights and with replacement.

        Args:
            generator: The `torch.Generator` to draw with; by default torch's global one.

        Example:
            >>> DataLoader(dataset, sampler=resampling.sampler())
        """
        from torch.utils.data import WeightedRandomSampler

        return WeightedRandomSampler(self.weights.tolist(), len(self.weights), generator=generator)


def repair(features: Any, labels: Any, keep: float = 0.5, seed: int = 0, *, rule: str = "class-rank") -> Resampling:
    """Lower the weight of the rows whose label a linear classifier predicts from `features`, and select among them.

    This is REPAIR (Li and Vasconcelos 2019).

    Args:
        features: An array or a tensor of [rows, features]: the representation that should not predict the label.
        labels: Each row's class, [rows], of any type.
        keep: The share of the rows to select, up to 1. The rules `threshold` and `sample` ignore it.
        seed: The seed of every random choice, a whole number from 0.
        rule: `class-rank` keeps the highest weights of each class; `rank` the highest of all; `threshold` those of
            0.5 or more; `sample` each row with its weight as the probability; `uniform` a random share, as a control.
            Whatever the rule, every class keeps a row.

    Returns:
        A `Resampling`, with each row's weight in `weights` and the indices of the rows to keep in `selected`.

    Example:
        >>> resampling = rbvision.repair(features, labels, keep=0.5)
        >>> resampling.subset(dataset)
    """
    require_choice("rule", rule, RULES)
    require_range("keep", keep, 1e-9, 1)
    require_seed(seed)
    features, codes = standardised(features), _class_codes(labels)
    if len(features) != len(codes):
        raise InputError(f"There are {len(codes):,} labels for {len(features):,} rows.", "Give one for each.")
    rng = np.random.default_rng(seed)
    logits = _weight_logits(features, codes, rng)
    return Resampling(special.expit(logits), select_rows(logits, codes, rule, keep, rng))


def select_rows(logits: np.ndarray, codes: np.ndarray, rule: str, keep: float, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(len(codes))  # so that ties fall at random
    score = pd.Series(rng.random(len(codes)) if rule == "uniform" else logits).iloc[order]
    rank_in_class = score.groupby(codes[order]).rank(ascending=False, method="first").sort_index().to_numpy()
    if rule == "class-rank":
        kept = rank_in_class <= np.round(keep * np.bincount(codes))[codes]
    elif rule in ("rank", "uniform"):
        kept = score.rank(ascending=False, method="first").sort_index().to_numpy() <= round(keep * len(codes))
    else:
        kept = special.expit(logits) >= (0.5 if rule == "threshold" else rng.random(len(codes)))
    return np.flatnonzero(kept | (rank_in_class == 1))


def refill_cells(conditions: np.ndarray, labels: pd.Series, weights: pd.Series, selected: pd.Series) -> pd.Series:
    """Select more rows, so that no class loses all those that meet a condition, or all those that do not.

    Rows with the same yes-or-no features rank together, so a cut can drop a whole cell. It gets back its highest
    weights, up to the share that the selection as a whole has.
    """
    for is_met in conditions.T:
        kept, shares = selected.groupby(labels).sum(), pd.Series(is_met[selected]).value_counts(normalize=True)
        due = np.ceil(kept[labels].to_numpy() * shares.reindex(is_met, fill_value=0).to_numpy()).clip(min=1)
        ranks = weights.groupby([labels, is_met]).rank(ascending=False, method="first")
        selected = selected | (~selected.groupby([labels, is_met]).transform("any") & (ranks <= due))
    return selected


def standardised(features: Any) -> np.ndarray:
    """The features as float32, with a mean of 0 and a standard deviation of 1 in each column that varies."""
    values = as_matrix(features, "features", np.float32)
    values -= values.mean(axis=0, dtype=float).astype(np.float32)
    std = np.sqrt(np.einsum("ij,ij->j", values, values, dtype=float) / len(values))
    values /= np.where(std > 1e-6 * std.max(initial=0), std, np.inf).astype(np.float32)
    return values


def _class_codes(labels: Any) -> np.ndarray:
    cells = np.array(labels.tolist() if hasattr(labels, "tolist") else list(labels), object)
    codes = pd.factorize(cells)[0] if cells.ndim == 1 else np.array([-1])
    if codes.min(initial=0) < 0 or codes.max(initial=0) < 1:
        raise InputError("The labels are not one class for each row, of two classes or more.", "Give such labels.")
    return codes


def _weight_logits(features: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Alternate between fitting the classifier and moving the weights to raise its loss over the labels' entropy.

    With few rows for its features, a classifier learns the exceptions by heart, so that they look easy and are dropped.
    There is then a classifier for each fold, and a row's loss is that of the one that was fitted without it.
    """
    import torch

    (rows, width), batches = features.shape, -(-len(codes) // _BATCH)
    epochs, warm_up = max(_EPOCHS, _MIN_STEPS // batches), -(-_WARMUP_STEPS // batches)
    inputs, targets = torch.from_numpy(features), torch.from_numpy(codes)
    # From equal weights, rows that hardly differ would be ranked by noise in the features, and a selection by that
    # rank would make the noise give the label away.
    logits = torch.from_numpy(_INITIAL_STD * rng.standard_normal(rows, np.float32))
    is_small = rows < _MIN_ROWS_A_FEATURE * width
    folds, step = (_FOLDS, _SMALL_SET_LOGIT_STEP) if is_small else (1, _TOTAL_LOGIT_STEP)
    # Without a penalty, more features than rows would fit every row, and leave nothing to rank by.
    strength = max(1, width / 64) * (_SMALL_SET_PENALTY if is_small else 1) / (2 * rows)
    fold = torch.from_numpy(_stratified_folds(codes, folds, rng))
    is_fitted = (fold[:, None] != torch.arange(folds)) | (not is_small)
    with torch.enable_grad():
        coefficients = torch.zeros(width, int(codes.max()) + 1, folds, requires_grad=True)
        intercepts = torch.zeros(coefficients.shape[1:], requires_grad=True)
        # Many features move a score further in one step than a few do.
        rate = _LEARNING_RATE * min(1, 8 / width**0.5) * (4 if width <= 16 else 1)
        optimiser = torch.optim.Adam([coefficients, intercepts], rate)
        for epoch in range(warm_up + epochs):
            weights, losses = logits.sigmoid(), torch.empty(rows)
            for batch in torch.from_numpy(rng.permutation(rows)).tensor_split(batches):
                scores = torch.tensordot(inputs[batch], coefficients, 1) + intercepts
                loss = torch.nn.functional.cross_entropy(
                    scores, targets[batch, None].expand(-1, folds), reduction="none"
                )
                penalty = coefficients.square().sum() * strength
                fitted = weights[batch, None] * is_fitted[batch]
                optimiser.zero_grad()
                (((fitted * loss).sum(dim=0) / fitted.sum(dim=0).clamp(min=1e-12)).sum() + penalty).backward()
                optimiser.step()
                losses[batch] = loss.detach().gather(1, fold[batch, None])[:, 0]
            if epoch >= warm_up:
                shares = torch.bincount(targets, weights) / weights.sum()
                risk, entropy = (weights * losses).sum() / weights.sum(), torch.special.entr(shares).sum()
                gradient = weights * (1 - weights) * (losses + risk / entropy * shares.log()[targets])
                logits += step / epochs * gradient / gradient.square().mean().sqrt().clamp(min=1e-12)
    return logits.double().numpy()


def _stratified_folds(codes: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Unlike scikit-learn's, it takes classes of any size."""
    order = np.lexsort((rng.random(len(codes)), codes)) if folds > 1 else np.arange(len(codes))
    return np.argsort(order) % folds
