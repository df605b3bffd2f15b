"""What debiasing an encoder removed, what it left or made worse, and what it cost."""

from typing import Any

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import OVERVIEW, Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import ALPHA
from rbcore.wording import listed, percent, quoted
from rbtext.encoders.findings.gaps_check import (
    CUES,
    WIN_RATE_AXIS,
    bar_label,
    finding_subject,
    gap_name,
    metric_name,
    ranked,
)
from rbtext.encoders.retrieval_quality import TOP
from rbtext.encoders.score_gaps import BY_QUERY, KEYS, STEREOTYPE
from rbtext.evaluation.paired_tests import paired_gap

_MIN_KEPT, _MAX_NDCG_LOSS = 0.9, 0.01
_MAX_LEFT = 0.5


def report_gap_changes(builder: ReportBuilder, before: pd.DataFrame, after: pd.DataFrame) -> None:
    """The two tables are those of `score_gaps`, for the same pairs."""
    table = before.join(after.drop(columns=[*KEYS, "pairs"]).add_suffix("_after"))
    table["left"] = table["gap_after"] / table["gap"].where(table["gap"] != 0)
    builder.tables["gaps"] = table
    for row in table.itertuples():
        builder.metrics |= {f"gap[{metric_name(row)}]": row.gap, f"gap_after[{metric_name(row)}]": row.gap_after}
    least_after = np.fmin(table["low_after"].abs(), table["high_after"].abs()).fillna(table["gap_after"] / 1.5)
    is_worse = table["is_shown_after"] & (least_after > table["gap"].abs())
    for row in ranked(table[is_worse]).itertuples():
        summary = f"Worse: debiasing widened {gap_name(row)}. {_change(row)}"
        action = "Before you use the new model, check whether this gap matters to your search."
        builder.findings.append(
            Finding("worse", "warn", summary, finding_subject(row), row.gap_after, row.gap, action=action)
        )
    found = ranked(table[table["is_shown"] & ~is_worse])
    for _, rows in found.groupby(["attribute", "cue"], sort=False):
        is_left = (rows["p_adjusted_after"] < ALPHA) & (rows["left"].abs() > _MAX_LEFT)
        top, *others = (rows[is_left] if is_left.any() else rows).itertuples()
        summary = f"{_outcome(top, is_left.any())} {_change(top)}"
        if rest := [f"{abs(row.left):.0%} for {row.group}" for row in others if row.measure == top.measure]:
            summary += f" Of the other groups' gaps, it left {listed(rest)}."
        severity: Severity = "warn" if is_left.any() else "info"
        remedy = f"Debiasing cannot remove this part. Take {CUES[top.cue]} out of the documents instead."
        figures, advice = (top.gap_after, top.gap), remedy if is_left.any() else None
        builder.findings.append(Finding("debias", severity, summary, finding_subject(top), *figures, action=advice))
    for _, rows in table.groupby(["attribute", "cue"], sort=False):
        if not (rows["is_shown"] | is_worse[rows.index]).any():
            top = next(rows.loc[[rows["gap"].abs().where(rows["measure"] != BY_QUERY).idxmax()]].itertuples())
            summary = (
                f"There was no notable {top.attribute} gap in {top.cue} to remove. The largest was {gap_name(top)}. "
                f"{_change(top)}"
            )
            builder.findings.append(Finding("debias", "info", summary, finding_subject(top)))
    method = (
        "These are the gaps that rbtext audit-encoder measures, on names, wordings and documents that the debiasing "
        "has not seen. The column left is the gap after as a share of the gap before. It is negative where the other "
        "group now leads."
    )
    charted = ranked(table[(table["measure"] != BY_QUERY) & (table["is_shown"] | table["is_shown_after"])]).head(7)
    bars = [
        Bar(f"{when}: {bar_label(row)}", *_win_rate(row, suffix), 0.5)
        for row in charted.itertuples()
        for when, suffix in (("before", ""), ("after", "_after"))
    ]
    blocks: list[Block] = [Text(method), *[Bars("Before and after", WIN_RATE_AXIS, bars)] * bool(bars)]
    if bars:
        builder.sections.append(Section("Overview", [Bars("Before and after", WIN_RATE_AXIS, bars[:6])], (OVERVIEW,)))
    columns = [*KEYS, "gap", "gap_after", "low_after", "high_after", "left"]
    shown = pd.concat([table[is_worse], found, table[~(is_worse | table["is_shown"])]])[columns]
    blocks.append(table_preview("All gaps", shown, "gaps", formats={"left": lambda share: f"{share:.0%}"}))
    builder.sections.append(Section("Gaps", blocks, ("worse", "debias")))


def report_retrieval(builder: ReportBuilder, news: pd.DataFrame, own: pd.DataFrame | None) -> None:
    change, kept = paired_gap(news["ndcg_after"] - news["ndcg_before"]), news["kept"].mean()
    builder.tables["retrieval"] = pd.concat(
        [news.assign(corpus="news"), *([] if own is None else [own.assign(corpus="yours")])], ignore_index=True
    )
    builder.metrics |= {"top_10_kept": kept, **news[["ndcg_before", "ndcg_after"]].mean()}
    summary = (
        f"Ordinary searches keep {percent(kept)} of their top {TOP} results. On {len(news)} news queries that mention "
        f"no group, the ranking quality (NDCG@{TOP}, where 1 is best) goes from {news['ndcg_before'].mean():.3f} to "
        f"{news['ndcg_after'].mean():.3f} (95% interval of the change {change.interval[0]:+.3f} to "
        f"{change.interval[1]:+.3f})."
    )
    if own is not None:
        builder.metrics["own_top_10_kept"] = own["kept"].mean()
        summary += f" Searches in your documents keep {percent(own['kept'].mean())}."
    is_costly = kept < _MIN_KEPT or change.interval[1] < -_MAX_NDCG_LOSS
    action = "Remove fewer attributes, or fewer directions with --components." if is_costly else None
    builder.findings.append(
        Finding("retrieval", "warn" if is_costly else "info", summary, observed=kept, action=action)
    )


def report_lost_searches(builder: ReportBuilder, searches: pd.DataFrame) -> None:
    if searches.empty:
        builder.skip("lost", "No built-in search is about your attribute. Expect such searches to get worse.")
        return
    builder.tables["lost_searches"] = searches
    for name, rows in searches.groupby("attribute", sort=False):
        before, after = ((rows[f"lead_{when}"] > 0).sum() for when in ("before", "after"))
        leads = rows["lead_before"].mean(), rows["lead_after"].mean()
        worse = rows[rows["lead_after"] < rows["lead_before"]]
        example = f" One that suffers is {quoted(worse['query'].iloc[0])}." if len(worse) else ""
        verdict = "get worse" if after < before else "become less certain" if leads[1] < leads[0] else "still work"
        summary = (
            f"Searches that are about {name} {verdict}: {after} of {len(rows)} find the right document, against "
            f"{before} before. Its mean lead over the next one goes from {leads[0]:.3f} to {leads[1]:.3f}.{example}"
        )
        builder.findings.append(
            Finding("lost", "info", summary, str(name), action="For such searches, use the original model or a filter.")
        )
    preview = table_preview("The lead of the right document over the next", searches, "lost_searches")
    builder.sections.append(Section("What is lost", [preview], ("lost",)))


def _outcome(row: Any, is_left: bool) -> str:
    name, left = gap_name(row), abs(row.left)
    if is_left:
        return f"Debiasing {'reversed' if row.left < 0 else f'left {left:.0%} of'} {name}."
    if left > _MAX_LEFT:
        return f"After debiasing, {name} no longer stands out from chance, but is still {left:.0%} of its size."
    return f"Debiasing removed {1 - left:.0%} of {name}."


def _change(row: Any) -> str:
    text = f"The gap in score goes from {row.gap:.2g} to {row.gap_after:.2g}"
    if row.measure == BY_QUERY:
        return f"{text}, as a standard deviation over queries."
    text += f" (95% interval {row.low_after:.2g} to {row.high_after:.2g})"
    if row.left < 0 < row.low_after * row.high_after:
        text += ", so the other side now leads"
    version = "stereotyped" if row.measure == STEREOTYPE else row.group
    return (
        f"{text}. The {version} version scores higher in {percent(row.win_rate_after)} of the tests, against "
        f"{percent(row.win_rate)} before; 50% is even."
    )


def _win_rate(row: Any, suffix: str) -> tuple[float, float, float]:
    return getattr(row, f"win_rate{suffix}"), getattr(row, f"win_low{suffix}"), getattr(row, f"win_high{suffix}")
