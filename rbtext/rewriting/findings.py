"""The findings of `rbtext swap` and `rbtext balance`: what was changed, and what is left."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from rbcore.lexicons.mention_counts import LENGTH_BUCKETS
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import command_line, counted, listed, percent, quoted, truncate
from rbtable.weighting.reweighting import effective_size
from rbtext.io.corpus import Corpus
from rbtext.io.corpus_edit import CorpusEdit
from rbtext.io.field_detection import has_metadata_name
from rbtext.io.findings import note_input, report_reading
from rbtext.rewriting.pool_rows import PoolRow

_STILL_SKEWED_RATIO = 1.25
_MAX_CLASHING_SHARE = 0.2  # past this, the copies no longer even out the genders


def next_step(weights: str | None = None) -> str:
    option = f" with {command_line('--weight', weights)}" if weights else ""
    return f"To see what changed, audit it{option} and compare the two reports with rbtable diff."


def report_swap(
    builder: ReportBuilder,
    corpus: Corpus,
    revision: CorpusEdit,
    is_tagged: bool,
    is_augmented: bool,
    left: Counter[str],
) -> None:
    builder.metrics |= {"documents": revision.documents, "changed": revision.changed}
    verb = "Tagged" if is_tagged else "Added a swapped copy of" if is_augmented else "Changed"
    where = f" The text is in {listed(map('.'.join, corpus.fields.chosen))}." if corpus.fields.chosen else ""
    summary = f"{verb} {revision.changed:,} of {counted(revision.documents, 'document')}.{where}"
    if revision.changed or left["clashing"]:
        builder.findings.append(Finding("swap", "info", summary, observed=revision.changed))
    else:
        action = "Check the text column. The rules know English only."
        builder.findings.append(Finding("swap", "warn", f"No gendered word was found. {summary}", action=action))


def report_left_alone(builder: ReportBuilder, left: Counter[str], swaps_names: bool) -> None:
    builder.metrics |= {"clashing": left["clashing"], "not_english": left["foreign"]}
    if count := left["clashing"]:
        summary = (
            f"{counted(count, 'document')} got no copy, because a person's name would clash with the swapped words. "
            "A copy would read like “John said that she”."
        )
        action = f"To copy them, give {'' if swaps_names else '--names, '}--anonymise or --keep-clashes."
        is_common = count > _MAX_CLASHING_SHARE * (count + builder.metrics["changed"])
        builder.findings.append(
            Finding("swap", "warn" if is_common else "info", summary, observed=count, action=action)
        )
    if count := left["foreign"]:
        summary = f"The swap left out {counted(count, 'document')} not written in English. Its rules are for English."
        builder.findings.append(Finding("swap", "info", summary, observed=count))


def report_unswapped_fields(builder: ReportBuilder, corpus: Corpus, swap: Callable[[str], str]) -> None:
    """Name the fields that may now contradict the swapped text. Those that hold prose are a warning."""
    examples: dict[Severity, dict[str, str]] = {"warn": {}, "info": {}}
    for path, sample in corpus.fields.unread.items():
        if example := next((text for text in sample.texts if swap(text) != text), None):
            is_text = sample.mean_words >= 2 and not has_metadata_name(path)
            examples["warn" if is_text else "info"][".".join(path)] = truncate(example, 160)
    for severity, by_field in examples.items():
        if names := list(by_field):
            option = command_line("--text", ",".join([*map(".".join, corpus.fields.chosen), *names[:10]]))
            summary = f"Some fields hold gendered words but were not swapped: {listed(names)}."
            action = f"To swap them with the text, give {option}."
            builder.findings.append(Finding("swap", severity, summary, examples=(by_field[names[0]],), action=action))
    if offsets := sorted(corpus.fields.offsets):
        summary = f"The character offsets in {listed(offsets)} may now be wrong. A swap changes the length of words."
        builder.findings.append(Finding("swap", "warn", summary, action="Compute the offsets again in the new text."))


def report_unlabelled(builder: ReportBuilder, count: int, is_weighted: bool) -> None:
    if count:
        treatment = "Kept, with weight 1," if is_weighted else "Copied"
        note_input(builder, f"{treatment} {counted(count, 'row')} without a label.", count)


def weights_finding(builder: ReportBuilder, corpus: Corpus, column: str, weights: np.ndarray) -> Finding:
    builder.metrics["effective_documents"] = size = effective_size(weights)
    has_no_header = corpus.columns[0] == "column 1" and corpus.columns[-1].startswith("column ")
    where, share = "the last column" if has_no_header else f"column {column}", percent(size / len(weights))
    summary = (
        f"Train with {where} as the sample weight. Uneven weights cost precision: the data then counts like {share} "
        "of its rows (its effective sample size)."
    )
    return Finding("balance", "info", summary)


def pool_finding(builder: ReportBuilder, pool: Corpus, label: str, rows: list[PoolRow]) -> Finding:
    builder.metrics["added_rows"] = len(rows)
    report_reading(builder, pool, "Left out of the pool:", table="skipped_pool_rows")
    assumed = "" if pool.extra.name or not rows else f", all as {label} = {rows[0].label}"
    return Finding("balance", "info", f"Added {counted(len(rows), 'row')} from the pool{assumed}.")


def class_descriptions(label: str, names: list[str], positive: int) -> tuple[str, str]:
    """What findings call the rows outside the positive class, and those in it."""
    others = f"{label} = {names[1 - positive]}" if len(names) == 2 else f"{label} other than {names[positive]}"
    return others, f"{label} = {names[positive]}"


def missing_table(terms: pd.Series, sides: tuple[str, str], needs: np.ndarray) -> pd.DataFrame:
    """`needs` is [outside or inside the class, terms, length buckets]."""
    side, term, bucket = np.nonzero(needs)
    lengths, classes = pd.array(LENGTH_BUCKETS, dtype="str")[bucket], pd.array(sides, dtype="str")[side]
    table = pd.DataFrame({"term": terms.array[term], "length": lengths, "class": classes, "missing": needs[needs != 0]})
    return table.sort_values("missing", ascending=False, kind="stable", ignore_index=True)


def report_balance(
    builder: ReportBuilder, table: pd.DataFrame, missing: pd.DataFrame, positive: str, rates: dict[str, float]
) -> None:
    """`table` is that of `term_shares`, and `rates` are the class's overall share `before` and `after`."""
    builder.tables |= {"balance": table.drop(columns="low"), "missing": missing}
    builder.metrics["missing_rows"] = missing["missing"].sum()
    skewed = table[table["low"] > rates["before"]]
    still_skewed = skewed[skewed["share_after"] > _STILL_SKEWED_RATIO * rates["after"]]
    builder.metrics |= {"skewed_terms_before": len(skewed), "skewed_terms_after": len(still_skewed)}
    if len(skewed):
        summary = (
            f"{counted(len(skewed), 'identity term')} went with {positive}, and {len(still_skewed) or 'none'} still "
            f"{'do' if len(still_skewed) > 1 else 'does'}. That class is {percent(rates['before'])} of all documents. "
            f"Its share among those with each term: {_changes(skewed)}."
        )
    else:
        summary = f"No identity term clearly went with {positive}, so there was little to balance."
    builder.findings.append(Finding("balance", "info", summary, observed=len(skewed)))
    if len(still_skewed):
        summary = (
            f"Balancing did not even out {counted(len(still_skewed), 'term')}. {percent(rates['after'])} of all "
            f"documents have {positive}. Its share among those with each term: {_changes(still_skewed)}."
        )
        action = "Collect the rows in missing.csv, and give them with --pool."
        builder.findings.append(Finding("balance", "warn", summary, observed=len(still_skewed), action=action))
    method = (
        "A term is balanced when its documents are in the class as often as all documents are. The table lists, by "
        "term and document length, the rows that it would take to get there."
    )
    blocks: list[Block] = [Text(method)]
    for when, rate in rates.items():
        gaps = (table[f"share_{when}"] - rate).abs()
        builder.metrics[f"mean_gap_{when}"] = np.average(gaps, weights=table["documents"]) if len(table) else np.nan
        if bars := [Bar(row["term"], row[f"share_{when}"], expected=rate) for _, row in skewed.head(14).iterrows()]:
            blocks.append(Bars(when.capitalize(), f"share with {positive}; diamonds: all documents", bars))
    blocks.append(table_preview("The rows that were missing", missing, "missing"))
    builder.sections.append(Section("Before and after", blocks, ("balance",)))


def _changes(table: pd.DataFrame) -> str:
    rows = table.itertuples()
    return listed(f"{quoted(row.term)} from {percent(row.share_before)} to {percent(row.share_after)}" for row in rows)
