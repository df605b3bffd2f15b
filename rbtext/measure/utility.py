"""How good vectors are: agreement with people's similarity ratings, and analogies."""

import numpy as np
from scipy.stats import rankdata

_RESAMPLES = 500
_BLOCK = 64


def rank_correlations(ratings: np.ndarray, similarities: np.ndarray, seed: int) -> np.ndarray:
    """Spearman's correlation on all pairs, then on bootstrap samples of them. A seed fixes the samples."""
    rows = np.random.default_rng(seed).integers(len(ratings), size=(_RESAMPLES + 1, len(ratings)))
    rows[0] = np.arange(len(ratings))
    first, second = (rankdata(values[rows], axis=1) - (len(ratings) + 1) / 2 for values in (ratings, similarities))
    return (first * second).sum(axis=1) / np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1)).clip(1e-12)


def solved_analogies(vectors: np.ndarray, questions: np.ndarray) -> np.ndarray:
    """For each row a, b, c, d of `questions`: is d the nearest of the unit `vectors` to b - a + c, those aside?"""
    asked, places = np.unique(questions[:, :3], return_inverse=True)
    similarity, places = vectors[asked] @ vectors.T, places.reshape(-1, 3)
    answers = np.empty(len(questions), int)
    for start in range(0, len(questions), _BLOCK):
        block = slice(start, start + _BLOCK)
        scores = similarity[places[block, 1]] - similarity[places[block, 0]] + similarity[places[block, 2]]
        np.put_along_axis(scores, questions[block, :3], -np.inf, axis=1)
        answers[block] = scores.argmax(axis=1)
    return answers == questions[:, 3]


def mean_resamples(outcomes: np.ndarray, seed: int) -> np.ndarray:
    """The mean of all outcomes, then of bootstrap samples of them, as `rank_correlations` has it."""
    random = np.random.default_rng(seed)
    resampled = [outcomes[random.integers(len(outcomes), size=len(outcomes))].mean() for _ in range(_RESAMPLES)]
    return np.array([outcomes.mean(), *resampled])
