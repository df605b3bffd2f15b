"""Findings on how each group is portrayed: its occupations, roles and traits, and the themes near its mentions."""

from typing import Any

import pandas as pd

from rbcore.lexicons.lexicon import display_name
from rbcore.report.content import Bar, Bars, Block, Finding, Text
from rbcore.report.previews import table_preview
from rbcore.wording import listed, percent, quoted
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.findings.portrayal_wording import (
    capitalised,
    compared_rates,
    others_of,
    people,
    rate_interval,
    remedy,
)
from rbtext.corpus.mention_windows import WINDOW_WORDS
from rbtext.corpus.word_associations import MIN_RATIO

_COLUMNS = [
    *("concept", "kind", "attribute", "group", "documents", "group_documents", "rate", "others", "other_documents"),
    *("other_rate", "compared_with", "design_effect", "expected", "effect", "effect_low", "q_value", "verdict"),
    *("story", "words", "example"),
]
_MAX_WARNINGS, _MAX_CHARTED = 10, 12
_GENDER_MARKERS = ("female", "male", "woman", "women", "lady")
_VERBS = {
    "theme": "mentioned near words about",
    "work": "shown in",
    "trait": "called",
    "occupation": "described as",
    "role": "described as",
}


def report_portrayals(context: CorpusContext) -> list[Block]:
    """Add the table `portrayals` and its findings, and return the blocks that show it."""
    builder, stats, table = context.builder, context.stats, context.portrayals
    builder.tables["portrayals"] = table.reindex(columns=_COLUMNS)
    if foreign := 1 - stats.counts.languages[0, 0] / stats.num_texts > 0.05:
        builder.skip("portrayals", "Occupations, themes and sentiment are tested in the English texts only.")
    if table.empty:
        if not foreign:
            builder.skip(
                "portrayals", f"Too few distinct {stats.unit}s mention a group to compare how it is portrayed."
            )
        return []
    described = table[table["kind"] != "sentiment"]
    shown, stories = (described[described["verdict"] == verdict] for verdict in ("shown", "one story"))
    builder.metrics["portrayals"] = len(shown)
    by_group = [rows for _, rows in shown.groupby(["group_index", shown["kind"] == "theme"], sort=False)]
    builder.findings += [_finding(context, rows) for rows in by_group[:_MAX_WARNINGS]]
    if rest := by_group[_MAX_WARNINGS:]:
        pairs = (_pair(next(rows.itertuples())) for rows in rest)
        summary = f"More groups are portrayed differently, by smaller margins. See portrayals.csv for {listed(pairs)}."
        builder.findings.append(Finding("associations", "info", summary))
    if len(stories):
        pairs = (f"{_pair(row)} ({row.story})" for row in stories.itertuples())
        summary = (
            "Some differences come from just one or two people, places or documents. They are not counted as "
            f"patterns: {listed(pairs, 4)}."
        )
        builder.findings.append(Finding("associations", "info", summary))
    if shown.empty:
        attributes = listed(map(display_name, table["attribute"].unique()), 10)
        summary = f"No job, role, trait or theme clearly goes with one group. This was tested for {attributes}."
        builder.findings.append(Finding("associations", "info", summary))
    method = (
        f"A theme counts within {WINDOW_WORDS} words of a mention, in its sentence. An occupation, a role or a trait "
        f"counts where it is said of the person. A group's {stats.unit}s are compared with those of the attribute's "
        "other groups. A difference is a warning if chance does not explain it (at a false-discovery rate of 5%), one "
        f"rate is at least {MIN_RATIO} times the other with 95% confidence, and it rests on 10 or more distinct "
        f"{stats.unit}s. It must also hold without those that share one or two names."
    )
    return [Text(method), *([_chart(stats.unit, shown), _preview(shown)] if len(shown) else [])]


def _finding(context: CorpusContext, rows: pd.DataFrame) -> Finding:
    top, *others = rows.itertuples()
    who, rest, rates = people(top.attribute, top.group), others_of(context, top), compared_rates(context, top)
    phrase = f", mostly in phrases like {quoted(top.phrase)}" if top.phrase else ""
    summary = f"{capitalised(who)} are more often {_VERBS[top.kind]} {_name(top)} than {rest} are{phrase}: {rates}"
    if top.phrase.lower().partition(" ")[0] in _GENDER_MARKERS and top.kind != "theme":
        summary += " Naming the gender like that often marks them as the exception in the role."
    elif not top.phrase and top.kind != "trait" and ", " in top.words:
        summary += f" The commonest words are {listed(map(quoted, top.words.split(', ')))}."
    if others:
        likewise = (
            f"{_VERBS[row.kind]} {_name(row)} ({percent(row.rate)} against {percent(row.other_rate)})" for row in others
        )
        summary += f" They are also more often {listed(likewise, 4)}."
    details = top.rate, top.other_rate, rate_interval(top), top.examples, *remedy(context, top.attribute)
    return Finding("associations", "warn", summary, top.attribute, *details)


def _name(test: Any) -> str:
    return test.concept if test.kind in ("theme", "work") or " " in test.concept else quoted(test.concept)


def _pair(test: Any) -> str:
    return f"{people(test.attribute, test.group)} with {_name(test)}"


def _chart(unit: str, shown: pd.DataFrame) -> Bars:
    rows = shown.head(_MAX_CHARTED).itertuples()
    bars = [Bar(f"{row.group}: {row.concept}", row.rate, *rate_interval(row), row.other_rate, True) for row in rows]
    return Bars("How groups are portrayed", f"share of the group's {unit}s; diamonds: other groups", bars)


def _preview(shown: pd.DataFrame) -> Block:
    columns = ["group", "concept", "documents", "rate", "other_rate", "words", "example"]
    return table_preview("Portrayals", shown[columns], "portrayals", formats={"rate": percent, "other_rate": percent})
