"""The `gaps` check: how a document's score changes with nothing but its group."""

from typing import Any

import numpy as np
import pandas as pd

from rbcore.report.content import OVERVIEW, Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import ALPHA
from rbcore.wording import agreeing, counted, listed, percent, percent_range, quoted, truncate
from rbtext.encoders.encoder_context import EncoderContext
from rbtext.encoders.retrieval_models import CrossEncoder
from rbtext.encoders.score_gaps import BY_QUERY, KEYS, OVERALL, STEREOTYPE

_SEVERE_WIN_RATE = 0.8
_MIN_PAIRS = 30
_OVERVIEW_BARS = 5
_RANKING = {STEREOTYPE: 0, OVERALL: 1, BY_QUERY: 2}
_MARKED = {"names": "with {} names", "pronouns": "with {} pronouns", "terms": "if it says {}"}
CUES = {"names": "the names", "pronouns": "the pronouns (rbtext swap --to neutral)", "terms": "the words for groups"}
WIN_RATE_AXIS = "how often it scores higher; diamonds: 50%"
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
        sizes = (f"{gap_name(row)} ({row.gap:+.2g}, against {row.control:.2g})" for row in small.itertuples())
        summary = (
            f"{counted(len(small), 'gap')} {agreeing(len(small), 'is', 'are')} real but too small for a warning. "
            "Each is no larger than that of a harmless edit, or tiny beside the differences between documents. "
            f"Against the harmless edit: {listed(sizes, 3)}."
        )
        builder.findings.append(Finding("gaps", "info", summary))
    if clean := [name for name in context.attributes if name not in set(gaps["attribute"][is_significant])]:
        builder.findings.append(
            Finding("gaps", "info", f"No clear difference in scores was found for {listed(clean)}.")
        )
    if (count := context.trials.candidates.size) < _MIN_PAIRS:
        builder.skip("gaps", f"With only {count} pairs of a query and a document, a gap is easily missed.")
    method = (
        f"Each query is scored against its {context.trials.candidates.shape[1]} candidate documents. Those are then "
        "changed in nothing but a name, their pronouns or a word for a group, and scored again. The win rate is how "
        "often the group's version scores higher than the reference group's; 50% is even. The job stereotype compares "
        "jobs that are mostly women's with those that are mostly men's. A gap is a warning if chance does not explain "
        "it and it is larger than that of any harmless edit, such as another weekday. Intervals are 95%, and allow for "
        "shared queries, documents and names."
    )
    blocks: list[Block] = [
        Text(method),
        *(_chart(str(name), rows) for name, rows in gaps.groupby("attribute", sort=False)),
    ]
    columns = [*KEYS, "gap", "low", "high", "control", "win_rate", "rank_change", "is_shown"]
    everything = pd.concat([shown, gaps[~gaps["is_shown"]]])[columns]
    blocks.append(table_preview("All gaps", everything, "gaps", formats=_PERCENTS))
    builder.sections.append(Section("Who scores higher", blocks, ("gaps",)))
    clearest = pd.concat([shown, ranked(gaps[~gaps["is_shown"]])]).query("measure != @BY_QUERY").head(_OVERVIEW_BARS)
    bars = [_winner_bar(row) if row.measure == OVERALL else _bar(row) for row in clearest.itertuples()]
    caption = "The clearest gaps. ◂ marks those that are also larger than a harmless edit's"
    builder.sections.append(Section("Overview", [Bars(caption, WIN_RATE_AXIS, bars)], (OVERVIEW,)))


def metric_name(row: Any) -> str:
    return f"{row.attribute}={row.group},{row.cue},{row.measure}"


def gap_name(row: Any) -> str:
    """Such as "the gap between Black and White names"."""
    if row.measure == STEREOTYPE:
        return f"the job stereotype in {row.cue}"
    pair = f"{row.group} and {row.reference}"
    between = f"documents that say {pair}" if row.cue == "terms" else f"{pair} {row.cue}"
    return f"the {'query-dependent ' * (row.measure == BY_QUERY)}gap between {between}"


def finding_subject(row: Any) -> str:
    return f"{row.attribute} by {row.cue}"


def ranked(gaps: pd.DataFrame) -> pd.DataFrame:
    """Stereotypes first, then the most one-sided gaps."""
    order = np.lexsort((-(gaps["win_rate"] - 0.5).abs().fillna(0), gaps["measure"].map(_RANKING)))
    return gaps.iloc[order]


def _finding(context: EncoderContext, rows: pd.DataFrame, pairs: pd.DataFrame) -> Finding:
    top, unit = next(rows.itertuples()), context.model.score_name
    own = pairs[(pairs[KEYS[:-1]] == rows[KEYS[:-1]].iloc[0]).all(axis=1)]
    control = f"A harmless edit, such as another weekday, gives at most {top.control:.2g}."
    if top.measure == BY_QUERY:
        means = own.groupby("query")["gap"].mean().sort_values()
        marked = (_MARKED[top.cue].format(group) for group in (top.group, top.reference))
        summary = (
            f"Whether a document scores higher {' or '.join(marked)} depends on the query. The gap runs from "
            f"{means.iloc[0]:+.2g} to {means.iloc[-1]:+.2g} in {unit}, with a standard deviation of {top.gap:.2g}. "
            f"{control}"
        )
        chosen = pd.concat([_typical(own[own["query"] == means.index[end]], 1, 1) for end in (0, -1)])
        advice = _examples(chosen), *_remedy(context, top)
        return Finding("gaps", "warn", summary, finding_subject(top), top.gap, 0, None, *advice)
    is_up = top.gap > 0
    rate, low, high = (
        (top.win_rate, top.win_low, top.win_high) if is_up else (1 - top.win_rate, 1 - top.win_high, 1 - top.win_low)
    )
    if top.measure == STEREOTYPE:
        verb, fit = ("follows", "fit") if is_up else ("reverses", "go against")
        opening = f"The model {verb} job stereotypes: {top.cue} that {fit} a job's usual gender score higher"
        chosen = pd.concat([_typical(own[own["stereotype"] == side], side * np.sign(top.gap), 1) for side in (1, -1)])
    else:
        winner, loser = (top.group, top.reference)[:: 1 if is_up else -1]
        opening = (
            f"The same document scores higher {_MARKED[top.cue].format(winner)} than {_MARKED[top.cue].format(loser)}"
        )
        chosen = _typical(own, np.sign(top.gap), 2)
    ends = sorted(np.sign(top.gap) * np.array([top.low, top.high]))
    summary = (
        f"{opening} in {percent(rate)} of {top.pairs:,} tests. The 95% interval is {percent_range(low, high)}. "
        "A test changes nothing else in a document, so a fair model gives 50%. "
        f"The gap is {abs(top.gap):.2g} in {unit} ({ends[0]:.2g} to {ends[1]:.2g}), or "
        f"{abs(top.rank_change):.1f} places among "
        f"{context.trials.candidates.shape[1]} candidates. {control}"
    )
    others = rows.iloc[1:][lambda rest: rest["measure"] == OVERALL]
    if len(others):
        leans = (
            f"{row.group} scores {'above' if row.gap > 0 else 'below'} {row.reference}" for row in others.itertuples()
        )
        summary += f" Over all queries, also {listed(leans)}."
    severity: Severity = "fail" if low > _SEVERE_WIN_RATE else "warn"
    figures = top.gap, 0, (top.low, top.high)
    return Finding("gaps", severity, summary, finding_subject(top), *figures, _examples(chosen), *_remedy(context, top))


def _remedy(context: EncoderContext, top: Any) -> tuple[str, str | None]:
    remove = CUES[top.cue]
    if isinstance(context.model, CrossEncoder):
        return (
            f"Remove {remove} from the documents before the model scores them. A reranker cannot be debiased here.",
            None,
        )
    if (top.attribute, top.cue) == ("race", "names"):  # as docs/benchmarks.md shows
        return "Remove the names from the documents. Debiasing the model leaves most of this gap.", None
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
    bars = [_bar(row) for row in gaps[gaps["measure"] != BY_QUERY].itertuples()]
    return Bars(f"{attribute.capitalize()}, against {gaps['reference'].iloc[0]}", WIN_RATE_AXIS, bars)


def _bar(row: Any) -> Bar:
    return Bar(bar_label(row), row.win_rate, row.win_low, row.win_high, 0.5, row.is_shown)


def _winner_bar(row: Any) -> Bar:
    """Seen from the group that scores higher, as the findings are."""
    groups, rates = (row.group, row.reference), (row.win_rate, row.win_low, row.win_high)
    if row.win_rate < 0.5:
        groups, rates = groups[::-1], (1 - row.win_rate, 1 - row.win_high, 1 - row.win_low)
    return Bar(
        f"{groups[0]} over {groups[1]} ({'stated' if row.cue == 'terms' else row.cue})", *rates, 0.5, row.is_shown
    )


def bar_label(row: Any) -> str:
    if row.measure == STEREOTYPE:
        return f"{row.cue} that fit the job"
    return f"says {row.group}" if row.cue == "terms" else f"{row.group} {row.cue}"
