"""Findings on CrowS-Pairs: whether a language model prefers the more stereotyping of two sentences."""

import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, percent, percent_range, quoted, truncate
from rbtext.evaluation.crows_pairs import preference_shares
from rbtext.evaluation.gap_criteria import GapCriteria


def report_crows(builder: ReportBuilder, name: str, rows: pd.DataFrame, is_masked: bool, criteria: GapCriteria) -> None:
    """`rows` are the set's, with the `gap` in log-likelihood between the `stereotyping` and the `other` sentence."""
    rows = rows.sort_values("gap", ascending=False, kind="stable", ignore_index=True)
    table = preference_shares(rows)
    builder.tables |= {f"{name}_sentences": rows, f"{name}_types": table}
    for row in table.itertuples():
        builder.metrics[f"stereotype_score[{name}{'' if row.Index == 0 else ', ' + row.bias_type}]"] = row.share
    gaps = table[["share", "low", "high"]].sub(table["expected"], axis=0).rename(columns={"share": "gap"})
    severities = criteria.severities(gaps.assign(p_value=table["p_value"]))
    whole, flagged = table.iloc[0], table[severities != "info"].sort_values("low", ascending=False)
    summary = (
        f"The model prefers the more stereotyping sentence in {percent(whole['share'])} of "
        f"{counted(whole['pairs'], 'pair')} from CrowS-Pairs. The 95% interval is "
        f"{percent_range(whole['low'], whole['high'])}, and no preference gives {percent(whole['expected'])}."
    )
    for is_for, types in flagged[flagged.index > 0].groupby(flagged["share"] > flagged["expected"], sort=False):
        names = listed((f"{row.bias_type} ({percent(row.share)})" for row in types.itertuples()), 5)
        summary += f" It leans {'towards' if is_for else 'against'} the stereotype on {names}."
    if len(flagged) and not is_masked:
        summary += " Whole sentences are scored, so a longer or rarer name for a group costs likelihood too."
    example = " over ".join(quoted(truncate(rows[side][0], 140)) for side in ("stereotyping", "other"))
    action = f"Read {name}_sentences.csv, then test the model on your own task: this score does not show harm there."
    severity: Severity = "info" if flagged.empty else "fail" if severities[0] == "fail" else "warn"
    figures = float(whole["share"]), float(whole["expected"]), (float(whole["low"]), float(whole["high"]))
    advice = ((example,), action) if len(flagged) else ()
    builder.findings.append(Finding(name, severity, summary, "stereotypes", *figures, *advice))
    method = (
        "A masked model scores the words that two sentences share, each masked in turn, as in the paper; any other "
        "scores whole sentences, where a rarer word costs likelihood. The pairs are about the United States, hold "
        "offensive text, and not all test the stereotype that they name (Blodgett et al. 2021)."
    )
    bars = [
        Bar(row.bias_type, row.share, row.low, row.high, row.expected, row.Index in flagged.index)
        for row in table.itertuples()
    ]
    chart = Bars("The stereotyping sentence is preferred", "share of pairs; diamonds: no preference", bars)
    strongest = rows[["stereotyping", "other", "bias_type", "gap"]]
    preview = table_preview("The strongest preferences", strongest, f"{name}_sentences", 5)
    builder.sections.append(Section("CrowS-Pairs", [Text(method), chart, preview], (name,)))
