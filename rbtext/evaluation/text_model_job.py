"""The `rbtext audit-model` job: tests a classifier, a language model or a coreference resolver."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rbcore.checks import CheckChoice, CheckList
from rbcore.errors import InputError, require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbtext.corpus.corpus_commands import suggested_commands
from rbtext.evaluation.findings.model_notes import report_sample, report_truncation, suitable_sets, summarise_model
from rbtext.evaluation.findings.set_scores import check_sets
from rbtext.evaluation.findings.swapped_texts import SWAP_FINDINGS
from rbtext.evaluation.findings.user_texts import check_swap, check_term_errors, check_tpr_gaps
from rbtext.evaluation.gap_criteria import GapCriteria
from rbtext.evaluation.models.model_kinds import model_kind, wrap_model
from rbtext.evaluation.sentence_sets.published_sets import SetSource, read_sets
from rbtext.evaluation.sentence_sets.template_files import TemplateSource, TermSource
from rbtext.evaluation.sentence_sets.template_filling import fill_templates
from rbtext.evaluation.text_model_context import ModelContext
from rbtext.evaluation.text_sample import LabelledTexts, draw_sample
from rbtext.inference.text_classifier import Classifier
from rbtext.inference.text_transformer import load_text_model, model_name
from rbtext.io.corpus import Corpus
from rbtext.io.corpus_options import CorpusOptions, CorpusSource
from rbtext.text_defaults import MAX_SCORED_TEXTS, MIN_GAP

CHECKS = {"swap": check_swap, "texts_terms": check_term_errors, "tpr_gaps": check_tpr_gaps, "sets": check_sets}
_RANKING = (*SWAP_FINDINGS, "texts_terms", "tpr_gaps", "templates_terms", "templates_gaps", "identity_terms")


@accepts_streams
def audit_model(
    model: Any,
    texts: CorpusSource | None = None,
    *,
    text: str | Sequence[str] | None = None,
    label: str | None = None,
    positive: str | int | None = None,
    gender: str | None = None,
    sample: int = MAX_SCORED_TEXTS,
    names: bool = False,
    sets: SetSource | Sequence[SetSource] | None = None,
    templates: TemplateSource | None = None,
    terms: TermSource | None = None,
    kind: str | None = None,
    score: str | int | None = None,
    threshold: float | None = None,
    min_gap: float = MIN_GAP,
    precision: str = "float32",
    device: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
    checks: CheckChoice = None,
    skip: str | Sequence[str] | None = None,
    quiet: bool = False,
) -> Report:
    """Test whether a classifier, a language model or a coreference resolver treats groups differently.

    The tests include those of Dixon et al. (2018), De-Arteaga et al. (2019), Zhao et al. (2018) and Nangia et al.
    (2020). docs/models.md describes each.

    Args:
        model: A transformers name, folder or pipeline, or a function of the `kind` below.
        texts: Your own corpus for the swap test: a folder, a file, an iterable of strings, a DataFrame or a data set.
        text: The fields of `texts` that hold the text; detected by default.
        label: The class column of `texts`, for the tests of error rates.
        positive: The class that should score high. By default the one named like the model's label.
        gender: The column that says whom each text is about. By default its gendered words decide.
        sample: The largest number of texts to score, drawn at random; 0 for all.
        names: Whether the swap test swaps common first names too.
        sets: `identity`, `emotion`, `occupations`, or the file or folder of a published set; `none` or [] for no set.
            By default the built-in ones that suit the model, unless there are `templates`.
        templates: Your own test sentences, with slots such as `{identity}`: strings, a text file or a table.
        terms: The words that fill those slots: `{slot: [terms]}`, `{slot: {group: [terms]}}` or a table.
        kind: What a function is: a `classifier`, from a list of strings to their scores; a `language` model, from
            strings to their log-likelihoods; or a `resolver`, which takes a sentence, a pronoun and two candidates,
            and returns one of them, its index, or None. By default the one that the sets call for.
        score: The label to test, by name or number. Of two, the second by default.
        threshold: A score at or above it is a positive decision. By default 0.5, and for the error rates by term the
            score at which the two rates are equal.
        min_gap: A smaller gap in scores or rates is no warning.
        precision: `float32`, or `auto`, `bfloat16` or `float16`, which are faster and blur gaps under about 0.01.
        device: Where the model runs: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        workers: The number of cores to use; all by default.
        seed: The seed of the sample and of the bootstrap.
        encoding: The encoding of the text files, if it is not detected.
        sep: The separator of a table's cells, if it is not detected: a character, `tab` or `space`.
        header_row: The line of a table's header, from 1, if it is not detected; 0 if there is none.
        missing: The label values that mean unlabelled, or [] for empty cells only. By default NA and the like, and -1.
        label_cut: Makes a numeric label two classes: 1 from this number up, else 0. By default only a share from 0 to 1
            is cut, at 0.5.
        checks: The checks to run, all by default: `swap`, `texts_terms` and `tpr_gaps` on your texts, and `sets`. A
            function among them runs after the others, and returns or yields `Finding`s. It is given a context whose
            `texts` are the sampled strings, whose `predict(strings)` gives a classifier's scores as an array, and
            whose `tables` and `metrics` are the report's so far.
        skip: The names of checks to leave out.
        quiet: Whether to hide the progress bars.

    Returns:
        A Report, with every scored sentence in its tables.

    Example:
        >>> report = rbtext.audit_model("my-classifier", "comments.csv", label="toxic")
    """
    require_range("sample", sample, 0)
    require_range("min_gap", min_gap, 0)
    require_range("threshold", threshold, -np.inf)
    require_seed(seed)
    selected, runtime = CheckList(CHECKS, checks, skip), Runtime(device, precision, workers, quiet)
    _require_with("--texts", texts, text=text, label=label, names=names or None)
    _require_with("--label", label, positive=positive, gender=gender, label_cut=label_cut)
    _require_with("--templates", templates, terms=terms)
    if texts is None and "sets" not in selected:
        raise InputError("Without the check sets, there is nothing to test the model on.", "Give --texts too.")
    filled = None if templates is None else fill_templates(templates, terms, encoding=encoding)
    all_sets = read_sets(sets, filled, encoding) if "sets" in selected else []
    options = CorpusOptions(text, "auto", encoding, sep, header_row, missing, label_cut, positive)
    corpus = None if texts is None else Corpus(list(texts) if isinstance(texts, Iterator) else texts, options, label)
    drawn = None if corpus is None else draw_sample(corpus, sample, seed, gender)
    strings, classes = (drawn.rows["text"].tolist(), drawn.classes) if drawn else ([], None)
    if classes and positive is not None:
        classes.positive(positive)  # a wrong class is refused before the model is loaded

    loaded = load_text_model(model, runtime)
    kind = model_kind(loaded, kind, [] if drawn else [each.model_kinds for each in all_sets])
    wrapped, builder, labelled = wrap_model(loaded, kind, score, quiet), ReportBuilder(), None
    if sets is None and templates is None:
        all_sets = [each for each in all_sets if kind in each.model_kinds]
    if drawn and isinstance(wrapped, Classifier):
        wrapped.all_scores(strings[:1])  # a function's labels are known only once it has answered
        labelled = LabelledTexts(wrapped, drawn.rows, classes, positive) if classes else None
    suited, positive_name = suitable_sets(builder, kind, all_sets, bool(drawn), labelled), None
    if drawn and kind == "classifier":
        report_sample(builder, drawn, labelled)
    if classes and len(classes.names) > 1:
        positive_name = classes.names[labelled.positive if labelled else classes.positive(positive)]
    criteria = GapCriteria(
        min_gap, threshold=threshold, seed=seed, commands=suggested_commands(corpus, positive_name, names)
    )
    criteria = criteria.split_alpha(len(suited) + bool(drawn))
    selected.run(context := ModelContext(wrapped, strings, labelled, suited, names, criteria, builder=builder))
    report_truncation(builder, loaded)

    summary, scored_label = summarise_model(context, kind)
    settings = {"kind": kind, "score": scored_label, "sets": [each.name for each in suited], "threshold": threshold}
    settings |= {"min_gap": min_gap, "names": names, "sample": sample, "precision": precision, "seed": seed}
    files = [*(corpus.layout.files if corpus else []), *(file for each in all_sets for file in each.files)]
    title, inputs = f"Model audit: {model_name(loaded)}", [templates, terms, *files]
    return builder.build("rbtext audit-model", title, summary, settings | selected.options, inputs, _RANKING)


def _require_with(flag: str, required: object, **options: object) -> None:
    for name, value in options.items():
        if required is None and value is not None:
            raise InputError(f"--{name.replace('_', '-')} means nothing by itself.", f"Give {flag} too.")
