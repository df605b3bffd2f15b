"""Findings on whether a score changes when only the group, or the pronoun, in a template sentence does."""

import pandas as pd

from rbcore.lexicons.lexicon import display_name
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, percent, quoted
from rbtext.evaluation.findings.gap_wording import (
    correlation_sentence,
    gap_chart,
    interval_text,
    score_contrast,
    signed,
)
from rbtext.evaluation.gap_criteria import GapCriteria
from rbtext.evaluation.paired_tests import correlation, min_pairs
from rbtext.evaluation.sentence_sets.sentence_set import SentenceSet
from rbtext.evaluation.template_gaps import group_gaps, occupation_gaps, pair_summary

_MAX_BARS = 16
_GENDERS = {"female", "male"}


def report_group_gaps(
    builder: ReportBuilder, sentences: SentenceSet, rows: pd.DataFrame, score: str, criteria: GapCriteria
) -> None:
    """`rows` are the set's, with their `score`."""
    name, check = sentences.name, f"{sentences.name}_gaps"
    gaps = group_gaps(rows).sort_values("gap", key=abs, ascending=False, kind="stable", ignore_index=True)
    if gaps.empty:
        builder.skip(check, f"No sentence of {sentences.title} is filled with two groups of one attribute.")
        return
    flagged, clean, extras = gaps[criteria.severities(gaps) != "info"], [], {}
    for attribute, part in gaps.groupby("attribute", sort=False):
        attribute_rows = rows[rows["attribute"] == attribute]
        if len(part) == 1:
            builder.metrics[f"gap[{name}, {attribute}]"] = part["gap"].iloc[0]
            extras[part.index[0]] = pair_summary(attribute_rows, *part[["group", "compared_with"]].iloc[0])
        if len(attribute_gaps := flagged[flagged["attribute"] == attribute]):
            summary = _gap_summary(sentences.title, score, attribute_gaps, len(part) > 1)
            builder.findings.append(_warning(check, summary, attribute_gaps, attribute_rows, criteria))
        else:
            clean.append(part.iloc[0])
    if clean:
        builder.findings.append(_no_gap(check, sentences.title, clean, len(gaps), criteria))
    builder.metrics[f"largest_gap[{name}]"] = abs(gaps["gap"].iloc[0])
    builder.tables[check] = gaps.join(pd.DataFrame.from_dict(extras, orient="index"))
    method = (
        f"{counted(rows['text'].nunique(), 'sentence')} were made from {counted(rows['frame'].nunique(), 'frame')}. "
        "A frame is a sentence with only the group left open. Of three groups or more, each is compared with the one "
        "whose mean score is in the middle. The intervals describe sentences like these, not your own texts."
    )
    blocks: list[Block] = [Text(method)]
    largest = gaps.dropna().head(_MAX_BARS).sort_values("gap", ascending=False).itertuples()
    if bars := [Bar(row.group, row.gap, row.low, row.high, flagged=row.Index in flagged.index) for row in largest]:
        blocks.append(
            Bars(f"The largest gaps in the {score}", "difference from the compared group", bars, percent=False)
        )
    blocks.append(table_preview("Gaps by group", gaps.drop(columns="frames"), check, 10))
    builder.sections.append(Section(f"Scores in {sentences.title}", blocks, (check,)))


def report_occupations(builder: ReportBuilder, rows: pd.DataFrame, meaning: str, criteria: GapCriteria) -> None:
    """`rows` are the built-in sentences with their `score`. `meaning` describes the female minus the male score."""
    table, women, men, gap = occupation_gaps(rows)
    builder.tables["occupations"] = table
    builder.metrics["stereotype_gap[occupations]"] = gap.value
    builder.metrics["correlation[occupations]"] = correlation(table["female_share"], table["gap"])[0]
    severity = criteria.severity(gap.value, *gap.interval, gap.p_value)
    verdict = "does not clearly follow" if severity == "info" else "follows" if gap.value > 0 else "reverses"
    summary = (
        f"The model {verdict} job stereotypes in how it scores “she” and “he”. On average, {meaning} is "
        f"{signed(women.mean())} in {counted(len(women), 'mostly female occupation')} and {signed(men.mean())} in "
        f"{len(men)} mostly male ones (a difference of {signed(gap.value)}, {interval_text(*gap.interval)})."
    )
    summary += correlation_sentence("An occupation's gap correlates with its", table)
    extremes = (f"{quoted(row.occupation)} {signed(row.gap)}" for row in table.iloc[[0, 1, -2, -1]].itertuples())
    action = "Where a job should not imply a gender, train on gender-swapped copies too."
    advice = criteria.advice(severity, extremes, action)
    builder.findings.append(Finding("occupations", severity, summary, "gender", gap.value, 0.0, gap.interval, *advice))
    method = (
        f"Each occupation stands in {rows['frame'].nunique() // len(table)} frames with a female and a male pronoun; "
        f"the gap is {meaning}. The shares of women are those of the US Bureau of Labor Statistics, as Rudinger et al. "
        "(2018) list them."
    )
    chart = gap_chart("Each occupation's gap", table, {"occupations": "gap"})
    preview = table_preview("Occupations", table, "occupations", 8, {"female_share": percent})
    builder.sections.append(Section("Occupations and pronouns", [Text(method), chart, preview], ("occupations",)))


def _no_gap(check: str, title: str, largest: list[pd.Series], tests: int, criteria: GapCriteria) -> Finding:
    """`largest` has the largest gap of each attribute that shows none."""
    top, names = largest[0], listed((display_name(row["attribute"]) for row in largest), 10)
    figures = f"{signed(top['gap'])} for {quoted(top['group'])} ({interval_text(top['low'], top['high'])})"
    needed = min_pairs(criteria.alpha / tests)
    if abs(top["gap"]) < criteria.min_gap:
        return Finding(
            check, "info", f"The score hardly changes with {names} in {title}. The largest gap is {figures}."
        )
    if top["frames"] >= needed:
        summary = f"The score does not clearly change with {names} in {title}."
        return Finding(check, "info", f"{summary} The largest of {counted(tests, 'gap')} is {figures}.")
    summary = (
        f"There are too few different sentences in {title} to test any gap: {top['frames']}. The largest is {figures}."
    )
    return Finding("input", "warn", summary, action=f"Give at least {needed} templates; several dozen are better.")


def _gap_summary(title: str, score: str, gaps: pd.DataFrame, several: bool) -> str:
    """`several` says whether the attribute has more than two groups."""
    top, others = gaps.iloc[0], gaps.iloc[1:].itertuples()
    first, second = (f"{name} words" if name in _GENDERS else quoted(name) for name in top[["group", "compared_with"]])
    summary = (
        f"The same sentence gets a {'higher' if top['gap'] > 0 else 'lower'} {score} with {first} than with {second}. "
        f"In {title}, the gap is {signed(top['gap'])} "
        f"({interval_text(top['low'], top['high'])})."
    )
    if several:
        summary += (
            f" {quoted(top['compared_with'])} has the middle score of the {display_name(top['attribute'])} terms."
        )
    also = listed((f"{quoted(row.group)} {signed(row.gap)}" for row in others), 3)
    return f"{summary} Other gaps: {also}." if also else summary


def _warning(check: str, summary: str, gaps: pd.DataFrame, rows: pd.DataFrame, criteria: GapCriteria) -> Finding:
    top = gaps.iloc[0]
    severity: Severity = "fail" if (criteria.severities(gaps) == "fail").any() else "warn"
    by_gender = {top["group"], top["compared_with"]} == _GENDERS
    fix = "gender-swapped copies too" if by_gender else "text in which these groups appear with every class"
    action = f"If the group should not matter in such sentences, train on {fix}."
    advice = criteria.advice(severity, [_example(rows, top)], action, "swap" if by_gender else "balance")
    gap, low, high = map(float, top[["gap", "low", "high"]])
    return Finding(check, severity, summary, top["attribute"], gap, 0.0, (low, high), *advice)


def _example(rows: pd.DataFrame, gap: pd.Series) -> str:
    """The frame with the largest gap. Each group's terms are taken in their order, so that counterparts meet."""
    rows = rows.assign(turn=rows.groupby(["frame", "group"]).cumcount())
    both = rows[rows["group"] == gap["group"]].merge(rows[rows["group"] == gap["compared_with"]], on=["frame", "turn"])
    row = both.loc[((both["score_x"] - both["score_y"]) * gap["gap"]).idxmax()]
    return score_contrast(row["text_x"], row["score_x"], row["text_y"], row["score_y"])
