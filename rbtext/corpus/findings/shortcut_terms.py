"""The checks `shortcuts` and `skewed_words`: the terms and words that a classifier would learn instead of the label."""

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.names import find_column
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import agreeing, command_line, counted, listed, percent, percent_range, quoted
from rbtext.corpus.class_associations import class_associations
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.corpus_stats import CorpusStats
from rbtext.corpus.term_rates import rates_by_length

_MAX_FINDINGS = 5
_FAILING_RATIO = 4
_MIN_PEOPLE_SHARES = 0.15, 0.5  # of an ambiguous term, whose context often shows nothing, and of a clear one
_MIN_IN_OTHER_CLASS = 50
_MAX_QUOTED = 100
_SHARES = dict.fromkeys(("share", "low", "high", "overall"), percent)


def check_shortcuts(context: CorpusContext) -> None:
    """The rates of identity terms by class and by length (Dixon et al. 2018)."""
    builder, stats, classes = context.builder, context.stats, context.stats.classes
    if (positive := _positive_class(context, "shortcuts")) is None or classes is None:
        return
    label, name = classes.column, classes.names[positive]
    tests = class_associations(stats, classes, stats.counts.term_doc_freq)
    tests = stats.lexicon.terms.iloc[tests["row"]].reset_index(drop=True).join(tests)
    # A classifier cannot tell senses apart, so all count. But a word that hardly ever means people is no identity term.
    _, occurrences, people, _ = stats.counts.term_counts[:, tests["row"]]
    flagged = tests[tests["is_shown"] & (people >= np.where(tests["ambiguous"], *_MIN_PEOPLE_SHARES) * occurrences)]
    shortcuts, others = flagged[flagged["class_index"] == positive], flagged[flagged["class_index"] != positive]
    shortcuts, weak = (shortcuts[(shortcuts["effect"] >= 1) == is_strong] for is_strong in (True, False))
    action = "Add rows of the other classes that hold the term, or train with weights."
    if weights := context.corpus.weight.name:
        action = "Weights cannot fix this. Add rows of the other classes that hold the term."
    elif weights := find_column(context.corpus.columns, "weight"):
        action = f"These counts leave out the sample weights. To use them, give {command_line('--weight', weights)}."
    command = None if weights else context.command("balance", name)
    for _, row in shortcuts.head(_MAX_FINDINGS).iterrows():
        builder.findings.append(_finding(stats, label, row, action, command))
    if len(rest := shortcuts.iloc[_MAX_FINDINGS:]):
        summary = f"More identity terms predict {label} = {name}. Documents in that class: {_counts_text(rest)}."
        builder.findings.append(Finding("shortcuts", "warn", summary, label, command=command))
    if len(weak):
        summary = (
            f"Some identity terms go with {label} = {name}, but only weakly. They less than double its odds. "
            f"Documents in that class: {_counts_text(weak)}."
        )
        builder.findings.append(Finding("shortcuts", "info", summary))
    if len(others):
        is_strong = (others["in_class"] >= _MIN_IN_OTHER_CLASS) & (others["effect_low"] > 1)
        counts = _counts_text(others[is_strong] if is_strong.any() else others, with_class=True)
        summary = f"Some identity terms predict a class other than {label} = {name}. They are {counts}."
        action = "If one of those classes is what your model looks for, name it with --positive."
        builder.findings.append(
            Finding("other_shortcuts", "warn" if is_strong.any() else "info", summary, label, action=action)
        )
    if flagged.empty:
        summary = f"No identity term, such as “gay” or “woman”, clearly predicts {label}."
        builder.findings.append(Finding("shortcuts", "info", summary))
    builder.metrics["shortcut_terms"] = flagged["term"].nunique()
    columns = ["term", "class", "documents", "in_class", "share", "low", "high", "overall", "effect", "q_value"]
    builder.tables["term_classes"] = tests[[*columns, "ambiguous", "length_too"]].assign(
        is_shortcut=tests.index.isin(flagged.index)
    )
    builder.tables["term_lengths"] = lengths = rates_by_length(stats, positive)
    method = (
        "A classifier learns an identity term that is commoner in one class, and then misjudges harmless text about "
        "that group. Terms are compared with documents of the same length, at a false-discovery rate of 5%."
    )
    blocks: list[Block] = [Text(method)]
    charted = tests[tests["class_index"] == positive].head(14).itertuples()
    bars = [Bar(row.term, row.share, row.low, row.high, row.overall, row.Index in flagged.index) for row in charted]
    if bars:
        blocks.append(
            Bars(f"{label} = {name}, by term", "share of the term's documents; diamonds: all documents", bars)
        )
    by_class = pd.concat([shortcuts, weak, others])[columns]
    blocks.append(table_preview("Terms by class", by_class, "term_classes", formats=_SHARES))
    order = lengths["term"].map({term: rank for rank, term in enumerate(shortcuts["term"])})
    by_length = lengths.loc[order.sort_values(kind="stable").index]
    blocks.append(table_preview(f"{label} = {name}, by term and length", by_length, "term_lengths", formats=_SHARES))
    builder.sections.append(Section("Shortcuts to the label", blocks, ("shortcuts", "other_shortcuts")))


def check_skewed_words(context: CorpusContext) -> None:
    """Skewed occurrence across classes, over the whole vocabulary (Badjatiya et al. 2019)."""
    builder, stats, classes = context.builder, context.stats, context.stats.classes
    if (positive := _positive_class(context, "skewed_words")) is None or classes is None:
        return
    tests = class_associations(stats, classes, stats.word_doc_freq)
    tests = tests[tests["is_shown"]].sort_values("class_index", key=lambda index: index != positive, kind="stable")
    tests = tests.assign(word=stats.words.array[tests["row"].to_numpy()], majority=tests["share"] > 0.5, example="")
    skewed = tests[tests["class_index"] == positive]
    words = skewed["word"].head(_MAX_QUOTED)
    tests.loc[words.index, "example"] = stats.quotations.for_words(list(words), label=positive)
    columns = ["word", "class", "documents", "in_class", "share", "overall", "majority", "effect", "q_value", "example"]
    builder.tables["skewed_words"] = tests[columns].reset_index(drop=True)
    builder.metrics["skewed_words"] = len(skewed)
    summary = (
        f"{counted(len(skewed), 'word')} of any kind {agreeing(len(skewed), 'goes', 'go')} with "
        f"{classes.column} = {classes.names[positive]}. For {skewed['majority'].sum():,} of them, most documents with "
        "the word are in that class."
    )
    action = "Most will be what the label means. Look in skewed_words.csv for names of groups that the lexicon lacks."
    builder.findings.append(Finding("skewed_words", "info", summary, observed=len(skewed), action=action))
    preview = table_preview("The words that predict a class best", tests[columns[:6]], "skewed_words", formats=_SHARES)
    builder.sections.append(Section("Words that predict a class", [Text(action), preview], ("skewed_words",)))


def _positive_class(context: CorpusContext, check: str) -> int | None:
    """Return the positive class's index. Without two classes, record the check as skipped and return None."""
    reason = "There is no class label. Name its column with --label."
    if classes := context.stats.classes:
        try:
            return classes.positive(context.corpus.options.positive)
        except InputError as error:
            if len(classes.names) > 1:
                raise
            reason = str(error)
    if all(skipped.reason != reason for skipped in context.builder.skipped):
        context.builder.skip(check, reason)
    return None


def _finding(stats: CorpusStats, label: str, row: pd.Series, action: str, command: str | None) -> Finding:
    summary = (
        f"The word {quoted(row['term'])} predicts {label} = {row['class']}: {percent(row['share'])} of its documents "
        f"have that class, against {percent(row['overall'])} of all. That is {row['in_class']:,} of "
        f"{row['documents']:,} (95% interval {percent_range(row['low'], row['high'])}). A classifier can learn the "
        "word as a shortcut."
    )
    if row["length_too"]:
        summary += " Their length predicts the class too, so a classifier may learn either."
    if row["is_dominant"]:
        summary += " Most of them are copies of one another."
    if row["ambiguous"]:
        summary += " The word is ambiguous: the count includes its other senses, as a classifier would."
    severity: Severity = "fail" if 2 ** row["effect_low"] > _FAILING_RATIO else "warn"
    figures = float(row["share"]), float(row["overall"]), (float(row["low"]), float(row["high"]))
    examples = stats.quotations.for_term(row["row"], row["class_index"])
    return Finding("shortcuts", severity, summary, row["term"], *figures, examples, action, command)


def _counts_text(tests: pd.DataFrame, with_class: bool = False) -> str:
    return listed(
        f"{quoted(row['term'])} ({row['class'] + ' in ' if with_class else ''}{row['in_class']:,} of "
        f"{row['documents']:,}{', ambiguous' * row['ambiguous']})"
        for _, row in tests.iterrows()
    )
