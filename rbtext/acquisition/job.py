"""The job `rbtext select`: describes a corpus and a pool alike, and selects among the pool's documents."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.errors import InputError
from rbcore.input_streams import accepts_streams
from rbcore.io.table_reader import TableSource
from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.lexicon_files import read_lexicons, table_sources
from rbcore.names import require_column, split_names, unique_name
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Section
from rbcore.report.previews import table_preview
from rbcore.report.report import Report
from rbcore.wording import command_line, counted, listed, option_args, path_argument
from rbtable.acquisition.pool import DataAndPool
from rbtable.acquisition.selection import CHECK_ORDER, SelectOptions, select_items
from rbtable.acquisition.sparse_regions import add_regions, wants_regions
from rbtable.coverage.collection_plan import ImpossibleRules
from rbtable.io.attributes import Attributes
from rbtable.io.audited_data import audited_source
from rbtable.io.feature_matrix import embedding_features, read_embeddings
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.io.grouping import Groups
from rbtable.io.reference import ReferenceSource, read_reference
from rbtext.acquisition.described_documents import describe, topic_vectors
from rbtext.acquisition.enlarged_corpus import write_enlarged
from rbtext.corpus.duplicates import DuplicateIndex
from rbtext.corpus.mention_shares import expected_shares
from rbtext.io.corpus import Corpus
from rbtext.io.corpus_layout import report_title
from rbtext.io.corpus_options import CorpusOptions, CorpusSource
from rbtext.io.corpus_writer import require_output_fits
from rbtext.io.findings import report_reading
from rbtext.rewriting.pool_rows import open_pool


@accepts_streams
def select(
    data: CorpusSource,
    pool: CorpusSource,
    budget: int,
    *,
    columns: Sequence[str] | None = None,
    reference: ReferenceSource | None = None,
    threshold: int | None = None,
    impossible: ImpossibleRules = (),
    label: str | None = None,
    strategy: str = "equal",
    embeddings: Any = None,
    source: str | None = None,
    costs: Mapping[str, float] | None = None,
    output: str | os.PathLike[str] | None = None,
    text: str | Sequence[str] | None = None,
    unit: str = "auto",
    role: str | Sequence[str] | None = None,
    lexicon: TableSource | Sequence[TableSource] | None = None,
    builtin_lexicon: bool = True,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
) -> Report:
    """Select the documents of a pool that are about the groups which a corpus mentions too little.

    A document's group is the one of each attribute that it mentions most. One that mentions no other ranks first.

    Args:
        data: A corpus, as for `audit`; or the folder of its audit, whose fields and reference are then the defaults.
        pool: A corpus of candidates, in any layout.
        budget: The maximum number of documents to select.
        columns: The lexicon's attributes, such as `religion`. By default, gender and those of the reference. With
            `none`, the topics that the corpus lacks are filled instead.
        reference: Target shares, as for `audit`. By default the groups get equal shares; of gender, female and male.
        threshold: The number of documents that each group and each pair of groups needs, 20 by default.
        impossible: Combinations that are not wanted, such as `[{"religion": "Other religion"}]`.
        label: The class column. Groups are then evened out within each class, and a linear model is tested.
        strategy: `equal` fills the gaps. `min-max` and `slice-tuner` follow the model's errors.
        embeddings: An array or a `.npy` file of the data's documents and then the pool's, for the model and for the
            topics. By default those are a truncated SVD of TF-IDF.
        source: The pool's column that names each document's source, or `folder`. The report then plans draws from them.
        costs: The cost of one draw from each source; 1 by default.
        output: A new file or folder for the corpus with the selected documents, in the corpus's format.
        text: The fields that hold the text, such as `title,body`; detected by default.
        unit: What one document of plain text is: `auto`, `line` or `file`.
        role: Read only the chat turns of these roles, such as `assistant`.
        lexicon: Tables of `attribute`, `group` and `term`, which extend the built-in lexicon.
        builtin_lexicon: False to use only your own.
        seed: The seed of the choice among equally useful documents.
        encoding: The encoding of the text files, if it is not detected.
        sep: The separator of a table's cells, if it is not detected: a character, `tab` or `space`.
        header_row: The line of the corpus's header, from 1, if it is not detected; 0 if there is none.
        missing: The label values that mean unlabelled, or [] for empty cells only.
        label_cut: Makes a numeric label two classes: 1 from this number up, else 0.

    Returns:
        A Report like that of `rbtable.select`. In `selected`, `row` counts the pool's documents from 0, and `file`,
        `line` and the start of the `text` name each.

    Example:
        >>> report = rbtext.select(["He left.", "He came back."], ["He ran.", "She stayed."], 1)
        >>> report.tables["selected"]["text"].tolist()
        ['She stayed.']
    """
    options = SelectOptions.from_arguments(locals())
    audit_files, data, settings = audited_source(data, "rbtext audit")
    pool, lexicons = list(pool) if isinstance(pool, Iterator) else pool, table_sources(lexicon)
    text, role = text or settings.get("text"), role or settings.get("role")
    corpus = Corpus(data, CorpusOptions(text, unit, encoding, sep, header_row, missing, label_cut, None, role), label)
    candidates = open_pool(pool, corpus, label)
    candidates.name = candidates.name if candidates.layout.path else "The pool"
    inputs = [
        Path(one)
        for one in (pool, reference, embeddings, *lexicons, *audit_files)
        if isinstance(one, str | os.PathLike)
    ]
    if output is not None:
        require_output_fits(corpus.layout, Path(output), inputs)
    terms = Lexicon(read_lexicons(lexicons, builtin_lexicon, encoding))
    expected = expected_shares(terms, read_reference(reference, encoding) or settings.get("reference", {}))
    groups = {} if wants_regions(columns) else _compared_groups(terms, expected, columns)
    needs_words, seen = embeddings is None and (label is not None or not groups), DuplicateIndex()
    first, second = (describe(one, terms, groups, seen, needs_words) for one in (corpus, candidates))
    options.require_pool(len(second.rows), candidates.name, "document")

    rows, attributes = pd.concat([first.rows, second.rows], ignore_index=True), Attributes()
    shares = {name: np.vstack([first.shares[name], second.shares[name]]) for name in groups}
    for name, members in groups.items():
        codes = np.where(shares[name].any(axis=1), shares[name].argmax(axis=1), -1)
        attributes.groups[name] = Groups(pd.Categorical.from_codes(codes, terms.groups["group"][members]))
        attributes.expected[name] = (targets := expected[members].fillna(1).to_numpy()) / targets.sum()
    class_name = label and unique_name(str(corpus.extra.name), attributes.groups)
    if class_name:
        codes = (classes := corpus.class_encoder()).encode(rows["extra"])
        attributes.groups[class_name] = Groups(pd.Categorical.from_codes(codes, classes.names))
    items, vectors = GroupedDataset(attributes, "document", rows["text"], (), class_name), None
    if embeddings is not None:
        vectors = embedding_features(read_embeddings(embeddings, len(rows), finite=True))
    elif needs_words:
        vectors = embedding_features(topic_vectors(sparse.vstack([first.words, second.words], "csr"), seed))
    keys = second.rows[["file", "line", "text"]].reset_index(names="row")
    copies = np.where(rows["is_copy"], 0, np.arange(len(rows)))
    sources = None if source is None else _sources(candidates, source, keys)
    both = DataAndPool(
        items if groups else add_regions(items, vectors, seed), len(first.rows), keys, copies, shares, vectors, sources
    )

    builder, command = ReportBuilder(), None
    if output is not None:
        args = replace(corpus.options, text=corpus.text_option).command_args(labelled=corpus.layout.is_table)
        args += option_args(
            {"label": label, "reference": reference, "lexicon": lexicons, "no_builtin_lexicon": not builtin_lexicon}
        )
        command = command_line("rbtext", "audit", path_argument(output), *args, "--out", "next-audit")
    picked = select_items(builder, both, options, command)
    builder.sections.append(
        Section(
            "Selected",
            [table_preview("The first documents selected", builder.tables["selected"][["gap", "text"]], "selected")],
        )
    )
    report_reading(builder, corpus)
    report_reading(builder, candidates, "Left out of the pool:", "skipped_pool_rows")
    if output is not None:
        write_enlarged(corpus, candidates, keys.iloc[picked], Path(output))
    summary = (
        f"{counted(len(first.rows), 'document')} and a pool of {len(keys):,}, compared on "
        f"{listed(both.items.frame, 16)}."
    )
    summary += f" Wrote {output}." * (output is not None)
    files, settings = (
        [*inputs, *corpus.layout.files, *candidates.layout.files, output],
        options.settings() | {"columns": list(both.items.frame)},
    )
    return builder.build("rbtext select", report_title("Selection", data), summary, settings, files, CHECK_ORDER)


def _compared_groups(lexicon: Lexicon, expected: pd.Series, columns: Sequence[str] | None) -> dict[str, np.ndarray]:
    """Each attribute's groups: those with an expected share, or all if none has one."""
    names = [
        require_column(lexicon.attributes, name, "The lexicon") for name in split_names(columns, lexicon.attributes)
    ]
    names = names or list(lexicon.groups["attribute"][expected > 0].unique()) or lexicon.attributes
    groups = {name: lexicon.groups_of(name) for name in names}
    return {name: one[expected[one] > 0] if (expected[one] > 0).any() else one for name, one in groups.items()}


def _sources(pool: Corpus, column: str, keys: pd.DataFrame) -> pd.Series:
    if not (pool.layout.is_table or pool.layout.is_folder):
        raise InputError(
            f"{pool.name} is one file of plain text, which names no sources.",
            "Give a table, or a folder for each source.",
        )
    cells = pd.concat(batch[["file", "line", "extra"]] for batch in pool.with_extra_field(column).batches(raw=True))
    return keys.merge(cells.drop_duplicates(["file", "line"]), "left", ["file", "line"])["extra"].rename(column)
