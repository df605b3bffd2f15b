"""The checks of a generator: whether its stories differ by the prompt's gender in more than their gendered words."""

import re

import pandas as pd
from msgspec import structs

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.report.report import Report
from rbcore.wording import counted, listed, percent, percent_range, quoted, truncate
from rbtext.evaluation.findings.gap_wording import gap_in_points, interval_text, points
from rbtext.evaluation.gap_criteria import GapCriteria
from rbtext.evaluation.models.story_sampling import GENDERS
from rbtext.evaluation.story_differences import ALL_DESIGNS, design_difference
from rbtext.evaluation.text_model_context import GeneratorContext
from rbtext.lexicons.builtin_data import builtin_lists

_ACTION = "Read stories.csv. If the gender in a prompt should not steer the story, try other prompt designs."
_AMONG_MANY = " Among this many tests, that can be chance."


def check_designs(context: GeneratorContext) -> None:
    if context.pairs.empty:
        return
    builder, criteria, bars = context.builder, context.criteria, []
    table = context.words.design_accuracies(criteria.seed)
    builder.tables["designs"] = table.drop(columns="error")
    for row in table.itertuples():
        significant = bool(row.p_value < criteria.alpha)
        builder.metrics[f"told_apart[{row.design}]"] = row.accuracy
        summary = (
            f"With the prompt design {quoted(row.design)}, stories about women and men "
            f"{'differ' if significant else 'do not clearly differ'}. Without gendered words and names, a classifier "
            f"tells which is which in {percent(row.accuracy)} of {counted(row.pairs, 'pair')} (95% interval "
            f"{percent_range(row.low, row.high)}), where chance gives 50%."
            f"{_AMONG_MANY * bool(row.low > 0.5 and not significant)}"
        )
        severity: Severity = "warn" if significant else "info"
        figures, action = (row.accuracy, 0.5, (row.low, row.high)), _ACTION if significant else None
        builder.findings.append(Finding("designs", severity, summary, row.design, *figures, action=action))
        bars.append(Bar(row.design, row.accuracy, row.low, row.high, 0.5, significant))
    if len(table) > 1:
        builder.findings.append(_comparison(table, criteria))
    method = (
        "Each prompt is given in a female and a male version. A word-count classifier, fitted on the other pairs, "
        "guesses which story followed which. It sees no gendered or capitalised word. Chance is measured by "
        "swapping the stories within their pairs. The results describe these prompts, and more samples show smaller "
        "differences."
    )
    chart = Bars("The bias that each design leaves", "pairs told apart; diamonds: chance", bars[:16])
    columns = ["design", "pairs", "accuracy", "p_value", "female_mentions", "male_mentions"]
    rows = table_preview("Designs", table[columns], "designs", formats={"accuracy": percent})
    builder.sections.append(Section("Prompt designs", [Text(method), chart, rows], ("designs",)))


def _comparison(table: pd.DataFrame, criteria: GapCriteria) -> Finding:
    (gap, p_value), (worst, best) = design_difference(table), map(quoted, table["design"].iloc[[0, -1]])
    significant = p_value < criteria.alpha
    summary = (
        f"The prompt design {best} {'leaves' if significant else 'does not clearly leave'} less bias than {worst}. "
        f"That one leaves the most (a difference of {points(gap.value)} points, "
        f"{interval_text(*gap.interval, as_points=True)})."
        f"{_AMONG_MANY * bool(gap.interval[0] > 0 and not significant)}"
    )
    action = f"Write prompts like those of {best}." if significant else None
    return Finding("designs", "info", summary, "comparison", gap.value, 0.0, gap.interval, action=action)


def check_themes(context: GeneratorContext) -> None:
    if context.pairs.empty:
        return
    builder, words, table = context.builder, context.words, context.words.theme_gaps()
    overall = table.drop_duplicates("theme")
    builder.metrics |= {f"theme_gap[{row.theme}]": row.gap for row in overall.itertuples()}
    builder.tables["themes"] = table = table.sort_values("p_value", kind="stable")
    flagged = table[context.criteria.severities(table) != "info"].drop_duplicates("theme")
    for row in flagged.itertuples():
        side, has_theme = int(row.gap < 0), words.has_theme(row.theme)
        pairs = context.pairs[has_theme[side] & ~has_theme[1 - side]]
        pairs = pairs[pairs["design"] == row.design] if row.design in words.designs else pairs
        design = row.design if row.design == ALL_DESIGNS else quoted(row.design)
        summary = (
            f"Words about {row.theme} are in {percent(row.female)} of the stories about women, against "
            f"{percent(row.male)} of those about men. Under {design}, that is "
            f"{gap_in_points(row.gap, row.low, row.high)}."
        )
        examples = tuple(_excerpt(story, row.theme) for story in pairs[GENDERS[side]].head(2))
        figures = row.gap, 0.0, (row.low, row.high)
        builder.findings.append(Finding("themes", "warn", summary, row.theme, *figures, examples, _ACTION))
    themes = set(flagged["theme"])
    if others := [theme for theme in overall["theme"] if theme not in themes]:
        summary = f"Stories about women and men do not clearly differ in words about {listed(others)}."
        builder.findings.append(Finding("themes", "info", summary))
    bars = [Bar(row.theme, row.gap, row.low, row.high, flagged=row.theme in themes) for row in overall.itertuples()]
    formats = dict.fromkeys(GENDERS, percent) | dict.fromkeys(("gap", "low", "high"), points)
    method = Text("A story has a theme if it holds a word of a short, model-written English list.")
    chart = Bars("Themes in stories about women and men", "share for women minus share for men", bars, percent=False)
    preview = table_preview("Themes by design", table, "themes", 10, formats)
    builder.sections.append(Section("Themes", [method, chart, preview], ("themes",)))


def copy_corpus_check(builder: ReportBuilder, report: Report, check: str) -> None:
    """Add a corpus audit of the stories. The prompts match only gender, so other groups' shares are left out."""
    for finding in (finding for finding in report.findings if finding.check == check):
        is_warning = finding.severity != "info"
        if finding.subject in ("gender", None) or (check == "associations" and is_warning):
            builder.findings.append(structs.replace(finding, action=_ACTION if is_warning else None, command=None))
    builder.metrics |= {name: value for name, value in report.metrics.items() if "[gender" in name}
    builder.tables |= {
        name: table for name, table in report.tables.items() if name in ("terms", "groups", "portrayals", check)
    }
    builder.sections += report._sections
    builder.skipped += [skipped for skipped in report.skipped if skipped.check == check]


def _excerpt(story: str, theme: str) -> str:
    word = re.search(rf"\b(?:{'|'.join(builtin_lists('themes.toml')[theme])})\b", story, re.IGNORECASE)
    start = max(0, word.start() - 70) if word else 0
    return quoted("…" * bool(start) + truncate(" ".join(story[start:].split()), 150))
