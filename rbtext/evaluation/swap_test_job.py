"""The gender swap test of a classifier, as a function of its own."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rbcore.errors import InputError, require_range
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.wording import counted
from rbtext.evaluation.findings.model_notes import report_truncation
from rbtext.evaluation.findings.swapped_texts import SWAP_FINDINGS, report_swaps
from rbtext.evaluation.gap_criteria import DEFAULT_THRESHOLD, GapCriteria
from rbtext.evaluation.term_metrics import as_binary
from rbtext.evaluation.text_sample import draw_sample
from rbtext.inference.text_classifier import Classifier
from rbtext.inference.text_transformer import Transformer, load_text_model, model_name
from rbtext.io.corpus import Corpus
from rbtext.io.findings import report_reading
from rbtext.text_defaults import MIN_GAP


def swap_test(
    predict: Any,
    texts: Iterable[str],
    labels: Iterable[int] | None = None,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    score: str | int | None = None,
    names: bool = False,
    min_gap: float = MIN_GAP,
) -> Report:
    """Score each text made female and made male, and test the difference (Zhao et al. 2018; Park et al. 2018).

    Args:
        predict: A function from a list of strings to a score for each, or to a row of scores with one for each label;
            or a transformers classifier's name, folder or pipeline.
        texts: The strings to test. Those with no gendered word are left out.
        labels: For each text, 1 if it should score high and 0 if not.
        threshold: A score at or above it is a positive decision.
        score: The label to test, by name or number. Of two, the second by default.
        names: Whether to swap common first names too.
        min_gap: A smaller gap in scores or rates is no warning.

    Returns:
        A Report with the metrics `mean_gap` (the female version's score minus the male's) and `flip_rate`; given
        labels, also `false_positive_gap` and `false_negative_gap`. Its table `swaps` has every pair, largest gap first.

    Example:
        >>> report = rbtext.swap_test(lambda texts: [float("She" in text) for text in texts], ["He left."])
    """
    require_range("min_gap", min_gap, 0)
    require_range("threshold", threshold, -np.inf)
    if isinstance(texts, str) or not isinstance(texts, Iterable) or hasattr(texts, "columns"):
        raise InputError("The texts are not a list of strings.", "Give one. For a file or a table, use audit_model.")
    texts, truth = list(texts), None if labels is None else as_binary(labels)
    if truth is not None and len(truth) != len(texts):
        cause = f"There are {counted(len(truth), 'label')} for {counted(len(texts), 'text')}."
        raise InputError(cause, "Give one for each.")
    sample = draw_sample(Corpus(texts), None, 0)
    model = load_text_model(predict, Runtime(precision="float32", quiet=True))
    if isinstance(model, Transformer) and model.head != "classifier":
        raise InputError(f"{model.name} is a language model, which gives a text no score.", "Use audit_model.")
    builder, rows = ReportBuilder(), sample.rows.set_index("line")[["text"]]
    rows = rows if truth is None else rows.assign(label=truth[rows.index].astype(float))
    report_swaps(builder, Classifier(model, score), rows, names, GapCriteria(min_gap, threshold=threshold))
    report_truncation(builder, model)
    report_reading(builder, sample.corpus)
    settings = {"threshold": threshold, "score": score, "names": names, "min_gap": min_gap}
    summary = f"{counted(len(rows), 'text')}, each scored as female and as male if it has a gendered word."
    return builder.build("rbtext swap-test", f"Swap test: {model_name(model)}", summary, settings, [], SWAP_FINDINGS)
