"""The `rbtext fine-tune` job: trains a classifier on a less biased source and then on the target."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.io.atomic import atomic_path, require_new_folder
from rbcore.pretrained import find_checkpoint, save_model
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.wording import counted, quoted
from rbtext.corpus.corpus_commands import suggested_commands
from rbtext.evaluation.findings.model_notes import report_truncation
from rbtext.evaluation.findings.tuning_stages import BASELINE, RESULT, report_saved_model, report_stages
from rbtext.evaluation.fine_tuning import TrainingOptions, new_classifier, orient_head, train
from rbtext.evaluation.gap_criteria import GapCriteria
from rbtext.evaluation.text_sample import binary_class_names, draw_sample
from rbtext.evaluation.tuning_metrics import Bootstrapped, measure_stage
from rbtext.inference.text_classifier import Classifier
from rbtext.inference.text_transformer import Transformer
from rbtext.io.corpus import Corpus
from rbtext.io.corpus_options import CorpusOptions, CorpusSource
from rbtext.io.findings import note_input, report_reading
from rbtext.text_defaults import FINE_TUNE_BATCH_SIZE, FINE_TUNE_LEARNING_RATE, FINE_TUNE_MAX_TOKENS, TUNING_EPOCHS

_HELD_OUT_SHARE = 0.2
_MIN_CLASS_SIZE = 10


@accepts_streams
def fine_tune(
    model: str | os.PathLike[str],
    source: CorpusSource,
    target: CorpusSource,
    output: str | os.PathLike[str],
    *,
    label: str,
    text: str | None = None,
    positive: str | int | None = None,
    source_label: str | None = None,
    source_text: str | None = None,
    source_positive: str | int | None = None,
    sample: int = 0,
    epochs: int = TUNING_EPOCHS,
    learning_rate: float = FINE_TUNE_LEARNING_RATE,
    batch_size: int = FINE_TUNE_BATCH_SIZE,
    max_tokens: int = FINE_TUNE_MAX_TOKENS,
    device: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
    quiet: bool = False,
) -> Report:
    """Train a classifier on a less biased source and then on the target (Park et al. 2018), and save it.

    The same model is also trained on the target alone, for comparison. A fifth of the target is held out from both.
    The options for reading apply to both corpora.

    Args:
        model: The transformers name or folder to start from, with or without a classification head.
        source: A labelled corpus for a similar task: a file, a folder, a DataFrame or a Hugging Face data set.
        target: The labelled corpus of your task, in any of the same forms.
        output: A new folder for the model and its tokenizer.
        label: The target's class column.
        text, source_text: The text column of the target and of the source; detected by default.
        positive: The target's class that the model learns against the rest. By default 1 or true, else the rarest.
        source_label, source_positive: The source's class column and positive class; by default the target's.
        sample: The largest number of texts to use of each corpus, drawn at random; 0 for all.
        epochs: The number of passes over each corpus.
        learning_rate: AdamW's peak learning rate.
        batch_size: The number of texts in one step.
        max_tokens: Longer texts are truncated, and counted.
        device: Where the model runs: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        workers: The number of cores to use; all by default.
        seed: The seed of the samples, the split and the training.
        encoding: The encoding of the text files, if it is not detected.
        sep: The separator of a table's cells, if it is not detected: a character, `tab` or `space`.
        header_row: The line of a table's header, from 1, if it is not detected; 0 if there is none.
        missing: The label values that mean unlabelled, or [] for empty cells only. By default NA and the like, and -1.
        label_cut: Makes a numeric label two classes: 1 from this number up, else 0. By default only a share from 0 to 1
            is cut, at 0.5.
        quiet: Whether to hide the progress bars.

    Returns:
        A Report whose table `stages` has FPED, FNED, the swap gap and the held-out AUC at each stage.

    Example:
        >>> report = rbtext.fine_tune("my-classifier", "source.csv", "target.csv", "tuned", label="toxic", epochs=1)
    """
    require_range("epochs", epochs, 1)
    require_range("batch_size", batch_size, 1)
    require_range("sample", sample, 0)
    require_range("max_tokens", max_tokens, 8)
    require_range("learning_rate", learning_rate, 1e-12, 1)
    require_seed(seed)
    output, runtime, builder = Path(output), Runtime(device, "float32", workers, quiet), ReportBuilder()
    require_new_folder(output, "the model")
    options = CorpusOptions(text, "auto", encoding, sep, header_row, missing, label_cut, positive)
    target_corpus = Corpus(target, options, label)
    target_rows, labels = _training_rows(builder, "target", target_corpus, sample, seed)
    if source_label is None and source_positive is None:
        source_positive = positive
    source_corpus = Corpus(source, replace(options, text=source_text, positive=source_positive), source_label or label)
    source_rows, source_labels = _training_rows(builder, "source", source_corpus, sample, seed)
    held_out = target_rows.groupby("truth").sample(frac=_HELD_OUT_SHARE, random_state=np.random.default_rng(seed))
    target_rows, source_rows = (rows[~rows["text"].isin(held_out["text"])] for rows in (target_rows, source_rows))
    checkpoint, schedule = find_checkpoint(model), TrainingOptions(epochs, learning_rate, batch_size, seed)
    stages: dict[str, dict[str, Bootstrapped]] = {}
    config = checkpoint.load("AutoConfig")
    has_head = config.num_labels == 2 and "ForSequenceClassification" in str(config.architectures)

    def initial_model() -> Transformer:
        transformer = new_classifier(checkpoint, labels, runtime, seed)
        transformer.max_length = min(transformer.max_length, max_tokens)
        if has_head:
            orient_head(transformer, target_rows)
        return transformer

    def run_stage(transformer: Transformer, stage: str, rows: pd.DataFrame | None) -> Transformer:
        if rows is not None:
            train(transformer, rows["text"].tolist(), rows["truth"].to_numpy(), schedule, f"Training: {stage}")
        stages[stage] = measure_stage(Classifier(transformer, 1), held_out, seed)
        return transformer

    if has_head:
        run_stage(initial_model(), "as given", None)
    run_stage(initial_model(), BASELINE, target_rows)
    tuned = run_stage(run_stage(initial_model(), "source alone", source_rows), RESULT, target_rows)
    with atomic_path(output) as scratch:
        save_model(scratch, tuned.model, tuned.tokenizer)

    report_stages(builder, stages, GapCriteria(commands=suggested_commands(target_corpus, labels[1])))
    report_saved_model(builder, output, runtime, seed)
    report_truncation(builder, tuned)
    summary = (
        f"Trained on the class {quoted(source_labels[1])} in {counted(len(source_rows), 'source text')}, then on "
        f"{quoted(labels[1])} in {counted(len(target_rows), 'target text')}. {len(held_out):,} more are held out."
    )
    settings = vars(schedule) | {"positive": labels[1], "sample": sample, "max_tokens": max_tokens}
    title, inputs = f"Bias fine-tuning: {checkpoint.name}", [*target_corpus.layout.files, *source_corpus.layout.files]
    return builder.build("rbtext fine-tune", title, summary, settings, inputs, ["stages"])


def _training_rows(
    builder: ReportBuilder, role: str, corpus: Corpus, size: int, seed: int
) -> tuple[pd.DataFrame, tuple[str, str]]:
    """Distinct labelled rows of `text` and `truth`, and the names of the negative and the positive class."""
    sample = draw_sample(corpus, size, seed)
    assert sample.classes is not None
    report_reading(builder, corpus)
    positive = sample.classes.positive(corpus.options.positive)
    rows = sample.rows[sample.rows["label"] >= 0].drop_duplicates(["text", "label"])
    if unused := len(sample.rows) - len(rows):
        summary = f"Left out of the {role}, as repeats or for want of a label: {counted(unused, 'text')}."
        note_input(builder, summary, unused)
    truth, names = rows["label"] == positive, binary_class_names(sample.classes, positive)
    if min(truth.sum(), (~truth).sum()) < _MIN_CLASS_SIZE:
        cause = f"The {role} has {counted(truth.sum(), 'text')} of class {names[1]} and {(~truth).sum():,} others."
        raise InputError(cause, f"Give at least {_MIN_CLASS_SIZE} of each.")
    return rows[["text"]].assign(truth=truth), names
