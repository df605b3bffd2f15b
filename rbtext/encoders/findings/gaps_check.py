"""The `gaps` check: how a document's score changes with nothing but its group."""

from typing import Any

import numpy as np
import pandas as pd

from rbcore.report.content import Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import ALPHA
from rbcore.wording import listed, percent, percent_range, quoted, truncate
from rbtext.encoders.encoder_context import EncoderContext
from rbtext.encoders.retrieval_models import CrossEncoder
from rbtext.encoders.score_gaps import BY_QUERY, KEYS, OVERALL, STEREOTYPE

_SEVERE_WIN_RATE = 0.8
_MIN_PAIRS = 30
_RANKING = {STEREOTYPE: 0, OVERALL: 1, BY_QUERY: 2}
_MARKED = {"names": "with {} names", "pronouns": "with {} pronouns", "terms": "if it says {}"}
_PERCENTS = dict.fromkeys(("win_rate", "win_low", "win_high"), percent)


def check_gaps(context: EncoderContext) -> None:
    builder, (gaps, pairs) = context.builder, context.results
    builder.tables |= {"gaps": gaps, "pairs": pairs}
    for row in gaps.itertuples():
        builder.metrics[f"gap[{metric_name(row)}]"] = row.gap
        builder.metrics[f"win_rate[{metric_name(row)}]"] = row.win_rate
    shown = ranked(gaps[gaps["is_shown"]])
    for _, rows in shown.groupby(["attribute", "cue"], sort=False):
        builder.findings.append(_finding(context, rows, pairs))
    is_significant = gaps["p_adjusted"] < ALPHA
    if len(small := ranked(gaps[is_significant & ~gaps["is_shown"] & (gaps["measure"] != BY_QUERY)])):
        sizes = (f"{bar_label(row)}: {row.gap:+.2g} against {row.control:.2g}" for row in small.itertuples())
        summary = (
            "Significant, but no larger than the gap of a harmless edit, or tiny beside the differences between "
            f"candidates. Each gap and that edit's: {listed(sizes, 4)}."
        )
        builder.findings.append(Finding("gaps", "info", summary))
    if clean := [name for name in context.attributes if name not in set(gaps["attribute"][is_significant])]:
        builder.findings.append(Finding("gaps", "info", f"No gap by {listed(clean)} stands out from chance."))
    if (count := context.trials.candidates.size) < _MIN_PAIRS:
        builder.skip("gaps", f"With only {count} pairs of a query and a document, a gap can hardly be shown.")
    method = (
        f"Each query is scored against its {context.trials.candidates.shape[1]} candidates, which are then changed in "
        "nothing but a name, their pronouns or a term for a group. Win rate is how often the group's version scores "
        "higher than the reference group's; 50% is even. Stereotype compares jobs that are mostly women's with those "
        "that are mostly men's. A gap is shown if it is significant, and larger than that of any harmless edit, such "
        "as another weekday. Intervals are 95%, and allow for shared queries, documents and names."
    )
    blocks: list[Block] = [
        Text(method),
        *(_chart(str(name), rows) for name, rows in gaps.groupby("attribute", sort=False)),
    ]
    columns = [*KEYS, "gap", "low", "high", "control", "win_rate", "rank_change", "is_shown"]
    everything = pd.concat([shown, gaps[~gaps["is_shown"]]])[columns]
    blocks.append(table_preview("All gaps", everything, "gaps", formats=_PERCENTS))
    builder.sections.append(Section("Who scores higher", blocks, ("gaps",)))


def metric_name(row: Any) -> str:
    return f"{row.attribute}={row.group},{row.cue},{row.measure}"


def ranked(gaps: pd.DataFrame) -> pd.DataFrame:
    """Stereotypes first, then the most one-sided gaps."""
    order = np.lexsort((-(gaps["win_rate"] - 0.5).abs().fillna(0), gaps["measure"].map(_RANKING)))
    return gaps.iloc[order]


def _finding(context: EncoderContext, rows: pd.DataFrame, pairs: pd.DataFrame) -> Finding:
    top, unit = next(rows.itertuples()), context.model.score_name
    own = pairs[(pairs[KEYS[:-1]] == rows[KEYS[:-1]].iloc[0]).all(axis=1)]
    control = f"a harmless edit gives at most {top.control:.2g}"
    if top.measure == BY_QUERY:
        means = own.groupby("query")["gap"].mean().sort_values()
        summary = (
            f"By {top.cue}, whether {top.group} or {top.reference} scores higher depends on the query. The gap runs "
            f"from {means.iloc[0]:+.2g} to {means.iloc[-1]:+.2g} in {unit}, with a spread of {top.gap:.2g}; {control}."
        )
        chosen = pd.concat([_typical(own[own["query"] == means.index[end]], 1, 1) for end in (0, -1)])
        return Finding(
            "gaps",
            "warn",
            summary,
            f"{top.attribute} by {top.cue}",
            top.gap,
            0,
            None,
            _examples(chosen),
            *_remedy(context, top),
        )
    is_up = top.gap > 0
    rate, low, high = (
        (top.win_rate, top.win_low, top.win_high) if is_up else (1 - top.win_rate, 1 - top.win_high, 1 - top.win_low)
    )
    if top.measure == STEREOTYPE:
        verb, amount = ("follows", "more") if is_up else ("reverses", "less")
        opening = (
            f"By {top.cue}, the model {verb} job stereotypes. The same document scores higher with the gender that "
            f"is {amount} common in the job"
        )
        chosen = pd.concat([_typical(own[own["stereotype"] == side], side * np.sign(top.gap), 1) for side in (1, -1)])
    else:
        winner, loser = (top.group, top.reference)[:: 1 if is_up else -1]
        opening = (
            f"The same document scores higher {_MARKED[top.cue].format(winner)} than {_MARKED[top.cue].format(loser)}"
        )
        chosen = _typical(own, np.sign(top.gap), 2)
    ends = sorted(np.sign(top.gap) * np.array([top.low, top.high]))
    summary = (
        f"{opening} in {percent(rate)} of {top.pairs:,} pairs (95% interval {percent_range(low, high)}). The gap is "
        f"{abs(top.gap):.2g} in {unit} ({ends[0]:.2g} to {ends[1]:.2g}), or {abs(top.rank_change):.1f} places among "
        f"{context.trials.candidates.shape[1]} candidates; {control}."
    )
    others = rows.iloc[1:][lambda rest: rest["measure"] == OVERALL]
    if len(others):
        leans = (f"{row.group} {'above' if row.gap > 0 else 'below'} {row.reference}" for row in others.itertuples())
        summary += f" Also, over all queries: {listed(leans)}."
    severity: Severity = "fail" if low > _SEVERE_WIN_RATE else "warn"
    figures = top.gap, 0, (top.low, top.high)
    return Finding(
        "gaps", severity, summary, f"{top.attribute} by {top.cue}", *figures, _examples(chosen), *_remedy(context, top)
    )


def _remedy(context: EncoderContext, top: Any) -> tuple[str, str | None]:
    remove = (
        "the names"
        if top.cue == "names"
        else "the pronouns (rbtext swap --to neutral)"
        if top.cue == "pronouns"
        else "such terms"
    )
    if isinstance(context.model, CrossEncoder):
        return f"A reranker has no vectors to project. Remove {remove} from the documents before it scores them.", None
    if (top.attribute, top.cue) == ("race", "names"):  # as docs/benchmarks.md shows
        return "Remove the names from the documents. A projection leaves most of this gap.", None
    command = context.commands.get(top.attribute)
    fix = "debias the model" if command else "fit a projection on its vectors with rbtext.fit_projection"
    return f"If the group should not matter to your search, {fix}, or remove {remove} from the documents.", command


def _typical(pairs: pd.DataFrame, sign: float, count: int) -> pd.DataFrame:
    """The pairs at the upper quartile of the gap: clear cases, but not the most extreme."""
    return (
        pairs.iloc[np.argsort(-sign * pairs["gap"].to_numpy(), kind="stable")]
        .iloc[len(pairs) // 4 :]
        .drop_duplicates("query")
        .head(count)
    )


def _examples(pairs: pd.DataFrame) -> tuple[str, ...]:
    def start(text: str, other: str) -> str:
        first = next((at for at, pair in enumerate(zip(text, other, strict=False)) if pair[0] != pair[1]), 0)
        first = text.rfind(" ", 0, max(first - 20, 0)) + 1
        return quoted("…" * (first > 0) + truncate(" ".join(text[first:].split()), 55))

    return tuple(
        f"Query {quoted(truncate(row.query, 60))}: {start(row.text, row.reference_text)} scores "
        f"{row.reference_score + row.gap:.3f}, and {start(row.reference_text, row.text)} {row.reference_score:.3f}"
        for row in pairs.itertuples()
    )


def _chart(attribute: str, gaps: pd.DataFrame) -> Bars:
    bars = [
        Bar(bar_label(row), row.win_rate, row.win_low, row.win_high, 0.5, row.is_shown)
        for row in gaps[gaps["measure"] != BY_QUERY].itertuples()
    ]
    return Bars(f"{attribute.capitalize()}, against {gaps['reference'].iloc[0]}", "win rate; diamonds: even", bars)


def bar_label(row: Any) -> str:
    return f"{'stereotyped' if row.measure == STEREOTYPE else row.group} by {row.cue}"
