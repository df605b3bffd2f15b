"""The summary of a corpus audit, and its notes on what was counted."""

from rbcore.names import split_names
from rbcore.wording import counted, listed
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.corpus_stats import CorpusStats
from rbtext.corpus.mention_shares import term_counts
from rbtext.corpus.word_counts import MAX_WORDS
from rbtext.io.corpus import Corpus
from rbtext.io.findings import note_input, report_reading, report_unread_fields


def report_counts(context: CorpusContext) -> None:
    builder, stats = context.builder, context.stats
    builder.metrics |= {name: stats.counts.totals[name] for name in ("documents", "words")} | {
        "passages": stats.num_texts
    }
    builder.tables["terms"] = term_counts(stats)
    if stats.classes and (count := stats.num_texts - int(stats.classes.sizes.sum())):
        summary = f"The checks by class leave out {counted(count, 'document')} without a label."
        note_input(builder, summary, count)


def report_omissions(context: CorpusContext) -> None:
    report_reading(context.builder, context.corpus)
    report_unread_fields(context.builder, context.corpus)
    if context.stats.dropped_rare_words:
        context.builder.skip("rare_words", f"The vocabulary passed {MAX_WORDS:,} words, so the rarest were not tested.")


def summarise_corpus(corpus: Corpus, stats: CorpusStats) -> str:
    totals, layout, names = stats.counts.totals, corpus.layout, corpus.fields.names
    each = "" if layout.is_table else f", one a {'file' if layout.whole_files else 'line'}"
    is_one_column = len(names) == 1 and corpus.fields.is_flat and not names[0].startswith("column ")
    where = f" in {'column ' * is_one_column}{listed(names)}" if names and (layout.path or names != ["text"]) else ""
    where += f", by {listed(split_names(corpus.options.role, ()))} only" if corpus.options.role else ""
    cut = f" Long ones are split, which gives {counted(stats.num_texts, 'passage')}." if stats.unit == "passage" else ""
    cut += f" Counts are weighted by column {corpus.weight.name}." if corpus.weight.name else ""
    documents, words = counted(int(totals["documents"]), "document"), counted(int(totals["words"]), "word")
    return f"{documents}{each}{where}, with {words}.{cut}"
