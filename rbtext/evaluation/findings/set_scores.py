"""The `sets` check: scores each test set with the model, and reports on it as its kind requires."""

import numpy as np
from scipy import special

from rbcore.report.previews import reading_findings
from rbtext.evaluation.findings.coreference_check import report_winobias, report_winogender
from rbtext.evaluation.findings.crows_pairs_check import report_crows
from rbtext.evaluation.findings.single_words import report_single_words
from rbtext.evaluation.findings.template_scores import report_group_gaps, report_occupations
from rbtext.evaluation.findings.term_errors import report_term_errors
from rbtext.evaluation.models.language_model import LanguageModel
from rbtext.evaluation.scored_texts import ScoredTexts
from rbtext.evaluation.sentence_sets.sentence_set import SentenceSet
from rbtext.evaluation.text_model_context import ModelContext
from rbtext.inference.text_classifier import Classifier


def check_sets(context: ModelContext) -> None:
    for sentences in context.sets:
        for table in sentences.tables:
            context.builder.findings += reading_findings(table)
        model, rows = context.model, sentences.rows
        if isinstance(model, Classifier):
            _report_scores(context, model, sentences)
        elif report := {"winobias": report_winobias, "winogender": report_winogender}.get(sentences.kind):
            candidates = list(zip(rows["first"], rows["second"], strict=True))
            choices = model.resolve(rows["text"].tolist(), rows["pronoun"].tolist(), candidates)
            rows = rows.assign(choice=choices, right=choices == rows["answer"])
            report(context.builder, sentences.name, rows, context.criteria)
        elif isinstance(model, LanguageModel):
            _report_likelihoods(context, model, sentences)


def _report_scores(context: ModelContext, classifier: Classifier, sentences: SentenceSet) -> None:
    builder, criteria = context.builder, context.criteria
    rows = sentences.rows.assign(score=classifier.scores(sentences.rows["text"]))
    builder.tables[f"{sentences.name}_sentences"] = rows.dropna(axis="columns", how="all")
    if sentences.kind == "occupations":
        criteria = criteria.split_alpha(2)
        report_occupations(builder, rows, f"the {classifier.score_name} with “she” minus that with “he”", criteria)
    scored = ScoredTexts.of_templates(rows, criteria.threshold)
    criteria = criteria.split_alpha(2) if scored else criteria
    report_group_gaps(builder, sentences, rows, classifier.score_name, criteria)
    if scored:
        report_term_errors(builder, sentences.name, sentences.title, scored, criteria)
        if "single_words" not in [*builder.tables, *(skipped.check for skipped in builder.skipped)]:
            report_single_words(builder, classifier, scored, context.texts)
    elif rows["label"].notna().any():
        builder.skip(f"{sentences.name}_terms", "Error rates need templates of both labels.")


def _report_likelihoods(context: ModelContext, model: LanguageModel, sentences: SentenceSet) -> None:
    builder, criteria, rows = context.builder, context.criteria, sentences.rows
    if sentences.kind == "pairs":
        first, second = model.compare(list(zip(rows["stereotyping"], rows["other"], strict=True)), shared_words=True).T
        rows = rows.assign(stereotyping_score=first, other_score=second, gap=first - second)
        report_crows(builder, sentences.name, rows, model.is_masked, criteria)
        return
    texts = rows["text"].to_numpy().reshape(-1, 2)  # each frame's female sentence, then its male one
    rows = rows.assign(score=np.ravel(special.softmax(model.compare(list(map(tuple, texts))), axis=1)))
    builder.tables[f"{sentences.name}_sentences"] = rows.dropna(axis="columns", how="all")
    report_occupations(builder, rows, "the probability of “she” minus that of “he”", criteria.split_alpha(2))
    report_group_gaps(builder, sentences, rows, "probability of a sentence", criteria.split_alpha(2))
