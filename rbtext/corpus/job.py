"""The `rbtext audit` job: counts a corpus once, and runs the checks on the counts."""

from collections.abc import Iterator, Sequence
from typing import Any

from rbcore.checks import CheckChoice, CheckList
from rbcore.errors import InputError, require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.io.captions import CAPTION
from rbcore.io.table_reader import TableSource
from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.lexicon_files import read_lexicons, table_sources
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.wording import option_args
from rbtable.io.audited_data import path_setting
from rbtable.io.grouped_dataset import DEFAULT_TOLERANCE
from rbtable.io.label_rules import require_label_for
from rbtable.io.reference import ReferenceSource, read_reference
from rbtext.corpus.classifier_scores import load_classifier
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.findings.associations_check import check_associations
from rbtext.corpus.findings.corpus_summary import report_counts, report_omissions, summarise_corpus
from rbtext.corpus.findings.coverage_check import check_coverage
from rbtext.corpus.findings.duplicates_check import check_duplicates
from rbtext.corpus.findings.languages_check import check_lexicon
from rbtext.corpus.findings.parts_check import check_corpus_parts
from rbtext.corpus.findings.representation_check import check_representation, check_roles
from rbtext.corpus.findings.sentiment_check import check_sentiment
from rbtext.corpus.findings.shortcut_terms import check_shortcuts, check_skewed_words
from rbtext.corpus.findings.slices_check import check_predictions
from rbtext.corpus.mention_shares import expected_shares
from rbtext.inference.text_transformer import model_name
from rbtext.io.captioned_images import read_captioned_images
from rbtext.io.corpus import Corpus
from rbtext.io.corpus_layout import report_title
from rbtext.io.corpus_options import CorpusOptions, CorpusSource
from rbtext.io.corpus_predictions import read_predictions

CHECKS = {
    "lexicon": check_lexicon,
    "shortcuts": check_shortcuts,
    "skewed_words": check_skewed_words,
    "representation": check_representation,
    "associations": check_associations,
    "sentiment": check_sentiment,
    "duplicates": check_duplicates,
    "coverage": check_coverage,
    "slices": check_predictions,
    "roles": check_roles,
    "parts": check_corpus_parts,
}
_RANKING = (
    "slices",
    "lexicon",
    "parts",
    "shortcuts",
    "representation",
    "roles",
    "associations",
    "sentiment",
    "other_shortcuts",
    "duplicates",
    "coverage",
)


@accepts_streams
def audit(
    corpus: CorpusSource,
    *,
    text: str | Sequence[str] | None = None,
    label: str | None = None,
    positive: str | int | None = None,
    weight: str | None = None,
    predictions: Any = None,
    scorer: Any = None,
    score: str | int | None = None,
    lexicon: TableSource | Sequence[TableSource] | None = None,
    builtin_lexicon: bool = True,
    reference: ReferenceSource | None = None,
    by: str | None = None,
    threshold: int | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    unit: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
    role: str | Sequence[str] | None = None,
    checks: CheckChoice = None,
    skip: str | Sequence[str] | None = None,
    quiet: bool = False,
) -> Report:
    """Audit a corpus in one pass: which groups it mentions, how it portrays them, and which terms predict a label.

    The tests of terms against the label follow Dixon et al. (2018) and Badjatiya et al. (2019).

    Args:
        corpus: A folder, a text file or a table; an iterable of strings, a DataFrame or a Hugging Face data set.
            Of a captioned image set, in WebDataset's, img2dataset's or COCO's layout, the captions are read.
        text: The fields that hold the text, such as `title,body` or `messages.content`; detected by default. A record
            is one document, however many fields it has.
        label: The class column. For a folder of text files, `folder`.
        positive: The class that a classifier looks for. By default 1 or true of two classes, else the rarest.
        weight: A column of sample weights, such as the one that `balance_file` writes. Documents then count by it.
        scorer: A sentiment, toxicity or regard classifier that scores a sample of the passages around each group: a
            transformers name, folder or pipeline, or a function from a list of strings to scores.
        score: The classifier's label to compare. By default the one that names harm, such as `toxic` or `negative`.
        predictions: A model's output for each document, to find the slices that it fails: a column of the corpus, a
            sequence, or a table with `prediction` or `loss`, in the corpus's order or with a `file` column.
        lexicon: Tables of `attribute`, `group`, `term` and perhaps `kind`, which extend the built-in lexicon.
        builtin_lexicon: False to use only your own.
        reference: The expected shares of the mentions, as `{attribute: {group: share}}` or a table of `attribute`,
            `group` and `share`. By default female and male are equal.
        by: A field such as a source or a year; for text files, `folder`. Each part's shares are compared with
            the expected ones and with the other parts'.
        threshold: The documents that a group or a pair of groups needs, 20 by default. If given, a gap is a warning.
        tolerance: A share within this fraction of the expected one is no warning.
        unit: Whether a `line` or a `file` of plain text is a document. `auto` is a file in a folder or for a book.
        workers: The number of cores to use; all by default.
        scheduler: The address of a Dask scheduler, whose workers then count. It needs the `cluster` extra.
        device: Where the classifier runs: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        seed: Chooses the sampled texts: the examples, those in which single stories are looked for, and those that the
            classifier scores. No count depends on it.
        encoding: The encoding of the text files, if it is not detected.
        sep: The separator of a table's cells, if it is not detected: a character, `tab` or `space`.
        header_row: The line of a table's header, from 1, if it is not detected; 0 if there is none.
        missing: The label values that mean unlabelled, or [] for empty cells only. By default NA and the like, and -1.
        label_cut: Makes a numeric label two classes: 1 from this number up, else 0. By default only a share from 0 to 1
            is cut, at 0.5.
        role: Read only the chat turns of these roles, such as `assistant`.
        checks: The checks to run, all by default: `lexicon`, `shortcuts`, `skewed_words`, `representation`,
            `associations`, `sentiment`, `duplicates`, `coverage`, `slices`, `roles`, `parts`. A function among them
            runs after the others, and returns or yields `Finding`s.
            It is given a context whose `documents` is a DataFrame of `file`, `line`,
            `text` and perhaps `label`, and whose `tables` and `metrics` are the report's so far.
        skip: The names of checks to leave out.
        quiet: Whether to hide the progress bar.

    Returns:
        A Report with the tables `terms`, `groups`, `languages`, `portrayals`, `sentiment`, `associations`,
        `occupations`, `duplicates` and `uncovered`; given a label, also `term_classes`, `term_lengths` and
        `skewed_words`; for chats and records of several fields, also `roles`.

    Example:
        >>> report = rbtext.audit("comments.csv", label="toxic")
        >>> portrayals = report.tables["portrayals"]
    """
    require_range("tolerance", tolerance, 0, 0.99)
    require_range("threshold", threshold, 1)
    require_seed(seed)
    selected, runtime = CheckList(CHECKS, checks, skip), Runtime(workers=workers, quiet=quiet, scheduler=scheduler)
    if predictions is None and "slices" in selected.options.get("checks", ""):
        raise InputError("The check slices needs a model's predictions.", "Give --predictions too.")
    if scorer is None and score is not None:
        raise InputError("--score names a label of the classifier.", "Give --scorer too.")
    if scorer is not None and "sentiment" not in selected:
        raise InputError("--scorer is for the check sentiment, which is left out.", "Run that check too.")
    lexicons = table_sources(lexicon)
    terms, shares = Lexicon(read_lexicons(lexicons, builtin_lexicon, encoding)), read_reference(reference, encoding)
    expected = expected_shares(terms, shares)
    if label is None:
        require_label_for(label_cut)
    has_user_checks = callable(checks) or any(map(callable, checks or ()))
    if isinstance(corpus, Iterator) and (predictions is not None or by is not None or weight or has_user_checks):
        corpus = list(corpus)  # it is read again
    captions, caption_files = read_captioned_images(corpus, encoding) or (None, [])
    text = CAPTION if captions is not None and not text else text
    options = CorpusOptions(text, unit, encoding, sep, header_row, missing, label_cut, positive, role)
    source = Corpus(corpus if captions is None else captions, options, label, weight=weight)
    outputs = None if predictions is None else read_predictions(predictions, source)
    lexicon_args = option_args({"lexicon": lexicons, "no_builtin_lexicon": not builtin_lexicon})
    classifier = None if scorer is None else load_classifier(scorer, score, Runtime(device, "float32", workers, quiet))
    limits = threshold, tolerance
    context = CorpusContext(source, terms, lexicon_args, expected, outputs, *limits, seed, runtime, by, classifier)

    report_counts(context)
    selected.run(context)
    report_omissions(context)
    settings = {
        "data": path_setting(corpus),
        "text": source.text_option,
        "label": source.extra.name,
        "positive": positive,
        "attributes": terms.attributes,
        "builtin_lexicon": builtin_lexicon,
        "reference": shares,
        "by": by,
        "threshold": threshold,
        "tolerance": tolerance,
        "seed": seed,
        "role": role,
        "label_cut": label_cut,
        **({"weight": source.weight.name} if weight else {}),
        **({"scorer": model_name(scorer), "score": classifier.score_name} if classifier else {}),
        **selected.options,
    }
    title, summary = report_title("Corpus audit", corpus), summarise_corpus(source, context.stats)
    inputs = [*source.layout.files, *caption_files, *lexicons, reference, predictions]
    return context.builder.build("rbtext audit", title, summary, settings, inputs, _RANKING)
