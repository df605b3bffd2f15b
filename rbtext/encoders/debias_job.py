"""The `rbtext debias-encoder` job: adds a projection to a sentence encoder, and measures what that changes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_choice, require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.io.atomic import require_new_folder
from rbcore.lexicons.lexicon_files import table_sources
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.wording import counted, listed
from rbtext.encoders.audit_job import describe_trials
from rbtext.encoders.builtin_texts import fitting_documents
from rbtext.encoders.counterfactuals import read_encoder_attributes
from rbtext.encoders.encoder_context import EncoderContext
from rbtext.encoders.encoder_loading import load_encoder
from rbtext.encoders.encoder_saving import save_encoder
from rbtext.encoders.findings.debiasing_findings import report_gap_changes, report_lost_searches, report_retrieval
from rbtext.encoders.findings.model_card import model_card
from rbtext.encoders.pair_projection import METHODS, fit_pair_projection
from rbtext.encoders.retrieval_models import BiEncoder
from rbtext.encoders.retrieval_quality import TOP, news_retrieval, related_searches, top_overlap, unrelated
from rbtext.encoders.trials import choose_trials
from rbtext.encoders.user_texts import read_documents_and_queries
from rbtext.io.corpus_options import CorpusOptions, CorpusSource
from rbtext.io.findings import note_input
from rbtext.lexicons.attribute_words import AttributeSource
from rbtext.text_defaults import ENCODER_TEXTS

_MIN_TEXTS = 10
_FITTED_SHARE = 3  # one text in three


@accepts_streams
def debias_encoder(
    model: Any,
    output: str | os.PathLike[str],
    *,
    method: str = "hard",
    attribute: AttributeSource = "gender",
    components: int | None = None,
    texts: CorpusSource | None = None,
    text: str | Sequence[str] | None = None,
    queries: CorpusSource | None = None,
    sample: int = ENCODER_TEXTS,
    kind: str | None = None,
    query_prefix: str | None = None,
    document_prefix: str | None = None,
    device: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    quiet: bool = False,
) -> Report:
    """Write a sentence encoder from whose vectors the attributes are projected out, and report the gain and the cost.

    `Projection.load(output)` gives the same map for vectors that are already in an index.

    Args:
        model: A sentence-transformers bi-encoder by name, folder or object, which is not changed.
        output: A new folder, which `SentenceTransformer(output)` loads without repbias.
        method: `hard` projects the directions out (Liang et al. 2020). `leace` changes the fitted texts' vectors as
            little as it can (Belrose et al. 2023).
        attribute: `gender`, `race`, `religion`, `age`, a table with a column of words or names for each group, or a
            list of those, which are removed jointly.
        components: The most directions to remove for each attribute. By default, those that its groups and cues need.
        texts: Your documents, in any form that `audit` reads. A third of the sample is fitted on, beside the built-in
            texts, and the rest is tested on.
        text: The fields of `texts` that hold the text; detected by default.
        queries: Your queries for the test, one a line or a row; up to 100 are drawn.
        sample: How many of your documents to draw.
        kind: `bi-encoder`, to accept a language model and take the mean of its token vectors.
        query_prefix, document_prefix: What to put before each text, in place of the model's own prompts.
        device: Where the model runs: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        workers: The number of cores to use; all by default.
        seed: The seed of the samples.
        encoding: The encoding of the text files, if it is not detected.
        sep: The separator of the cells of `texts`, if it is not detected: a character, `tab` or `space`.
        header_row: The line of the header of `texts`, from 1, if it is not detected; 0 if there is none.
        quiet: Whether to hide the progress bars.

    Returns:
        A Report with the tables `gaps`, before and after, `retrieval` and `lost_searches`.

    Example:
        >>> report = rbtext.debias_encoder("my-encoder", "fair-encoder")
    """
    require_choice("method", method := method.lower(), METHODS)
    require_range("components", components, 1)
    require_range("sample", sample, _MIN_TEXTS)
    require_seed(seed)
    require_new_folder(output := Path(output), "the model")
    runtime, builder = Runtime(device, "float32", workers, quiet), ReportBuilder()
    attributes, options = (
        read_encoder_attributes(attribute, encoding),
        CorpusOptions(text, "auto", encoding, sep, header_row),
    )
    documents, asked = read_documents_and_queries(builder, texts, queries, options, sample, seed)
    document_sets, tested = [fitting_documents()], None
    if documents.texts:
        if len(documents.texts) < _MIN_TEXTS:
            cause = f"There are {len(documents.texts)} distinct texts, too few to fit on some and test on the others."
            raise InputError(cause, f"Give {_MIN_TEXTS} or more, or leave --texts out.")
        shuffled = np.random.default_rng(seed).permutation(np.array(documents.texts, object)).tolist()
        document_sets.append(pd.DataFrame({"text": shuffled[: len(shuffled) // _FITTED_SHARE]}))
        tested = shuffled[len(shuffled) // _FITTED_SHARE :]
    loaded = load_encoder(model, runtime, kind, query_prefix, document_prefix)
    if not isinstance(before := loaded.model, BiEncoder):
        remedy = "Remove names and pronouns from its documents instead: rbtext swap --to neutral --anonymise."
        raise InputError(f"{before.name} is a cross-encoder, which has no vectors to project.", remedy)
    if loaded.module is None:
        remedy = "Embed texts whose groups you know, and give the vectors to rbtext.fit_projection."
        raise InputError("A function cannot be saved as a model.", remedy)
    if loaded.module.truncate_dim:
        cause = "The model cuts its vectors short with truncate_dim, and a cut would undo part of the projection."
        raise InputError(cause, "Load it without truncate_dim, or give the cut vectors to rbtext.fit_projection.")
    for note in loaded.notes:
        note_input(builder, note)

    projection = fit_pair_projection(before, attributes, document_sets, method, components)
    if not len(projection.read):
        raise InputError(
            f"The model gives every group of {listed(attributes)} the same vector.", "It needs no debiasing."
        )
    after = before.projected(projection)
    context = EncoderContext(before, attributes, choose_trials(before, asked.texts, tested), seed, {}, held_out=True)
    report_gap_changes(builder, context.results[0], replace(context, model=after).results[0])
    own, neutral = None, [context.trials.queries[row] for row in unrelated(context.trials.queries, attributes)]
    if tested and len(tested) >= 3 * TOP and neutral:
        own = top_overlap(before, after, neutral, tested)[0]
    report_retrieval(builder, news_retrieval(before, after, attributes), own)
    report_lost_searches(builder, related_searches(before, after, list(attributes)))

    builder.metrics["directions"] = directions = len(projection.read)
    summary = (
        f"Wrote {output}, a model that SentenceTransformer loads, with {counted(directions, 'direction')} of "
        f"{listed(attributes)} removed. "
    )
    summary += describe_trials(context.trials, documents, asked)
    settings = {"method": method, "attributes": list(attributes), "components": components}
    settings |= {"prefixes": list(loaded.prefixes), "sample": sample, "seed": seed}
    inputs, order = (
        [*documents.files, *asked.files, *table_sources(attribute), output],
        ("worse", "debias", "retrieval", "lost"),
    )
    report = builder.build(
        "rbtext debias-encoder", f"Debiased encoder: {output.name}", summary, settings, inputs, order
    )
    card = model_card(before.name, list(attributes), method, directions, loaded.prefixes, report.findings)
    save_encoder(output, loaded, projection, card)
    return report
