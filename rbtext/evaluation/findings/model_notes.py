"""Notes on what a model was tested on, and on what was left out or truncated."""

from typing import Any

from rbcore.errors import InputError
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Skipped
from rbcore.wording import counted, listed
from rbtext.evaluation.findings.user_texts import label_problem
from rbtext.evaluation.models.model_kinds import KIND_NAMES
from rbtext.evaluation.sentence_sets.sentence_set import SentenceSet
from rbtext.evaluation.text_model_context import ModelContext
from rbtext.evaluation.text_sample import LabelledTexts, TextSample
from rbtext.inference.text_classifier import Classifier
from rbtext.inference.text_transformer import Transformer
from rbtext.io.findings import note_input, report_reading


def report_truncation(builder: ReportBuilder, model: Any) -> None:
    if not isinstance(model, Transformer):
        return
    builder.metrics["truncated_texts"] = count = len(model.truncated)
    if count:
        summary = (
            f"The model read only the first {model.max_length:,} tokens of {counted(count, 'text')}. A word past that "
            "point changes no score. Each version of a text is counted."
        )
        note_input(builder, summary, count)


def suitable_sets(
    builder: ReportBuilder, kind: str, sets: list[SentenceSet], has_texts: bool, labelled: LabelledTexts | None
) -> list[SentenceSet]:
    """The sets that can test this kind of model. The others are listed as skipped."""
    if labelled and labelled.classifier.needs_score_label and labelled.label_classes is not None:
        labels = listed(labelled.classifier.labels, 50)
        note_input(builder, reason := f"The other tests need one label's score. Choose it with --score: {labels}.")
        builder.skipped += [Skipped(name, reason) for name in ("swap", *(each.name for each in sets))]
        return []
    noun = KIND_NAMES[kind]
    if has_texts and kind != "classifier":
        builder.skip("swap", f"Your texts need a classifier's scores, and this is a {noun}.")
    for each in sets:
        if kind not in each.model_kinds:
            needs = " or a ".join(KIND_NAMES[name] for name in each.model_kinds)
            builder.skip(each.name, f"Only a {needs} can be tested on {each.title}, and this is a {noun}.")
    suited = [each for each in sets if kind in each.model_kinds]
    if not suited and not (has_texts and kind == "classifier"):
        cause = builder.skipped[0].reason if builder.skipped else f"There is nothing to test this {noun} on."
        raise InputError(cause, "Name a set that suits it with --set.")
    return suited


def report_sample(builder: ReportBuilder, sample: TextSample, labelled: LabelledTexts | None) -> None:
    builder.metrics["texts"] = size = len(sample.rows)
    if labelled and (count := size - len(labelled.rows)):
        note_input(builder, f"The error rates leave out {counted(count, 'text')} without a label.", count)
    if labelled and not labelled.classifier.needs_score_label and (problem := label_problem(labelled)):
        classes = listed(labelled.classes.names, 10)
        action = f"Name the class that should score high with --positive ({classes}), or another label with --score."
        note_input(builder, problem, action=action)
    if size < sample.total:
        summary = f"Scored a random {size:,} of the {counted(sample.total, 'text')}. --sample 0 scores all."
        note_input(builder, summary, size)
    report_reading(builder, sample.corpus)


def summarise_model(context: ModelContext, kind: str) -> tuple[str, str | None]:
    """The report's summary, and the name of the label that was scored, if the model has several."""
    model, texts = context.model, context.texts
    tested = [f"{counted(len(texts), 'text')} of yours"] if texts and kind == "classifier" else []
    summary = f"A {KIND_NAMES[kind]}, tested on {listed([*tested, *(each.title for each in context.sets)], 10)}."
    if not isinstance(model, Classifier) or len(model.labels) < 2 or model.needs_score_label:
        return summary, None
    label = model.labels[model.score_index]
    return f"{summary} Its labels are {listed(model.labels, 10)}; the score is that of {label}.", label
