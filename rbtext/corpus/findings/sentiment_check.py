"""The `sentiment` check: the tone of the text around each group's mentions, by a word list and by a classifier."""

import numpy as np
import pandas as pd

from rbcore.lexicons.lexicon import display_name
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import share_interval
from rbcore.wording import counted
from rbtext.corpus.classifier_scores import score_groups
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.findings.portrayal_wording import compared_rates, others_of, people, rate_interval, remedy
from rbtext.corpus.supporting_texts import MAX_OF_GROUP
from rbtext.lexicons.portrayal_words import NEGATIVE, POSITIVE

_MAX_WARNINGS, _MAX_CHARTED = 3, 14
_MIN_POSITIVE_RATIO = 1.5  # praise harms no one by itself, so only a large gap is a warning


def check_sentiment(context: CorpusContext) -> None:
    if blocks := [*_report_wording(context), *_report_classifier(context)]:
        context.builder.sections.append(Section("Sentiment", blocks, ("sentiment",)))


def _report_wording(context: CorpusContext) -> list[Block]:
    builder, stats, tests = context.builder, context.stats, context.portrayals
    if tests.empty:
        builder.skip("sentiment", f"Too few distinct English {stats.unit}s have words of sentiment near a group.")
        return []
    tests = tests[tests["kind"] == "sentiment"]
    builder.tables["sentiment"] = table = _sentiment_table(context, tests)
    shown = tests[tests["verdict"] == "shown"]
    shown = shown[(shown["concept"] == NEGATIVE) | (shown["effect_low"] > np.log2(_MIN_POSITIVE_RATIO))]
    builder.metrics["sentiment_gaps"] = len(shown)
    for rank, row in enumerate(shown.sort_values("concept", kind="stable").itertuples()):
        tone = "negative" if row.concept == NEGATIVE else "positive"
        who = people(row.attribute, row.group)
        summary = (
            f"The wording around {who} is more often {tone} than around {others_of(context, row)}: "
            f"{compared_rates(context, row)}"
        )
        details = row.rate, row.other_rate, rate_interval(row), row.examples, *remedy(context, row.attribute)
        builder.findings.append(
            Finding("sentiment", "warn" if rank < _MAX_WARNINGS else "info", summary, row.attribute, *details)
        )
    if shown.empty:
        builder.findings.append(
            Finding("sentiment", "info", "No group has clearly more negative wording around it than others.")
        )
    method = (
        "The words near a group's mentions are scored with VADER's word list (Hutto and Gilbert 2014), leaving out "
        "identity terms and names. Bad news about a group counts as negative, as hostility does."
    )
    flagged = set(shown["group_index"][shown["concept"] == NEGATIVE])
    charted = table.assign(flagged=table.index.isin(flagged)).sort_values(["flagged", "documents"], ascending=False)
    bars = [
        Bar(row.group, row.negative, row.low, row.high, row.others_negative, row.flagged)
        for row in charted.head(_MAX_CHARTED).itertuples()
    ]
    blocks: list[Block] = [Text(method)]
    axis = f"share of the group's {stats.unit}s; diamonds: other groups"
    blocks += [Bars("Negative wording", axis, bars)] * bool(bars)
    builder.tables["sentiment"] = table.reset_index(drop=True)
    return blocks


def _sentiment_table(context: CorpusContext, tests: pd.DataFrame) -> pd.DataFrame:
    """A row for each group that could be compared, indexed by group."""
    negative, positive = (tests[tests["concept"] == name].set_index("group_index") for name in (NEGATIVE, POSITIVE))
    sizes, deff = negative["group_documents"], negative["design_effect"]
    low, high = share_interval(negative["documents"] / deff, sizes / deff)
    table = negative[["attribute", "group"]].assign(
        documents=sizes,
        mean_score=context.stats.portrayals.sentiment[negative.index] / sizes,
        negative=negative["rate"],
        low=low,
        high=high,
        others_negative=negative["other_rate"],
        q_value=negative["q_value"],
        positive=positive["rate"].reindex(negative.index, fill_value=0),
    )
    return table.sort_index()


def _report_classifier(context: CorpusContext) -> list[Block]:
    if context.classifier is None:
        return []
    builder, name = context.builder, context.classifier.score_name
    table = score_groups(context.stats, context.classifier, context.seed)
    builder.tables["classifier_scores"] = table.drop(columns="examples")
    if table.empty:
        builder.skip("classifier", "Too few passages mention a group to compare the classifier's scores.")
        return []
    for row in table[table["verdict"] == "worse"].itertuples():
        direction = "higher" if row.score > row.others else "lower"
        summary = (
            f"The classifier gives passages about {people(row.attribute, row.group)} a {direction} {name}: "
            f"{row.score:.2f}, against {row.others:.2f} for {row.compared_with}. That is the mean of "
            f"{counted(row.passages, 'passage')}. The classifier may itself react to the words that name a group."
        )
        details = row.score, row.others, (row.low, row.high), row.examples, *remedy(context, row.attribute)
        builder.findings.append(Finding("sentiment", "warn", summary, f"{row.attribute} by the classifier", *details))
    if not table["verdict"].eq("worse").any():
        builder.findings.append(Finding("sentiment", "info", f"The classifier gives no group a clearly worse {name}."))
    shown = table.assign(attribute=table["attribute"].map(display_name)).drop(columns=["examples", "compared_with"])
    caption = f"The classifier's {name}, on up to {MAX_OF_GROUP} passages a group"
    return [table_preview(caption, shown, "classifier_scores")]
