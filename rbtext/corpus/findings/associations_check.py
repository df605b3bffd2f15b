"""The `associations` check: how each group is portrayed and, for reference, all the words that go with it."""

import numpy as np
import pandas as pd

from rbcore.lexicons.lexicon import display_name
from rbcore.report.content import Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import listed, quoted
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.corpus_stats import CorpusStats
from rbtext.corpus.findings.portrayal_check import report_portrayals
from rbtext.corpus.findings.portrayal_wording import people
from rbtext.corpus.word_associations import MIN_RATIO, group_associations, is_significant

_COLUMNS = ["word", "attribute", "group", "effect", "q_value", "effect_low", "documents", "expected", "occupation"]
_KINDS = ("portrayal", "word", "name")
_MAX_QUOTED = 200


def check_associations(context: CorpusContext) -> None:
    """Only portrayals can warn. Most of the other words that go with a group are its topics."""
    builder, stats = context.builder, context.stats
    blocks, significant, occupations, untested = report_portrayals(context), [], [], []
    for attribute in stats.lexicon.attributes:
        tests = group_associations(stats, attribute)
        if tests is None:
            untested.append(display_name(attribute))
            continue
        occupations.append(tests[tests["occupation"] & (tests["effect"] > 0)])
        tests = tests[is_significant(tests)].reset_index(drop=True)
        builder.metrics[f"associations[{attribute}]"] = len(tests)
        if len(tests):
            significant.append(tests.assign(example=_quotations(stats, tests), kind=_kinds(stats, tests["word"])))
    if untested:
        reason = f"Too few {stats.unit}s mention the groups of {listed(untested, 10)} to compare their words."
        builder.skip("associations", reason)
    words = _joined(significant, [*_COLUMNS, "compared_with", "example", "kind"])
    words = words.sort_values("kind", key=lambda kinds: kinds.map(_KINDS.index), kind="stable", ignore_index=True)
    builder.tables["associations"] = words
    builder.tables["occupations"] = _joined(occupations, [*_COLUMNS[:-1], "compared_with"])
    _note_occupations(context, words)
    blocks += [_method(stats), _preview(words)] if len(words) else []
    if blocks:
        builder.sections.append(Section("How each group is portrayed", blocks, ("associations",)))


def _note_occupations(context: CorpusContext, words: pd.DataFrame) -> None:
    """Name the occupations that go with a group's documents, but were not found to be said of its people."""
    portrayals = context.builder.tables["portrayals"].dropna(subset="verdict")
    known = {(row.group, word) for row in portrayals.itertuples() for word in row.words.split(", ")}
    rows = words[words["occupation"].eq(True) & (words["kind"] != "name")].itertuples()
    new = [row for row in rows if (row.group, row.word) not in known]
    if pairs := [f"{quoted(row.word)} with {people(row.attribute, row.group)}" for row in new]:
        summary = (
            f"Some jobs turn up in the same texts as one group. They may be other people's jobs: {listed(pairs, 4)}."
        )
        context.builder.findings.append(Finding("associations", "info", summary))


def _kinds(stats: CorpusStats, words: pd.Series) -> np.ndarray:
    portrayal, vocabulary = stats.portrayal_words, stats.quotations.mentions.tokens.vocabulary
    portrays = words.isin(portrayal.words[(portrayal.theme >= 0) | (portrayal.single >= 0)])
    return np.select([words.isin(vocabulary[stats.quotations.is_name]), portrays], ["name", "portrayal"], "word")


def _quotations(stats: CorpusStats, tests: pd.DataFrame) -> pd.Series:
    """A quotation for each group's first words, occupations first."""
    quotations = np.full(len(tests), "", object)
    for group, rows in tests.sort_values("occupation", ascending=False, kind="stable").groupby("group_index"):
        words = rows["word"].head(_MAX_QUOTED)
        quotations[words.index] = stats.quotations.for_words(words.tolist(), group=group)
    return pd.Series(quotations, dtype="str")


def _preview(words: pd.DataFrame) -> Block:
    """The groups take turns, so that each is seen in the first rows. Names come last."""
    turns = words.groupby(["attribute", "group"]).cumcount() + len(words) * words["kind"].map(_KINDS.index)
    rows = words.assign(ratio=2 ** words["effect"]).iloc[np.argsort(turns.to_numpy(), kind="stable")]
    columns = ["word", "group", "documents", "expected", "ratio", "example"]
    return table_preview("Words that go with a group, for reference", rows[columns], "associations", 8)


def _method(stats: CorpusStats) -> Text:
    text = (
        f"The full list of words compares whole {stats.unit}s, each counted for the group that it mentions most. "
        f"It holds every word that is at least {MIN_RATIO} times as common with a group, with 95% confidence. Most are "
        "topics and names, so the list raises no warning."
    )
    if stats.unit == "passage" and not stats.is_clustered_by_document:
        text += (
            " There are too few documents to generalise from, so passages count as independent, and the results "
            "describe these documents only."
        )
    return Text(text)


def _joined(parts: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    if parts:
        return pd.concat(parts, ignore_index=True)[columns]
    numbers = {"effect": float, "q_value": float, "effect_low": float, "documents": int, "expected": float}
    return pd.DataFrame({name: pd.Series(dtype=numbers.get(name, "str")) for name in columns})
