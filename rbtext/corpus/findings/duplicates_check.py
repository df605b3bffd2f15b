"""The `duplicates` check: the texts that repeat another, exactly, nearly or with the genders swapped."""

from rbcore.report.content import Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import agreeing, counted, listed, percent
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.duplicates import KINDS, MAX_DISTINCT, MAX_LISTED

_DESCRIPTIONS = dict(zip(KINDS, ("exactly", "with the genders swapped", "nearly"), strict=True))
_MIN_SHARE_TO_ADVISE = 0.05


def check_duplicates(context: CorpusContext) -> None:
    """This never warns: repetition is no bias against a group, and may be meant."""
    builder, stats, index = context.builder, context.stats, context.stats.duplicates
    counts, total = dict(zip(KINDS, index.counts.tolist(), strict=True)), int(index.counts.sum())
    builder.metrics |= {"duplicates": total} | {f"duplicates[{kind}]": count for kind, count in counts.items()}
    builder.tables["duplicates"] = table = index.table()
    if index.is_full:
        builder.skip("duplicates", f"Texts were compared with the first {MAX_DISTINCT:,} distinct ones only.")
    if not total:
        return
    kinds = listed(f"{count:,} {_DESCRIPTIONS[kind]}" for kind, count in counts.items() if count)
    summary = (
        f"{total:,} of the {counted(stats.num_texts, stats.unit)} {agreeing(total, 'repeats', 'repeat')} an "
        f"earlier one. That is {percent(total / stats.num_texts)}: {kinds}. Repeats add no evidence to the tests."
    )
    action = _advice(counts, _MIN_SHARE_TO_ADVISE * stats.num_texts)
    builder.findings.append(Finding("duplicates", "info", summary, observed=total, action=action))
    method = (
        "Two texts are near duplicates if about three quarters of their three-word sequences are the same, whatever "
        "the letter case, the punctuation and the gender of their words. Shares and shortcuts count every copy, as a "
        "model would see it, but their intervals are those of one. Portrayals and associations count a text once, and "
        f"once more for gender if it has a swapped copy. The table holds the first {MAX_LISTED:,}."
    )
    preview = table_preview("Copies, and the first text that each repeats", table, "duplicates", 8)
    builder.sections.append(Section("Duplicates", [Text(method), preview], ("duplicates",)))


def _advice(counts: dict[str, int], many: float) -> str | None:
    """Swapped copies are a fix that must not be undone. Those in which a name changed too can count as near ones."""
    if counts["swapped"] >= many:
        keep = "Keep the swapped copies, and put each in the same split as its original: duplicates.csv pairs them."
        return keep + " Remove the exact repeats, unless they are meant." * (counts["exact"] >= many)
    if counts["exact"] + counts["near"] >= many:
        return "Unless the repeats are meant, remove those in duplicates.csv before you split the data."
    return None
