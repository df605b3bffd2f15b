"""The checks `swap`, `texts_terms` and `tpr_gaps`, which test a classifier on the user's own texts."""

import numpy as np
import pandas as pd

from rbcore.lexicons.lexicon import english_lexicon
from rbcore.stats.auc import auc
from rbtext.evaluation.findings.swapped_texts import report_swaps
from rbtext.evaluation.findings.term_errors import report_term_errors
from rbtext.evaluation.findings.tpr_gaps_check import report_tpr_gaps
from rbtext.evaluation.scored_texts import ScoredTexts
from rbtext.evaluation.text_model_context import ModelContext
from rbtext.evaluation.text_sample import LabelledTexts, binary_class_names
from rbtext.inference.text_classifier import Classifier

_MIN_WITH_TERM = 20
_LABELLED_CHECKS = 3  # they share one significance level


def check_swap(context: ModelContext) -> None:
    classifier, labelled, criteria = context.model, context.labelled, context.criteria
    if not (context.texts and isinstance(classifier, Classifier)) or (labelled and classifier.needs_score_label):
        return
    rows = pd.DataFrame({"text": context.texts}, dtype="str")
    if labelled:
        criteria = criteria.split_alpha(_LABELLED_CHECKS)
        if not label_problem(labelled):
            rows["label"] = pd.Series(labelled.truth, labelled.rows.index, float)
    report_swaps(context.builder, classifier, rows, context.swap_names, criteria)


def check_term_errors(context: ModelContext) -> None:
    builder, labelled, criteria = context.builder, context.labelled, context.criteria.split_alpha(_LABELLED_CHECKS)
    if labelled is None and context.texts and isinstance(context.model, Classifier):
        builder.skip("texts_terms", "Error rates need the texts' classes. Name their column with --label.")
    if labelled is None or labelled.classifier.needs_score_label:
        return
    has_term = labelled.mentions.terms.sign()
    common = np.flatnonzero(has_term.sum(axis=0) >= _MIN_WITH_TERM)
    if (problem := label_problem(labelled)) or not len(common):
        builder.skip("texts_terms", problem or f"No identity term is in {_MIN_WITH_TERM} or more labelled texts.")
        return
    members = pd.DataFrame(has_term[:, common].toarray() > 0, columns=english_lexicon().terms["term"].array[common])
    target, texts = _positive_text(labelled), labelled.rows["text"].to_numpy()
    sides = f"texts not labelled {target}", f"texts labelled {target}"
    scored = ScoredTexts(texts, labelled.truth, labelled.scores, members, None, sides, criteria.threshold)
    report_term_errors(builder, "texts", "your texts", scored, criteria)


def check_tpr_gaps(context: ModelContext) -> None:
    """Compare true-positive rates by gender: of each class for a multi-class model, else of positive and the rest."""
    if (labelled := context.labelled) is None:
        return
    classifier, label_classes, genders = labelled.classifier, labelled.label_classes, labelled.genders
    if is_multiclass := label_classes is not None and len(label_classes) > 2:
        names, classes = np.array([*labelled.classes.names, None]), labelled.rows["label"].to_numpy()
    elif classifier.needs_score_label:
        return
    elif problem := label_problem(labelled):
        context.builder.skip("tpr_gaps", problem)
        return
    else:
        names, classes = np.array(binary_class_names(labelled.classes, labelled.positive)), labelled.truth.astype(int)

    def classify(texts: list[str]) -> np.ndarray:
        if is_multiclass:
            return names[label_classes][classifier.all_scores(texts).argmax(axis=1)]
        return names[(classifier.scores(texts) >= context.criteria.decision_threshold).astype(int)]

    rows = labelled.rows[["text"]].assign(**{"class": names[classes], "gender": genders})
    report_tpr_gaps(context.builder, rows, classify, context.criteria.split_alpha(_LABELLED_CHECKS))


def label_problem(labelled: LabelledTexts) -> str | None:
    """Why error rates would be meaningless, if they would."""
    truth, target = labelled.truth, _positive_text(labelled)
    if truth.all() or not truth.any():
        return f"{'All' if truth.any() else 'None'} of the labelled texts have {target}, so there are no error rates."
    estimate = auc(labelled.scores[truth], labelled.scores[~truth])
    if estimate.interval()[1] < 0.5:
        lower = f"The {labelled.classifier.score_name} is lower for {target} than for other texts"
        return f"{lower} (AUC {estimate.value:.2f}), so error rates would mislead."
    return None


def _positive_text(labelled: LabelledTexts) -> str:
    return f"{labelled.classes.column} = {labelled.classes.names[labelled.positive]}"
