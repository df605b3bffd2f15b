"""The `rbtext balance` job: writes a labelled table again, with weights or with rows from a pool."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rbcore.errors import InputError, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.io.table_reader import TableSource
from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.lexicon_files import read_lexicons, table_sources
from rbcore.names import unique_name
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbtext.corpus.term_rates import imbalanced_terms, rows_to_add
from rbtext.io.corpus import Corpus
from rbtext.io.corpus_edit import CorpusEdit
from rbtext.io.corpus_options import CorpusOptions, CorpusSource
from rbtext.io.corpus_writer import require_output_fits, rewrite_corpus
from rbtext.io.findings import report_reading
from rbtext.rewriting.findings import (
    class_descriptions,
    missing_table,
    next_step,
    pool_finding,
    report_balance,
    report_unlabelled,
    weights_finding,
)
from rbtext.rewriting.labelled_rows import LabelledRows
from rbtext.rewriting.pool_rows import as_corpus_records, draw_from_pool, open_pool
from rbtext.rewriting.term_balancing import raked_weights, term_shares


@accepts_streams
def balance_file(
    corpus: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    label: str,
    text: str | Sequence[str] | None = None,
    positive: str | int | None = None,
    pool: CorpusSource | None = None,
    pool_class: str | int | None = None,
    lexicon: TableSource | Sequence[TableSource] | None = None,
    builtin_lexicon: bool = True,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
    role: str | Sequence[str] | None = None,
) -> Report:
    """Write a labelled table again so that no identity term goes with the positive class (Dixon et al. 2018).

    Without a pool the table gains a `weight` column. With a pool it gains the rows that it lacks.

    Args:
        corpus: A table file with a text and a label column.
        output: The new file, in the same format.
        label: The class column.
        text: The fields that hold the text, such as `title,body`; detected by default.
        positive: The class that a classifier looks for. By default 1 or true of two classes, else the rarest.
        pool: Another corpus to draw rows from. Its classes are in a column with the same name as `label`.
        pool_class: The class of all rows of a pool that has no such column; of two classes, the negative by default.
        lexicon: Tables of `attribute`, `group`, `term` and perhaps `kind`, which extend the built-in lexicon.
        builtin_lexicon: False to use only your own.
        seed: The seed of the draw from the pool.
        encoding: The encoding of the text files, if it is not detected.
        sep: The separator of a table's cells, if it is not detected: a character, `tab` or `space`.
        header_row: The line of a table's header, from 1, if it is not detected; 0 if there is none.
        missing: The label values that mean unlabelled, or [] for empty cells only. By default NA and the like, and -1.
        label_cut: Makes a numeric label two classes: 1 from this number up, else 0. By default only a share from 0 to 1
            is cut, at 0.5.
        role: Count only the terms in the chat turns of these roles, such as `assistant`.

    Returns:
        A Report with the tables `missing`, by term and length, and `balance`, each term's share before and after.

    Example:
        >>> report = rbtext.balance_file("comments.csv", "weighted.csv", label="toxic")
    """
    require_seed(seed)
    options = CorpusOptions(text, "auto", encoding, sep, header_row, missing, label_cut, positive, role)
    source, output = Corpus(corpus, options, label), Path(output)
    if source.layout.is_folder:
        raise InputError(f"{source.name} is a folder.", "Give one table with a text and a label column.")
    if pool is None and pool_class is not None:
        raise InputError("--pool-class describes a pool, but there is none.", "Give --pool too.")
    lexicons = table_sources(lexicon)
    inputs = [Path(path) for path in (pool, *lexicons) if isinstance(path, str | os.PathLike)]
    require_output_fits(source.layout, output, inputs)
    terms, classes = Lexicon(read_lexicons(lexicons, builtin_lexicon, encoding)), source.class_encoder()
    all_rows = LabelledRows.read(source.batches(), classes, terms)
    before, target = all_rows.take(np.flatnonzero(all_rows.labels >= 0)), classes.positive(positive)
    cells, rate = before.cells(target), float(np.mean(before.labels == target))
    needs = rows_to_add(cells, rate)

    builder = ReportBuilder(metrics={"documents": len(before.labels)})
    report_reading(builder, source, "Copied unchanged")
    report_unlabelled(builder, len(all_rows.labels) - len(before.labels), is_weighted=pool is None)
    if pool is None:
        uneven, column = before.terms[:, imbalanced_terms(cells, rate)], unique_name("weight", source.columns)
        after, weights = before, raked_weights(uneven, before.buckets, before.labels == target)
        by_line = dict(zip(before.lines.tolist(), weights.tolist(), strict=True))
        revision = CorpusEdit(weight=(column, lambda line: by_line.get(line, 1.0)))
        outcome = weights_finding(builder, source, column, weights)
    else:
        reader = open_pool(pool, source, label if pool_class is None else None)
        after, rows = draw_from_pool(reader, pool_class, terms, classes, target, before, needs.copy(), seed)
        revision, weights = CorpusEdit(new_rows=as_corpus_records(source, reader, rows)), np.ones(len(after.labels))
        outcome = pool_finding(builder, reader, label, rows)
    rewrite_corpus(source, output, revision)

    sides, words = class_descriptions(label, classes.names, target), terms.terms["term"]
    rates = {"before": rate, "after": float(np.average(after.labels == target, weights=weights))}
    shares = term_shares(words, cells, after.cells(target, weights), needs)
    report_balance(builder, shares, missing_table(words, sides, needs), sides[1], rates)
    builder.findings.append(outcome)
    settings = {"text": source.text_option, "label": source.extra.name, "positive": classes.names[target], "seed": seed}
    title, summary = source.layout.title("Balance"), f"Wrote {output}. {next_step(column if pool is None else None)}"
    return builder.build("rbtext balance", title, summary, settings, [corpus, output, *inputs], ["balance"])
