"""Each group's share of a corpus's texts and mentions, with intervals that allow for clustering."""

from functools import partial

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.lexicons.lexicon import Lexicon
from rbcore.names import find_column, group_key
from rbcore.stats.intervals import ALPHA, design_effect, share_interval
from rbcore.wording import listed
from rbtable.io.reference import Reference
from rbtable.representation.share_verdicts import attribute_alpha, is_under
from rbtext.corpus.corpus_stats import CorpusStats

PARITY = {"female": 0.5, "male": 0.5}
_MENTION_COLUMNS = ("mention_share", "mention_low", "mention_high", "expected", "verdict")


def expected_shares(lexicon: Lexicon, reference: Reference) -> pd.Series:
    """By group, its expected share of the mentions of the compared groups. Only female and male have a default."""
    keys = lexicon.groups["group"].map(group_key)
    expected = pd.Series(np.nan, lexicon.groups.index)
    defaults = {name: PARITY for name in lexicon.attributes if set(PARITY) <= set(keys[lexicon.groups_of(name)])}
    for name, shares in [*defaults.items(), *reference.items()]:
        attribute = find_column(lexicon.attributes, name)
        if attribute is None:
            raise InputError(f"The lexicon has no attribute {name!r}.", f"It has: {listed(lexicon.attributes, 20)}.")
        groups = lexicon.groups_of(attribute)
        if unknown := [group for group in shares if group_key(group) not in set(keys[groups])]:
            known = listed(lexicon.groups["group"][groups], 20)
            raise InputError(f"The lexicon has no group {unknown[0]!r} of {attribute}.", f"It has: {known}.")
        expected[groups] = keys[groups].map({group_key(group): share for group, share in shares.items()})
    return expected


def term_counts(stats: CorpusStats) -> pd.DataFrame:
    """The table `terms`: each term that occurs, the commonest first. `documents` and `mentions` are of all senses."""
    documents, mentions, counted, in_names = np.rint(stats.counts.term_counts).astype(int)
    terms = stats.lexicon.terms.assign(documents=documents, mentions=mentions)
    terms = terms[["term", "documents", "mentions", "attribute", "group", "ambiguous"]]
    for name in sorted(names := stats.classes.names if stats.classes else []):
        in_class = stats.counts.term_class_length_counts[:-1, names.index(name)].sum(axis=1)
        terms[f"documents[{name}]"] = np.rint(in_class).astype(int)
    languages = stats.lexicon.terms["language"]
    terms = terms.assign(counted=counted, set_aside=mentions - counted, in_names=in_names, language=languages)
    return terms[terms["documents"] > 0].sort_values(["documents", "term"], ascending=[False, True], ignore_index=True)


def shares_by_group(stats: CorpusStats, expected: pd.Series, tolerance: float) -> pd.DataFrame:
    """The table `groups`, and `is_severe`: whether a group is surely below half of its expected share."""
    features, sums, products, rows = stats.features, stats.feature_sums, stats.cross_products, []
    for group, target in enumerate(expected):
        present, mentions = features.present(group), features.mentions(group)
        compared = features.mentions(_compared_groups(stats.lexicon, expected, group))
        of_texts = clustered_share(products, sums, present, np.array([features.constant]))
        of_mentions = clustered_share(products, sums, mentions, compared)
        upper_bound = clustered_share(products, sums, mentions, compared, attribute_alpha(len(compared)))[2]
        verdict = "under" if is_under(of_mentions[0], upper_bound, target, tolerance) else None
        counts, ambiguous = (round(sums[present]), round(sums[mentions])), ambiguous_share(stats, group)
        rows.append((*counts, *of_texts, *of_mentions, target, verdict, ambiguous, upper_bound < target / 2))
    columns = ["documents", "mentions", "share", "low", "high", *_MENTION_COLUMNS, "ambiguous_share", "is_severe"]
    return stats.lexicon.groups.join(pd.DataFrame(rows, columns=columns).astype({"verdict": "str"}))


def shares_by_role(stats: CorpusStats, expected: pd.Series, tolerance: float) -> pd.DataFrame:
    """The table `roles`: a row for each role and group."""
    roles, rows = stats.roles, []
    for role, sums in roles.sums.items():
        for group, names in enumerate(stats.lexicon.groups.to_numpy()):
            compared = _compared_groups(stats.lexicon, expected, group)
            share = partial(clustered_share, roles.cross_products[role], sums, group, compared)
            value, _, upper_bound = share(attribute_alpha(len(compared)) / len(roles.sums))
            verdict = "under" if is_under(value, upper_bound, expected[group], tolerance) else None
            counts = int(roles.documents[role][group]), int(sums[group])
            rows.append((role, *names, *counts, *share(), expected[group], verdict))
    columns = ["role", "attribute", "group", "documents", "mentions", *_MENTION_COLUMNS]
    return pd.DataFrame(rows, columns=columns).astype({"verdict": "str"})


def ambiguous_share(stats: CorpusStats, group: int) -> float:
    """Of the texts that mention the group, the share in which only context shows that. NaN if there is none."""
    texts = stats.feature_sums[stats.features.present(group)]
    return float(1 - stats.counts.unambiguous_doc_freq[group] / texts) if texts else np.nan


def _compared_groups(lexicon: Lexicon, expected: pd.Series, group: int) -> np.ndarray:
    """The groups of the same attribute. If this one has an expected share, only those that have one too."""
    groups = np.flatnonzero(lexicon.attribute_of == lexicon.attribute_of[group])
    return groups[expected[groups].notna()] if pd.notna(expected[group]) else groups


def clustered_share(
    products: np.ndarray, sums: np.ndarray, part: int, whole: np.ndarray, alpha: float = ALPHA
) -> tuple[float, float, float]:
    """Return sums[part] / sums[whole].sum(), and its confidence interval corrected by the design effect.

    Args:
        products: [features, features], summed over independent clusters.
    """
    total = sums[whole].sum()
    if not total:
        return np.nan, np.nan, np.nan
    deff = _design_effect(products, sums, part, whole)
    low, high = share_interval(sums[part] / deff, total / deff, alpha)
    return sums[part] / total, float(low), float(high)


def intraclass_correlation(products: np.ndarray, sums: np.ndarray, part: int, whole: np.ndarray) -> float:
    """The intraclass correlation, from 0 to 1, of being in `part` among the rows of one cluster."""
    size = products[np.ix_(whole, whole)].sum() / sums[whole].sum()
    return min(1.0, (_design_effect(products, sums, part, whole) - 1) / (size - 1)) if size > 1 else 0.0


def _design_effect(products: np.ndarray, sums: np.ndarray, part: int, whole: np.ndarray) -> float:
    total, squares = sums[whole].sum(), products[np.ix_(whole, whole)].sum()
    share = sums[part] / total
    spread = products[part, part] - 2 * share * products[part, whole].sum() + share**2 * squares
    return design_effect(spread, total * share * (1 - share), squares / total)
