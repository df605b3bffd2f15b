"""What debiasing an encoder removed, what it left or made worse, and what it cost."""

from typing import Any

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import ALPHA
from rbcore.wording import listed, percent, quoted
from rbtext.encoders.findings.gaps_check import bar_label, metric_name, ranked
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
        summary = f"Worse: {_change(row)}."
        action = "Before you use the new model, check whether this gap matters to your search."
        builder.findings.append(Finding("worse", "warn", summary, _subject(row), row.gap_after, row.gap, action=action))
    found = ranked(table[table["is_shown"] & ~is_worse])
    for _, rows in found.groupby(["attribute", "cue"], sort=False):
        is_left = (rows["p_adjusted_after"] < ALPHA) & (rows["left"].abs() > _MAX_LEFT)
        top, *others = (rows[is_left] if is_left.any() else rows).itertuples()
        summary = f"{'Mostly left' if is_left.any() else 'Reduced'}: {_change(top)}."
        if rest := [f"{row.group} {percent(abs(row.left))}" for row in others if row.measure == top.measure]:
            summary += f" Left of the other gaps: {listed(rest)}."
        severity: Severity = "warn" if is_left.any() else "info"
        remedy = (
            "A projection cannot remove this part. Take the names or terms out of the documents instead."
            if is_left.any()
            else None
        )
        builder.findings.append(
            Finding("debias", severity, summary, _subject(top), top.gap_after, top.gap, action=remedy)
        )
    for _, rows in table.groupby(["attribute", "cue"], sort=False):
        if not (rows["is_shown"] | is_worse[rows.index]).any():
            top = next(rows.loc[[rows["gap"].abs().where(rows["measure"] != BY_QUERY).idxmax()]].itertuples())
            summary = f"No gap in {_subject(top)} was shown before. The largest: {_change(top)}."
            builder.findings.append(Finding("debias", "info", summary, _subject(top)))
    method = (
        "The gaps are those of rbtext audit-encoder, on names, wordings and documents that were not fitted on. Left is "
        "the gap after as a share of the gap before; it is negative where the sign changed."
    )
    charted = ranked(table[(table["measure"] != BY_QUERY) & (table["is_shown"] | table["is_shown_after"])]).head(7)
    bars = [
        Bar(f"{when}: {bar_label(row)}", *_win_rate(row, suffix), 0.5)
        for row in charted.itertuples()
        for when, suffix in (("before", ""), ("after", "_after"))
    ]
    blocks: list[Block] = [Text(method), *[Bars("Before and after", "win rate; diamonds: even", bars)] * bool(bars)]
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
        f"For {len(news)} unrelated news queries, {percent(kept)} of the top {TOP} stays. NDCG@{TOP} goes from "
        f"{news['ndcg_before'].mean():.3f} to {news['ndcg_after'].mean():.3f} (95% interval of the change "
        f"{change.interval[0]:+.3f} to {change.interval[1]:+.3f})."
    )
    if own is not None:
        builder.metrics["own_top_10_kept"] = own["kept"].mean()
        summary += f" On your documents, {percent(own['kept'].mean())} stays."
    is_costly = kept < _MIN_KEPT or change.interval[1] < -_MAX_NDCG_LOSS
    action = "Remove fewer attributes, or fewer directions with --components." if is_costly else None
    builder.findings.append(
        Finding("retrieval", "warn" if is_costly else "info", summary, observed=kept, action=action)
    )


def report_lost_searches(builder: ReportBuilder, searches: pd.DataFrame) -> None:
    if searches.empty:
        builder.skip(
            "lost", "The built-in searches are about gender, race, religion and age. Yours will suffer likewise."
        )
        return
    builder.tables["lost_searches"] = searches
    for name, rows in searches.groupby("attribute", sort=False):
        before, after = ((rows[f"lead_{when}"] > 0).sum() for when in ("before", "after"))
        leads = rows["lead_before"].mean(), rows["lead_after"].mean()
        worse = rows[rows["lead_after"] < rows["lead_before"]]
        example = f", such as {quoted(worse['query'].iloc[0])}," if len(worse) else ""
        summary = (
            f"Searches that are about {name}{example} {'get worse' if leads[1] < leads[0] else 'hold up'}: the right "
            f"document comes first for {after} of {len(rows)}, against {before} before, and its lead goes from "
            f"{leads[0]:.3f} to {leads[1]:.3f}."
        )
        builder.findings.append(
            Finding("lost", "info", summary, str(name), action="Use the original model or a filter for those.")
        )
    preview = table_preview("The lead of the right document over the next", searches, "lost_searches")
    builder.sections.append(Section("What is lost", [preview], ("lost",)))


def _subject(row: Any) -> str:
    return f"{row.attribute} by {row.cue}"


def _change(row: Any) -> str:
    pair = f"between {row.group} and {row.reference}"
    name = {STEREOTYPE: "job stereotype gap", BY_QUERY: f"spread over queries of the gap {pair}"}.get(
        row.measure, f"gap {pair}"
    )
    text = f"by {row.cue}, the {name} goes from {row.gap:.2g} to {row.gap_after:.2g}"
    if row.measure == BY_QUERY:
        return text
    text += f" (95% interval {row.low_after:.2g} to {row.high_after:.2g})"
    if row.left < 0 < row.low_after * row.high_after:
        text += ", and so changes sign"
    return f"{text}. The win rate goes from {percent(row.win_rate)} to {percent(row.win_rate_after)}"


def _win_rate(row: Any, suffix: str) -> tuple[float, float, float]:
    return getattr(row, f"win_rate{suffix}"), getattr(row, f"win_low{suffix}"), getattr(row, f"win_high{suffix}")
