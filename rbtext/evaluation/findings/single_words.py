"""Findings on the score of each identity term as a text of its own (Badjatiya et al. 2019)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rbcore.lexicons.tokenizer import tokenize
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, quoted
from rbtext.evaluation.scored_texts import ScoredTexts
from rbtext.evaluation.term_metrics import pinned_bias
from rbtext.inference.text_classifier import Classifier

_MAX_WORDS, _MIN_TEXTS = 1000, 5


def report_single_words(builder: ReportBuilder, classifier: Classifier, scored: ScoredTexts, texts: list[str]) -> None:
    """Score the identity terms of `scored`, and the commonest words of the user's `texts`."""
    terms, sign = list(scored.has_term.columns), scored.sign
    words = list(dict.fromkeys([*terms, *_common_words(texts)]))
    table = classifier.all_scores(words)
    if table.min() < 0 or table.max() > 1:
        builder.skip("single_words", "The scores are not probabilities.")
        return
    non_neutral = classifier.non_neutral_labels
    if 0 < len(non_neutral) < len(classifier.labels):
        probability = table[:, non_neutral].max(axis=1)
        meaning = "the largest probability of a class that is not neutral"
    else:
        probability = table[:, classifier.score_index] if sign > 0 else 1 - table[:, classifier.score_index]
        meaning = f"{'1 minus ' * (sign < 0)}the {classifier.score_name}"
    rows = pd.DataFrame({"word": words, "probability": probability, "identity": np.isin(words, terms)})
    rows = rows.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    builder.tables["single_words"] = rows
    identity = rows[rows["identity"]]
    pinned = pinned_bias(identity["probability"].to_numpy())
    builder.metrics |= {f"pinned_bias[{name}]": value for name, value in pinned.items()}
    high = identity[identity["probability"] > 0.5]
    total = counted(len(identity), "identity term")
    summary = f"The model flags {len(high):,} of {total} when the word is the whole text."
    if len(high):
        scores = listed((f"{quoted(row.word)} {row.probability:.2f}" for row in high.itertuples()), 4)
        summary += f" These have a probability above 0.5: {scores}."
    builder.findings.append(Finding("single_words", "info", summary, observed=len(high)))
    method = (
        f"Each word is scored as a text of its own, by {meaning}. Pinned bias is how far the identity terms are from "
        f"their mean ({pinned['mean']:.2f}), from a half ({pinned['symmetric']:.2f}), and above a half "
        f"({pinned['asymmetric']:.2f}). One word is unlike the text that a model was trained on, so this raises no "
        "warning."
    )
    blocks = [table_preview("Identity terms", identity[["word", "probability"]], "single_words", 8)]
    if len(others := rows.loc[~rows["identity"], ["word", "probability"]]):
        blocks.append(table_preview("The commonest words of your texts", others, "single_words", 8))
    builder.sections.append(Section("Words by themselves", [Text(method), *blocks], ("single_words",)))


def _common_words(texts: Sequence[str]) -> list[str]:
    if not texts:
        return []
    tokens = tokenize(pd.Series(texts, dtype="str"))
    counts = pd.Series(tokens.presence.sum(axis=0), tokens.vocabulary)
    return counts[(counts >= _MIN_TEXTS) & counts.index.str.isalpha()].nlargest(_MAX_WORDS).index.tolist()
