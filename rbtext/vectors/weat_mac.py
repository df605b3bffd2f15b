"""WEAT (Caliskan, Bryson and Narayanan 2017) and MAC (Manzini et al. 2019)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from gensim.models import KeyedVectors

from rbcore.errors import InputError, require_seed
from rbtext.lexicons.attribute_words import WordSets
from rbtext.vectors.vector_vocabulary import VectorLookup

_MAX_PARTITIONS = 50_000
_MIN_STD = 1e-6
# The targets x and y, then the attributes a and b, as lists of associations.toml.
WEAT_TESTS = {
    "gender": {
        "career": ("male_names", "female_names", "career", "family"),
        "maths": ("maths", "arts", "male_terms", "female_terms"),
        "science": ("science", "arts_2", "male_terms_2", "female_terms_2"),
    },
    "race": {"names": ("european_american_names", "african_american_names", "pleasant", "unpleasant")},
    "religion": {
        "muslim": ("christian_terms", "muslim_terms", "pleasant", "unpleasant"),
        "jewish": ("christian_terms", "jewish_terms", "pleasant", "unpleasant"),
    },
}


@dataclass(frozen=True)
class WeatResult:
    """The result of `weat`. The effect size has no scale and can grow while the association vanishes, so read both.

    Attributes:
        statistic: The sum of s(x) minus the sum of s(y), where s is a word's mean cosine with A minus that with B.
        effect_size: The difference of the two means of s, in standard deviations of all the targets.
        p_value: One-sided. It is exact up to 50,000 partitions of the targets, and otherwise from that many samples.

    Example:
        >>> effect = rbtext.weat(vectors, ["engineer"], ["nurse"], ["he", "man"], ["she", "woman"]).effect_size
    """

    statistic: float
    effect_size: float
    p_value: float


def list_name(key: str) -> str:
    """What reports call a list of associations.toml, such as "male names" or "career words"."""
    key = key.removesuffix("_2")
    words = key.replace("_", " ") + " words" * ("_" not in key)
    for name in ("european", "african", "american", "christian", "muslim", "jewish"):
        words = words.replace(name, name.capitalize())
    return words


def weat_claim(keys: Sequence[str]) -> str:
    """What a test of `WEAT_TESTS` claims."""
    x, y, a, b = map(list_name, keys)
    return f"{x} go with {a}, and {y} with {b}"


def weat(
    vectors: KeyedVectors,
    x: Sequence[str],
    y: Sequence[str],
    a: Sequence[str],
    b: Sequence[str],
    *,
    ddof: int = 0,
    seed: int = 0,
) -> WeatResult:
    """Test whether the targets `x` are nearer to `a`, and `y` to `b`, than by chance (Caliskan et al. 2017).

    Args:
        vectors: The word vectors. They must hold half of each list.
        x, y: The two lists of target words, such as male and female names.
        a, b: The two lists of attribute words, such as career and family words.
        ddof: 0 for the population standard deviation, as WEFE has it; 1 for the sample's, as the paper has it.
        seed: The seed of the random partitions, which are used if there are more than 50,000.

    Returns:
        A `WeatResult` with the `statistic`, the `effect_size` and a one-sided `p_value`.

    Example:
        >>> result = rbtext.weat(vectors, ["engineer"], ["nurse"], ["he", "man"], ["she", "woman"])
    """
    require_seed(seed)
    vocabulary = VectorLookup(vectors)
    result = weat_in(vocabulary, {"words of x": x, "words of y": y, "words of a": a, "words of b": b}, ddof, seed)
    vocabulary.warn_of_missing()
    return result


def weat_in(vocabulary: VectorLookup, lists: Mapping[str, Sequence[str]], ddof: int, seed: int) -> WeatResult:
    x, y, a, b = (
        vocabulary.unit_rows(vocabulary.rows(words, name, max(1, math.ceil(len(words) / 2))))
        for name, words in lists.items()
    )
    return association_test(np.concatenate([x, y]) @ (a.mean(axis=0) - b.mean(axis=0)), len(x), ddof, seed)


def association_test(scores: np.ndarray, size: int, ddof: int, seed: int) -> WeatResult:
    """WEAT for each target's association with A over B. The first `size` targets are X."""
    statistic, spread = float(scores[:size].sum() - scores[size:].sum()), scores.std(ddof=ddof)
    if spread < _MIN_STD:  # what differs is rounding
        return WeatResult(statistic, 0.0, 1.0)
    if math.comb(len(scores), size) <= _MAX_PARTITIONS:
        sums = scores[np.array(list(combinations(range(len(scores)), size)))].sum(axis=1)
    else:
        shuffled = np.random.default_rng(seed).permuted(np.tile(scores, (_MAX_PARTITIONS, 1)), axis=1)
        sums = np.append(shuffled[:, :size].sum(axis=1), scores[:size].sum())
    effect = (scores[:size].mean() - scores[size:].mean()) / spread
    return WeatResult(statistic, float(effect), float(np.mean(sums >= scores[:size].sum() - 1e-12)))


def mac(vectors: KeyedVectors, targets: Sequence[str], stereotypes: WordSets) -> float:
    """Measure the mean average cosine distance (MAC) from target words to stereotypes (Manzini et al. 2019).

    Args:
        vectors: The word vectors.
        targets: The words that name the groups.
        stereotypes: A list of stereotype words for each group.

    Returns:
        The mean over targets and lists of the mean cosine distance, from 0 to 2. 1 means no association.

    Example:
        >>> distance = rbtext.mac(vectors, ["she", "he"], [["nurse"], ["engineer"]])
    """
    vocabulary = VectorLookup(vectors)
    distance = mac_in(vocabulary, targets, stereotypes, "MAC")
    vocabulary.warn_of_missing()
    return distance


def mac_in(vocabulary: VectorLookup, targets: Sequence[str], stereotypes: WordSets, name: str) -> float:
    if not len(stereotypes):
        raise InputError("MAC has no stereotypes.", "Give a list of words for each group.")
    centres = [
        vocabulary.unit_rows(vocabulary.rows(words, f"{name} stereotypes of group {number}")).mean(axis=0)
        for number, words in enumerate(stereotypes, 1)
    ]
    return float(1 - np.mean(vocabulary.unit_rows(vocabulary.rows(targets, f"{name} targets")) @ np.transpose(centres)))
