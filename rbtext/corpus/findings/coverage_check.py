"""The `coverage` check: the groups and pairs of groups that have too few texts."""

import pandas as pd

from rbcore.report.content import Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import agreeing, counted, listed
from rbtable.coverage.uncovered import DEFAULT_THRESHOLD
from rbtable.io.grouping import ANY
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.findings.portrayal_wording import people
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
    gaps["who"] = [" and ".join(people(*pair) for pair in pattern.items()) for pattern in patterns]
    pairs, action = gaps[gaps["level"] == 2], "Collect text about the groups in uncovered.csv."
    rare = [row for row in pairs.itertuples() if row.is_significant]
    if rare:
        # `rbtable diff` finds the pair by its `gap`, so only this one may be spelt that way.
        top, also = rare[0], f" Also rare together: {'; '.join(other.who for other in rare[1:4])}." * (len(rare) > 1)
        summary = (
            f"Too few {stats.unit}s mention both {top.who}: {top.count:,.0f}, where about {top.expected:,.0f} are "
            f"expected. The expectation comes from how common {top.gap} each are.{also}"
        )
        figures = top.count, top.expected, (top.low, top.high)
        builder.findings.append(Finding("coverage", "warn", summary, None, *figures, action=action))
    singles = gaps[gaps["level"] < 2]
    summary = (
        f"{len(singles)} of the {len(lexicon.groups)} groups {agreeing(len(singles), 'is', 'are')} mentioned in "
        f"fewer than {counted(threshold, stats.unit)}."
    )
    summary += f" They include {listed(singles['who'].head(3))}." * bool(len(singles))
    summary += f" Too few also mention {counted(len(pairs), 'pair')} of the other groups together." * bool(len(pairs))
    severity: Severity = "warn" if context.threshold and len(gaps) else "info"
    builder.findings.append(
        Finding("coverage", severity, summary, observed=len(gaps), action=action if len(gaps) else None)
    )
    method = (
        f"A {stats.unit} counts for the group of each attribute that it mentions most. Two groups in one text need "
        "not describe one person. A pair's expected count is what chance would give, from how common each group is."
    )
    ranked = pd.concat([pairs, singles])[["gap", "count", "expected"]]
    preview = table_preview("The gaps, the most surprising pairs first", ranked, "uncovered")
    builder.sections.append(Section("Who is missing", [Text(method), preview], ("coverage",)))
