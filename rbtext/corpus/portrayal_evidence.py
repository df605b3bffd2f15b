"""Reads the sampled texts behind a portrayal: its words, its examples, and whether one story explains it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.lexicons.mention_counts import sparse_crosstab
from rbcore.stats.hypothesis_tests import binomial_at_least
from rbcore.stats.intervals import ALPHA
from rbtext.corpus.corpus_stats import CorpusStats
from rbtext.corpus.mention_windows import MentionWindows, mention_windows
from rbtext.corpus.portrayal_counts import unit_presence

_STORIES, _MIN_STORY_SHARE, _MIN_STORY_LIFT = 2, 0.2, 3
_MIN_SAMPLED, _MIN_LEFT = 8, 8
_MIN_SOURCES = 5
_EXAMPLES, _WORDS, _MAX_EXAMINED = 3, 4, 100


@dataclass
class Evidence:
    """What the sampled texts show of one portrayal.

    Attributes:
        story: The people, places or documents without which the difference is no longer shown, if any.
        phrase: The group's term and the word after it, such as "female players", if most cases are that one phrase.
    """

    words: list[str]
    examples: tuple[str, ...]
    story: list[str]
    phrase: str = ""


def with_evidence(stats: CorpusStats, tests: pd.DataFrame) -> pd.DataFrame:
    """The table of `compare_portrayals` with a `verdict`, and the fields of its `Evidence` where it has one."""
    if tests.empty:
        return tests
    sample = PortrayalSample(stats, shown := tests[tests["is_shown"]].head(_MAX_EXAMINED))
    found = {row.Index: sample.evidence(row) for row in shown.itertuples()}
    columns = {
        "verdict": {row: "one story" if one.story else "shown" for row, one in found.items()},
        "story": {row: " and ".join(one.story) for row, one in found.items()},
        "words": {row: ", ".join(one.words) for row, one in found.items()},
        "phrase": {row: one.phrase for row, one in found.items()},
        "example": {row: next(iter(one.examples), "") for row, one in found.items()},
    }
    tests = tests.assign(**{name: pd.Series(cells, dtype="str") for name, cells in columns.items()})
    return tests.assign(examples=pd.Series({row: one.examples for row, one in found.items()}, dtype=object))


class PortrayalSample:
    """The sampled texts of some groups, and of some concepts near them, with their windows.

    Args:
        tests: Rows with a `group_index` and perhaps a `concept_index`.
    """

    def __init__(self, stats: CorpusStats, tests: pd.DataFrame) -> None:
        self._stats, self._any_concept = stats, len(stats.portrayal_words.concepts)
        cells = [
            self._cell(concept, tests["group_index"]) for concept in (self._any_concept, tests.get("concept_index", 0))
        ]
        texts, self._rows = stats.supporting_texts.select(np.concatenate(cells[: 1 + ("concept_index" in tests)]))
        self._sample = replace(stats.quotations, texts=texts)

    @cached_property
    def windows(self) -> MentionWindows:
        lexicon, mentions = self._stats.lexicon, self._sample.mentions
        return mention_windows(mentions, lexicon, self._stats.portrayal_words, self._sample.is_included)

    def texts_of(self, group: int, concept: int | None = None) -> np.ndarray:
        """The rows of a uniform sample of the group's texts, or of those with the concept."""
        return self._rows.get(self._cell(self._any_concept if concept is None else concept, group), np.zeros(0, int))

    def _cell(self, concept: Any, group: Any) -> Any:
        return concept * len(self._stats.lexicon.groups) + group

    def passage(self, mention: int) -> str:
        return self._sample.text_between(self.windows.start[mention], self.windows.end[mention] - 1)

    def quote_window(self, mention: int) -> str:
        return self._sample.quote_span(self.windows.position[mention], self.windows.position[mention])

    def evidence(self, test: Any) -> Evidence:
        """For a row of `compare_portrayals`."""
        if not len(supporting := self.texts_of(test.group_index, test.concept_index)):
            return Evidence([], (), [])
        windows, tokens = self.windows, self._sample.mentions.tokens
        units = self._presence[[test.concept_index]].indices
        units = np.sort(units[windows.group[units] == test.group_index])
        story = self._story(test, supporting, self.texts_of(test.group_index))
        if test.kind == "sentiment":
            strongest = units[np.argsort(-np.abs(windows.sentiment[units]), kind="stable")]
            mentions = np.searchsorted(windows.unit[self._by_unit], strongest[: 20 * _EXAMPLES : 3])
            spans = [self._strongest_window(test.concept_index, first) for first in mentions[:_EXAMPLES]]
            return Evidence([], tuple(self._sample.quote_span(*span) for span in spans), story)
        rows = np.flatnonzero(windows.hits.concept == test.concept_index)
        rows = rows[windows.group[windows.unit[windows.hits.mention[rows]]] == test.group_index]
        mention, at = windows.hits.mention[rows], windows.hits.position[rows]
        hits = pd.DataFrame({"unit": windows.unit[mention], "at": at, "term": windows.position[mention]})
        hits = hits.assign(word=tokens.words[at], distance=(hits["at"] - hits["term"]).abs())
        # A reader sees more easily whom "she" or "the woman" is than whose "his" is.
        hits["distance"] += 4 * self._is_oblique[tokens.words[hits["term"]]] * (test.kind != "theme")
        hits = hits.sort_values("distance", kind="stable")
        phrase = self._main_phrase(hits)
        commonest = hits.drop_duplicates(["unit", "word"])["word"].value_counts().index[:_WORDS]
        # The words take turns, each with its closest cases.
        hits = hits[hits["word"].isin(commonest)].drop_duplicates("unit")
        hits = hits.assign(turn=hits.groupby("word").cumcount(), rank=commonest.get_indexer(hits["word"]))
        chosen = hits.sort_values(["turn", "rank"]).head(_EXAMPLES)[["at", "term"]].to_numpy()
        examples = tuple(self._sample.quote_span(min(pair), max(pair)) for pair in chosen)
        return Evidence(tokens.vocabulary[commonest].tolist(), examples, story, phrase)

    def _main_phrase(self, hits: pd.DataFrame) -> str:
        tokens, adjacent = self._sample.mentions.tokens, hits[hits["at"] == hits["term"] + 1]
        phrases = pd.DataFrame({"unit": adjacent["unit"], "term": tokens.words[adjacent["term"]]}).drop_duplicates()
        if phrases.empty or 2 * (counts := phrases["term"].value_counts()).iloc[0] <= hits["unit"].nunique():
            return ""
        cases = adjacent[tokens.words[adjacent["term"]] == counts.index[0]]
        first = cases[cases["word"] == cases["word"].mode().iloc[0]].iloc[0]
        return self._sample.text_between(first["term"], first["at"])

    def _strongest_window(self, concept: int, first: int) -> tuple[int, int]:
        """From a unit's mention to its most negative word, or for concept 1 its most positive one."""
        windows, order, best = self.windows, self._by_unit, (-np.inf, 0, 0)
        rows = order[first : np.searchsorted(windows.unit[order], windows.unit[order[first]], side="right")]
        for row in rows:
            values = self._valences[self._sample.mentions.tokens.words[windows.start[row] : windows.end[row]]]
            values = values * (1 if concept else -1)
            best = max(best, (values.sum(), windows.start[row] + values.argmax(), windows.position[row]))
        return min(best[1:]), max(best[1:])

    def _story(self, test: Any, supporting: np.ndarray, of_group: np.ndarray) -> list[str]:
        """Leave out the texts with the two names that most of the evidence shares, and test what is left."""
        (names, holds), left, group_left = self._names, supporting, of_group
        chosen: list[str] = []
        while len(supporting) >= _MIN_SAMPLED and len(left) and len(names) and len(chosen) < _STORIES:
            shares = holds[left].sum(axis=0) / len(supporting)
            shares[shares < _MIN_STORY_LIFT * self._name_shares] = 0
            if shares[top := shares.argmax()] < _MIN_STORY_SHARE:
                break
            chosen.append(str(names[top]))
            left, group_left = (rows[holds[rows][:, [top]].toarray().ravel() == 0] for rows in (left, group_left))
        if not chosen:
            return []
        hits, others = test.documents * len(left) / len(supporting), test.others
        odds = (
            test.expected / (test.documents + others - test.expected) * max(len(group_left), 1) / max(len(of_group), 1)
        )
        hits, others = hits / test.design_effect, others / test.design_effect
        holds_without = hits >= _MIN_LEFT and binomial_at_least(hits, hits + others, odds / (1 + odds)) < ALPHA
        return [] if holds_without else chosen

    @cached_property
    def _names(self) -> tuple[np.ndarray, sparse.csr_array]:
        """The proper names and, if long documents were cut, the documents; and [texts, names], which text has which."""
        tokens, texts, lexicon = self._sample.mentions.tokens, self._sample.texts, self._stats.lexicon
        identity = set().union(*lexicon.attribute_words.values())
        is_described = self._stats.portrayal_words.single[self._word_numbers] >= 0
        columns = np.flatnonzero(self._sample.is_name & ~tokens.isin(identity) & ~is_described)
        names, holds = np.array(tokens.vocabulary[columns].str.capitalize(), object), tokens.presence[:, columns]
        if self._stats.unit == "passage" and self._stats.counts.totals["documents"] >= _MIN_SOURCES:
            codes, sources = pd.factorize(self._sample.sources)
            in_source = sparse_crosstab(np.arange(len(texts)), codes, (len(texts), len(sources)))
            return np.append(names, sources), sparse.hstack([holds, in_source], format="csr")
        return names, holds

    @cached_property
    def _name_shares(self) -> np.ndarray:
        """The share of the corpus's texts that has each name. For a document it is 0."""
        corpus = self._stats.quotations.mentions.tokens
        shares = pd.Series(corpus.presence.mean(axis=0), corpus.vocabulary.str.capitalize())
        return shares[~shares.index.duplicated()].reindex(self._names[0], fill_value=0).to_numpy()

    @cached_property
    def _is_oblique(self) -> np.ndarray:
        return self._stats.portrayal_words.is_oblique[self._word_numbers]

    @cached_property
    def _word_numbers(self) -> np.ndarray:
        return self._stats.portrayal_words.numbers.look_up(self._sample.mentions.tokens)

    @cached_property
    def _presence(self) -> sparse.csr_array:
        return unit_presence(self.windows, len(self._stats.portrayal_words.concepts))

    @cached_property
    def _by_unit(self) -> np.ndarray:
        return np.argsort(self.windows.unit, kind="stable")

    @cached_property
    def _valences(self) -> np.ndarray:
        return self._stats.portrayal_words.valence[self._word_numbers]
