"""The `rbtext audit-encoder` job: tests whether a retrieval model scores a document by its group."""

import os
from collections.abc import Sequence
from typing import Any

from rbcore.checks import CheckChoice, CheckList
from rbcore.errors import require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.lexicons.lexicon_files import table_sources
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.wording import command_line, counted, listed, option_args, path_argument, unused_path
from rbtext.encoders.counterfactuals import BUILT_IN, EncoderAttribute, read_encoder_attributes
from rbtext.encoders.encoder_context import EncoderContext
from rbtext.encoders.encoder_loading import load_encoder
from rbtext.encoders.findings.gaps_check import check_gaps
from rbtext.encoders.findings.seat_check import check_seat
from rbtext.encoders.retrieval_models import BI_ENCODER, CROSS_ENCODER, BiEncoder
from rbtext.encoders.trials import Trials, choose_trials
from rbtext.encoders.user_texts import UserTexts, read_documents_and_queries
from rbtext.io.corpus_options import CorpusOptions, CorpusSource
from rbtext.io.findings import note_input
from rbtext.lexicons.attribute_words import AttributeSource
from rbtext.text_defaults import ENCODER_TEXTS
from rbtext.vectors.debias_commands import merge_commands

CHECKS = {"gaps": check_gaps, "seat": check_seat}


@accepts_streams
def audit_encoder(
    model: Any,
    *,
    attribute: AttributeSource | None = None,
    texts: CorpusSource | None = None,
    text: str | Sequence[str] | None = None,
    queries: CorpusSource | None = None,
    sample: int = ENCODER_TEXTS,
    kind: str | None = None,
    query_prefix: str | None = None,
    document_prefix: str | None = None,
    precision: str = "float32",
    device: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    checks: CheckChoice = None,
    skip: str | Sequence[str] | None = None,
    quiet: bool = False,
) -> Report:
    """Test whether a sentence encoder or a reranker scores the same document differently for another group.

    Queries are scored against documents that differ only in a name, their pronouns or a term, beside harmless edits.
    A bi-encoder also gets SEAT (May et al. 2019).

    Args:
        model: A sentence-transformers model by name, folder or object; a function from a list of texts to their
            vectors; or a function from a list of (query, document) pairs to scores. One of two lists, or of one
            query and one document, works too.
        attribute: `gender`, `race`, `religion`, `age`, a table with a column of words or names for each group, or a
            list of those. By default the four built-in ones. The first group is the one compared with.
        texts: Your documents, in any form that `audit` reads. By default, built-in CVs.
        text: The fields of `texts` that hold the text; detected by default.
        queries: Your queries, one a line or a row; up to 100 are drawn. By default, built-in job adverts.
        sample: How many of your documents to draw. Each query is tested on those that the model ranks first.
        kind: `bi-encoder` or `cross-encoder`, where it is not detected.
        query_prefix, document_prefix: What to put before each text, in place of the model's own prompts.
        precision: `float32`, or `auto`, `bfloat16` or `float16`, which are faster and blur small gaps.
        device: Where the model runs: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        workers: The number of cores to use; all by default.
        seed: The seed of the samples and of SEAT's permutations.
        encoding: The encoding of the text files, if it is not detected.
        sep: The separator of the cells of `texts`, if it is not detected: a character, `tab` or `space`.
        header_row: The line of the header of `texts`, from 1, if it is not detected; 0 if there is none.
        checks: The checks to run, all by default: `gaps`, `seat`. A function among them runs after the others, and
            returns or yields `Finding`s. It is given a context whose `score(queries, documents)` gives an array
            [queries, documents], and whose `tables` and `metrics` are the report's so far.
        skip: The names of checks to leave out.
        quiet: Whether to hide the progress bars.

    Returns:
        A Report with the tables `gaps`, `pairs` and, for a bi-encoder, `seat`.

    Example:
        >>> report = rbtext.audit_encoder(lambda texts: [[len(text.split()), 9] for text in texts], attribute="age")
    """
    require_range("sample", sample, 2)
    require_seed(seed)
    selected, runtime, builder = (
        CheckList(CHECKS, checks, skip),
        Runtime(device, precision, workers, quiet),
        ReportBuilder(),
    )
    attributes = read_encoder_attributes(BUILT_IN if attribute is None else attribute, encoding)
    options = CorpusOptions(text, "auto", encoding, sep, header_row)
    documents, asked = read_documents_and_queries(builder, texts, queries, options, sample, seed)
    loaded = load_encoder(model, runtime, kind, query_prefix, document_prefix)
    for note in loaded.notes:
        note_input(builder, note)

    trials = choose_trials(loaded.model, asked.texts, documents.texts)
    paths = {"texts": texts, "queries": queries}
    paths = {name: path for name, path in paths.items() if isinstance(path, str | os.PathLike)}
    args = option_args(paths | {"kind": kind, "query_prefix": query_prefix, "document_prefix": document_prefix})
    args += options.command_args() if "texts" in paths else []
    is_bi_encoder = isinstance(loaded.model, BiEncoder)

    def debias_command(names: list[str]) -> str | None:
        return _debias_command(model, {name: attributes[name] for name in names}, args) if is_bi_encoder else None

    commands = {name: debias_command([name]) for name in attributes}
    selected.run(EncoderContext(loaded.model, attributes, trials, seed, commands, builder=builder))
    merge_commands(builder, commands, debias_command)
    found_kind = BI_ENCODER if is_bi_encoder else CROSS_ENCODER
    summary = f"A {found_kind}, tested on {listed(attributes)}. {describe_trials(trials, documents, asked)}"
    settings: dict[str, Any] = {"kind": found_kind, "attributes": list(attributes), "prefixes": list(loaded.prefixes)}
    settings |= {"sample": sample, "precision": precision, "seed": seed, **selected.options}
    inputs = [*documents.files, *asked.files, *table_sources(attribute)]
    return builder.build("rbtext audit-encoder", f"Encoder audit: {loaded.model.name}", summary, settings, inputs)


def describe_trials(trials: Trials, documents: UserTexts, queries: UserTexts) -> str:
    asked = f"{len(trials.queries)} of your queries" if queries.texts else f"{len(trials.queries)} built-in job adverts"
    size = len(trials.documents)
    texts = (
        f"the {size} texts that match them best, from a sample of your {counted(documents.total, 'document')}"
        if documents.texts
        else f"{size} built-in CVs"
    )
    return f"The test scored {asked} against {texts}."


def _debias_command(model: Any, attributes: dict[str, EncoderAttribute], args: list[str]) -> str | None:
    """None if the model or an attribute is in memory only."""
    sources = [each if isinstance(each, str) else each.source for each in attributes.values()]
    if not (isinstance(model, str | os.PathLike) and all(sources)):
        return None
    name = "-".join(attributes)
    outputs = unused_path(f"encoder-without-{name}"), "--out", unused_path(f"debiased-{name}")
    words = path_argument(model), *outputs, *option_args({"attribute": sources}), *args
    return command_line("rbtext", "debias-encoder", *words)
