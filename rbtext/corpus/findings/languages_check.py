"""The `lexicon` check: which languages a corpus is in, and how much of it no lexicon covers."""

import numpy as np
import pandas as pd

from rbcore.lexicons.languages import ENGLISH, LANGUAGES, OTHER, identify_language, language_name
from rbcore.report.content import Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, percent
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.corpus_stats import CorpusStats

_MIN_COMMON_SHARE, _MIN_TERM_SHARE = 0.05, 0.01
_MIN_REPORTED, _MIN_UNCOVERED = 0.01, 0.2
_MAX_IDENTIFIED = 300
_ACTION = "Check that the right column was read, or give a word list for this corpus with --lexicon."


def check_lexicon(context: CorpusContext) -> None:
    builder, stats = context.builder, context.stats
    if finding := misfit(stats):
        builder.findings.append(finding)
    if not stats.lexicon.languages:
        return
    builder.tables["languages"] = table = _language_shares(stats)
    builder.metrics["uncovered_language_share"] = uncovered = _uncovered_share(stats)
    shown = table[table["share"] >= _MIN_REPORTED]
    if shown["language"].tolist() == [language_name(ENGLISH)] and uncovered < _MIN_REPORTED:
        return
    summary = (
        f"The {stats.unit}s are in {listed(f'{row.language} ({percent(row.share)})' for row in shown.itertuples())}."
    )
    summary += f" The audit has no word list for the language of {percent(uncovered)} of them." if uncovered else ""
    is_gap = uncovered >= _MIN_UNCOVERED and not (finding or _has_own_terms(stats))
    action = _ACTION if is_gap else None
    builder.findings.append(Finding("lexicon", "warn" if is_gap else "info", summary, "languages", action=action))
    method = (
        "Each text is read with the lexicon of its language. The lexicons are model-written. Those other than English "
        "cover gender, age, religion and sexual orientation, and their pronouns may also stand for things."
    )
    preview = table_preview("Languages", table, "languages", formats={"share": percent})
    builder.sections.append(Section("Languages", [Text(method), preview], ("lexicon",)))


def misfit(stats: CorpusStats) -> Finding | None:
    """A warning if the corpus has no term, or most of it is in no language of the lexicon."""
    counts, lexicon = stats.counts, stats.lexicon
    words, english_words = max(int(counts.totals["words"]), 1), counts.languages[1, 0]
    common, terms = counts.totals["common"] / words, counts.term_counts[1].sum() / words
    if (uncovered := _uncovered_share(stats)) > 0.5 and not _has_own_terms(stats):
        summary = f"Most of the corpus, {percent(uncovered)}, is in languages that the audit has no word list for."
    elif lexicon.common and english_words > words / 2 and common < _MIN_COMMON_SHARE and terms < _MIN_TERM_SHARE:
        summary = (
            "The text does not look like English prose, so the counts here say little about its bias. The commonest "
            f"words of the lexicon's language make up {percent(common)} of it, where prose has about 30%."
        )
    elif not terms:
        summary = f"No group is mentioned in the corpus's {counted(words, 'word')}, so nothing could be checked."
    else:
        return None
    return Finding("lexicon", "warn", summary, observed=float(common), action=_ACTION)


def _has_own_terms(stats: CorpusStats) -> bool:
    return bool(stats.counts.term_counts[1, stats.lexicon.terms["language"] == ""].any())


def _uncovered_share(stats: CorpusStats) -> float:
    texts = stats.counts.languages[0]
    return float(texts[~np.isin(LANGUAGES, list(stats.lexicon.languages or LANGUAGES))].sum() / texts.sum())


def _language_shares(stats: CorpusStats) -> pd.DataFrame:
    """The texts in other scripts are shared out among languages as a sample of them is, if they are common."""
    texts = pd.Series(stats.counts.languages[0], LANGUAGES)
    if texts[OTHER] >= _MIN_REPORTED * texts.sum():
        is_other = stats.quotations.mentions.languages == LANGUAGES.index(OTHER)
        sample = stats.quotations.texts["text"][is_other].head(_MAX_IDENTIFIED)
        codes = pd.Series([identify_language(text[:1000]) for text in sample], dtype="str")
        codes = codes.where(codes.notna() & ~codes.isin(stats.lexicon.languages), OTHER)
        texts = (
            texts.drop(OTHER).add(codes.value_counts(normalize=True) * texts[OTHER], fill_value=0)
            if len(codes)
            else texts
        )
    texts = texts[texts > 0].sort_values(ascending=False, kind="stable")
    return pd.DataFrame(
        {
            "language": list(map(language_name, texts.index)),
            "documents": texts.round().astype(int).array,
            "share": texts.array / stats.num_texts,
            "has_lexicon": texts.index.isin(stats.lexicon.languages),
        }
    )
