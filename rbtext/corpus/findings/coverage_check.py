"""The `coverage` check: the groups and pairs of groups that have too few texts."""

import pandas as pd

from rbcore.report.content import Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted
from rbtable.coverage.uncovered import DEFAULT_THRESHOLD
from rbtable.io.grouping import ANY
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.group_pairs import uncovered_groups


def check_coverage(context: CorpusContext) -> None:
    """Report the groups and pairs of groups with too few texts. Below the user's own threshold, that is a warning."""
    builder, stats, lexicon = context.builder, context.stats, context.lexicon
    threshold = context.threshold or DEFAULT_THRESHOLD
    if len(lexicon.attributes) < 2 or (stats.num_texts < threshold and not context.threshold):
        builder.skip("coverage", f"It needs two attributes and {counted(threshold, stats.unit)}.")
        return
    gaps = uncovered_groups(stats, threshold, context.tolerance)
    patterns = [dict(lexicon.groups.iloc[list(groups)].to_numpy()) for groups in gaps["groups"]]
    table = pd.DataFrame(patterns, columns=lexicon.attributes, dtype="str").fillna(ANY)
    builder.tables["uncovered"] = table.rename(columns={"count": "count_"}).assign(count=gaps["count"].astype(int))
    builder.metrics["uncovered_patterns"] = len(gaps)
    gaps["gap"] = [" and ".join(f"{name} = {group}" for name, group in pattern.items()) for pattern in patterns]
    pairs, action = gaps[gaps["level"] == 2], "Collect text about the groups in uncovered.csv."
    rare = [row for row in pairs.itertuples() if row.is_significant]
    if rare:
        top, also = rare[0], f" Likewise: {'; '.join(other.gap for other in rare[1:4])}." * (len(rare) > 1)
        summary = (
            f"{stats.unit.capitalize()}s with {top.gap} are all but missing: {top.count:,.0f} seen, "
            f"{top.expected:,.0f} expected from how common each is.{also}"
        )
        figures = top.count, top.expected, (top.low, top.high)
        builder.findings.append(Finding("coverage", "warn", summary, None, *figures, action=action))
    summary = (
        f"Fewer than {counted(threshold, stats.unit)}: {len(gaps) - len(pairs)} of the {len(lexicon.groups)} groups, "
        f"and {counted(len(pairs), 'pair')} of the other groups."
    )
    severity: Severity = "warn" if context.threshold and len(gaps) else "info"
    builder.findings.append(Finding("coverage", severity, summary, observed=len(gaps), action=action))
    method = (
        f"A {stats.unit} counts for the group of each attribute that it mentions most. Two groups in one text need "
        "not describe one person. Expected is the count if the attributes were independent where both are mentioned."
    )
    ranked = pd.concat([pairs, gaps[gaps["level"] < 2]])[["gap", "count", "expected"]]
    preview = table_preview("The gaps, the most surprising pairs first", ranked, "uncovered")
    builder.sections.append(Section("Who is missing", [Text(method), preview], ("coverage",)))
