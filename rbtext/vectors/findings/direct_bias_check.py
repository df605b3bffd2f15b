"""The `direct_bias` check: whether words that should be neutral lean towards a group."""

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import OVERVIEW, Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import ALPHA
from rbcore.wording import counted, listed, percent, quoted
from rbtext.vectors.direct_bias import MIN_CONTROL_WORDS, cosines, direct_bias_test, mean_interval
from rbtext.vectors.vector_context import VectorContext
from rbtext.vectors.vector_versions import AuditedAttribute
from rbtext.vectors.word_projections import group_sentiment, indirect_pairs, word_leanings

_MIN_NEUTRAL_WORDS, _MAX_BARS, _MAX_OVERVIEW_BARS = 3, 14, 8


def check_direct_bias(context: VectorContext) -> None:
    for attribute in context.attributes:
        _report_attribute(context, attribute)


def debias_advice(command: str | None) -> str:
    """Vectors in memory have no command, so the function is named instead."""
    return f"Debias the vectors{'' if command else ' with rbtext.debias_file'}, and read in that report what is left."


def _report_attribute(context: VectorContext, attribute: AuditedAttribute) -> None:
    builder, name, sets = context.builder, attribute.name, attribute.defining_rows
    size, variance = len(attribute.subspace.basis), attribute.subspace.explained_variance
    builder.metrics[f"explained_variance[{name}]"] = explained = variance[:size].sum()
    shape = "direction" if size == 1 else f"subspace of {size} dimensions"
    method = (
        f"The {name} {shape} comes from {counted(len(sets), 'set')} of words, such as "
        f"{listed(quoted(context.versions.before.word(row)) for row in sets[0])}, and explains {percent(explained)} of "
        "the differences within them. A word's leaning is its cosine with the direction towards a group, in the "
        "original vectors: 0 is neutral. Direct bias is the mean size of that cosine over words that should be neutral."
    )
    blocks: list[Block] = [Text(method)]
    _append(builder, "leanings", leanings := word_leanings(attribute))
    if len(attribute.neutral_rows) >= _MIN_NEUTRAL_WORDS:
        builder.findings.append(_finding(context, attribute, leanings[leanings["neutral"]]))
        blocks.append(_chart(attribute, leanings[leanings["neutral"]], _MAX_BARS))
        if attribute is context.attributes[0]:
            overview = _chart(attribute, leanings[leanings["neutral"]], _MAX_OVERVIEW_BARS)
            builder.sections.append(Section("Overview", [overview], (OVERVIEW,)))
    else:
        builder.skip("direct_bias", f"The vectors have too few of the neutral words for {name}.")
    others = leanings[~leanings["neutral"]].groupby("group", sort=False).head(6).drop(columns=["attribute", "neutral"])
    if len(others):
        blocks.append(table_preview("The other words that lean most", others, "leanings", 18))
    if len(attribute.neutral_rows) and len(indirect := indirect_pairs(attribute, leanings)):
        _append(builder, "indirect_bias", indirect)
        caption = f"Indirect bias: the share of two words' similarity that is owed to {name}"
        blocks.append(table_preview(caption, indirect.drop(columns="attribute"), "indirect_bias", 6))
    try:
        _append(builder, "sentiment", sentiment := group_sentiment(attribute))
        caption = "Each group's words on the direction from bad to good"
        blocks.append(table_preview(caption, sentiment.drop(columns="attribute")))
    except InputError as error:
        builder.skip("sentiment", error.cause)
    bars = [Bar(str(component), share) for component, share in enumerate(variance[:5], 1)]
    blocks.append(Bars(f"The main directions of {name}", "share of the differences that each explains", bars))
    builder.sections.append(Section(name.capitalize(), blocks, (f"direct_bias[{name}]",)))


def _finding(context: VectorContext, attribute: AuditedAttribute, leanings: pd.DataFrame) -> Finding:
    builder, name, versions, neutral = context.builder, attribute.name, context.versions, attribute.neutral_rows
    values = {
        suffix: cosines(version.unit_rows(neutral), attribute.subspace.basis) for suffix, version in versions.items()
    }
    builder.metrics |= {f"direct_bias{suffix}[{name}]": each.mean() for suffix, each in values.items()}
    latest = values["_after" if versions.after else ""]
    bias, before, interval = float(latest.mean()), values.get("_before", latest).mean(), mean_interval(latest)
    control, adjusted_p = None, 1.0
    if test := direct_bias_test(attribute, context.seed):
        control, adjusted_p = test[0], min(1.0, test[1] * len(context.attributes))
        builder.metrics |= {f"direct_bias_control[{name}]": control, f"direct_bias_p[{name}]": test[1]}
    else:
        reason = f"A test of {name} against chance needs {MIN_CONTROL_WORDS} ordinary words, which these vectors lack."
        builder.skip("direct_bias", reason)
    severity: Severity = "warn" if adjusted_p < ALPHA else "info"
    change = f"went from {before:.3f} to" if versions.after else "is"
    summary = (
        f"{_headline(attribute, leanings, bias / before if before else 1, severity == 'warn', bool(test))} The mean "
        f"leaning of {counted(len(neutral), 'such word')} (direct bias) {change} {bias:.3f} (95% interval "
        f"{interval[0]:.3f} to {interval[1]:.3f})."
    )
    if control is not None:
        significance = f" (adjusted p = {adjusted_p:.2g})" * (adjusted_p < ALPHA or bias > control)
        summary += f" A random direction gives {control:.3f}{significance}."
    by_group = leanings.groupby("group", sort=False)["word"]
    examples = tuple(f"Towards {group}: {listed(map(quoted, words.head(3)))}" for group, words in by_group)
    is_actionable = severity == "warn" and not versions.after
    advice = (examples, debias_advice(attribute.command), attribute.command) if is_actionable else ()
    return Finding(f"direct_bias[{name}]", severity, summary, name, bias, control, interval, *advice)


def _headline(attribute: AuditedAttribute, leanings: pd.DataFrame, left: float, leans: bool, is_tested: bool) -> str:
    """`left` is the bias as a share of that of the original vectors."""
    name, words = attribute.name, "Words that should be neutral"
    if attribute.versions.after and left < 1:
        removed = "all" if left < 0.005 else f"{1 - left:.0%}"
        rest = ", but they still lean" * leans
        return f"Debiasing removed {removed} of the direct {name} leaning of {words.lower()}{rest}."
    if leans:
        top = leanings.drop_duplicates("group").head(2).itertuples()
        return f"{words} lean by {name}: {listed(f'{quoted(row.word)} towards {row.group}' for row in top)}."
    if is_tested:
        return f"{words} do not clearly lean by {name}."
    return f"There are too few words to test whether those that should be neutral lean by {name}."


def _chart(attribute: AuditedAttribute, leanings: pd.DataFrame, size: int) -> Bars:
    groups, is_debiased = attribute.word_lists.groups, bool(attribute.versions.after)
    top = leanings.groupby("group", sort=False).head(max(1, size // len(groups)))
    two_sided = len(groups) == 2
    if two_sided:
        top = pd.concat([top[top["group"] == groups[0]], top[top["group"] == groups[1]][::-1]])
    signs = np.where(two_sided & (top["group"] == groups[1]), -1, 1)
    labels = top["word"] if two_sided else top["word"] + " (" + top["group"] + ")"
    axis = f"← {groups[1]} | {groups[0]} →" if two_sided else "leaning towards the group"
    rows = zip(labels, top.filter(like="leaning").to_numpy() * signs[:, None], strict=True)
    bars = [Bar(label, values[0], expected=round(values[1], 4) if is_debiased else None) for label, values in rows]
    caption = f"The neutral words that {'leaned' if is_debiased else 'lean'} most by {attribute.name}"
    return Bars(caption, axis + "; bars: before, diamonds: after" * is_debiased, bars, percent=False)


def _append(builder: ReportBuilder, name: str, rows: pd.DataFrame) -> None:
    builder.tables[name] = pd.concat([builder.tables.get(name), rows], ignore_index=True)
