"""Decides whether an AUC differs from chance, significantly and by enough to matter."""

from collections.abc import Mapping
from typing import TypeVar

from rbcore.stats.auc import Estimate

CHANCE = 0.5
_MIN_EFFECT = 0.1

Key = TypeVar("Key")


def differs_from_chance(auc: Estimate, alpha: float) -> bool:
    """Whether the AUC differs from 0.5, on either side, at the significance level `alpha`."""
    return auc.differs_from(CHANCE, alpha)


def far_from_chance(auc: Estimate, alpha: float) -> bool:
    """Whether the AUC differs from 0.5 significantly, and by more than 0.1."""
    return abs(auc.value - CHANCE) > _MIN_EFFECT and differs_from_chance(auc, alpha)


def furthest_from_chance(aucs: Mapping[Key, Estimate]) -> Key:
    return max(aucs, key=lambda key: abs(aucs[key].value - CHANCE))
