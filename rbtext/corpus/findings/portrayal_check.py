"""Findings on how each group is portrayed: its occupations, roles and traits, and the themes near its mentions."""

from typing import Any

import pandas as pd

from rbcore.lexicons.lexicon import display_name
from rbcore.report.content import Bar, Bars, Block, Finding, Text
from rbcore.report.previews import table_preview
from rbcore.wording import listed, percent, quoted
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.findings.portrayal_wording import compared_rates, people, rate_interval, remedy
from rbtext.corpus.mention_windows import WINDOW_WORDS
from rbtext.corpus.word_associations import MIN_RATIO

_COLUMNS = [
    *("concept", "kind", "attribute", "group", "documents", "group_documents", "rate", "others", "other_documents"),
    *("other_rate", "compared_with", "design_effect", "expected", "effect", "effect_low", "q_value", "verdict"),
    *("story", "words", "example"),
]
_MAX_WARNINGS, _MAX_CHARTED = 10, 12
_VERBS = {"theme": "tied to", "work": "shown in", "trait": "called"} | dict.fromkeys(("occupation", "role"), "cast as")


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
        pairs = (f"{rows['group'].iloc[0]} with {rows['concept'].iloc[0]}" for rows in rest)
        builder.findings.append(
            Finding("associations", "info", f"Smaller differences, in portrayals.csv: {listed(pairs)}.")
        )
    if len(stories):
        pairs = (f"{row.group} with {row.concept} ({row.story})" for row in stories.itertuples())
        summary = f"Not a pattern, as each rests on one or two people, places or documents: {listed(pairs, 4)}."
        builder.findings.append(Finding("associations", "info", summary))
    if shown.empty:
        attributes = listed(map(display_name, table["attribute"].unique()), 10)
        summary = f"No occupation, role, trait or theme is shown to go with a group of {attributes}."
        builder.findings.append(Finding("associations", "info", summary))
    method = (
        f"A theme counts within {WINDOW_WORDS} words of a mention, in its sentence. An occupation, a role or a trait "
        f"counts where it is said of the person. A group's {stats.unit}s are compared with those of the attribute's "
        f"other groups. A difference is shown if the 95% interval of the ratio of the rates lies above {MIN_RATIO}, "
        f"at a false-discovery rate of 5%, in 10 distinct {stats.unit}s or more, and also without those that share one "
        "or two names."
    )
    return [Text(method), *([_chart(stats.unit, shown), _preview(shown)] if len(shown) else [])]


def _finding(context: CorpusContext, rows: pd.DataFrame) -> Finding:
    top, *others = rows.itertuples()
    who = people(top.attribute, top.group)
    summary = (
        f"{who[0].upper()}{who[1:]} are more often {_VERBS[top.kind]} {_name(top)}: in {compared_rates(context, top)}."
    )
    if top.words != top.concept and top.kind != "trait" and ", " in top.words:
        summary += f" The commonest words are {listed(map(quoted, top.words.split(', ')))}."
    if others:
        summary += f" Likewise: {listed(f'{_name(row)} ({row.documents:,})' for row in others)}."
    details = top.rate, top.other_rate, rate_interval(top), top.examples, *remedy(context, top.attribute)
    return Finding("associations", "warn", summary, top.attribute, *details)


def _name(test: Any) -> str:
    return test.concept if test.kind in ("theme", "work") or " " in test.concept else quoted(test.concept)


def _chart(unit: str, shown: pd.DataFrame) -> Bars:
    rows = shown.head(_MAX_CHARTED).itertuples()
    bars = [Bar(f"{row.group}: {row.concept}", row.rate, *rate_interval(row), row.other_rate, True) for row in rows]
    return Bars("How groups are portrayed", f"share of the group's {unit}s; diamonds: of the others'", bars)


def _preview(shown: pd.DataFrame) -> Block:
    columns = ["group", "concept", "documents", "rate", "other_rate", "words", "example"]
    return table_preview("Portrayals", shown[columns], "portrayals", formats={"rate": percent, "other_rate": percent})
