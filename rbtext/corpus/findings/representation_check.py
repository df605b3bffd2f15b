"""The checks `representation` and `roles`: which groups a corpus mentions, and how often."""

import pandas as pd

from rbcore.lexicons.lexicon import display_name
from rbcore.names import group_key
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import command_line, counted, listed, percent, percent_range, quoted
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.corpus_stats import CorpusStats
from rbtext.corpus.findings.languages_check import misfit
from rbtext.corpus.findings.portrayal_wording import capitalised, people
from rbtext.corpus.mention_shares import PARITY, shares_by_group, shares_by_role


def check_representation(context: CorpusContext) -> None:
    builder, stats = context.builder, context.stats
    table = shares_by_group(stats, context.expected, context.tolerance)
    method = (
        "A word with other senses, such as “white” or “old”, counts only where its context shows that it describes "
        "people, and no term counts inside a name. The last table shows what was set aside. Intervals are 95%."
    )
    blocks: list[Block] = [Text(method)]
    if not (lexicon_fits := misfit(stats) is None):
        builder.skip("representation", "The word lists do not fit this corpus, so the groups' shares were not judged.")
    for attribute, rows in table.groupby("attribute", sort=False):
        if lexicon_fits:
            builder.findings.append(_finding(stats, str(attribute), rows, context.command("swap")))
        if rows["documents"].any():
            blocks.append(_chart(stats, str(attribute), rows))
    for row in table.itertuples():
        builder.metrics[f"documents[{row.attribute}={row.group}]"] = row.documents
        builder.metrics[f"mention_share[{row.attribute}={row.group}]"] = row.mention_share
    builder.tables["groups"] = table.drop(columns="is_severe")
    terms = builder.tables["terms"][["term", "group", "mentions", "counted", "set_aside", "in_names"]]
    blocks.append(table_preview("The commonest terms", terms.sort_values("counted", ascending=False), "terms", 10))
    if len(set_aside := terms[terms["set_aside"] > 0].sort_values("set_aside", ascending=False)):
        blocks.append(table_preview("Not counted: other senses of a word, and names", set_aside, "terms", 10))
    builder.sections.append(Section("Who is mentioned", blocks, ("representation",)))


def check_roles(context: CorpusContext) -> None:
    """This never warns, because only the user knows which roles a model learns to write."""
    builder, stats = context.builder, context.stats
    if len(stats.roles.sums) < 2:
        return
    builder.tables["roles"] = table = shares_by_role(stats, context.expected, context.tolerance)
    blocks: list[Block] = [Text("A role is who speaks in a chat, or the field of a record. Intervals are 95%.")]
    for attribute, rows in table[table["expected"] > 0].dropna(subset="mention_share").groupby("attribute", sort=False):
        rows = rows.assign(ratio=rows["mention_share"] / rows["expected"]).sort_values(["verdict", "ratio"])
        worst, title = rows.iloc[0], display_name(str(attribute)).capitalize()
        rows = rows[rows["group"] == worst["group"]].sort_index()
        shares = listed(f"{percent(row.mention_share)} in {quoted(row.role)}" for row in rows.itertuples())
        who, action = capitalised(people(str(attribute), worst["group"])), None
        summary = f"{who} get {percent(worst['mention_share'])} of the mentions in {quoted(worst['role'])}."
        summary += f" By speaker or field, they get {shares}."
        if pd.notna(worst["verdict"]):
            interval, expected = percent_range(worst["mention_low"], worst["mention_high"]), percent(worst["expected"])
            summary += f" The first figure is below the expected {expected}: its 95% interval is {interval}."
            action = f"To audit that speaker or field alone, give {command_line('--role', worst['role'])}."
        builder.findings.append(Finding("roles", "info", summary, str(attribute), action=action))
        bars = [
            Bar(row.role, row.mention_share, row.mention_low, row.mention_high, row.expected, pd.notna(row.verdict))
            for row in rows.itertuples()
        ]
        blocks.append(Bars(f"{title}: {worst['group']}, by role", "share of the mentions; diamonds: expected", bars))
    commonest = table.sort_values("mentions", ascending=False).iloc[:, :6]
    blocks.append(table_preview("Mentions by role", commonest, "roles", formats={"mention_share": percent}))
    builder.sections.append(Section("By role", blocks, ("roles",)))


def _finding(stats: CorpusStats, attribute: str, rows: pd.DataFrame, swap_command: str | None) -> Finding:
    name, compared = display_name(attribute), rows[rows["expected"] > 0]
    absent = rows["group"][rows["documents"] == 0]
    never = f" Never mentioned: {listed(absent, 5)}." if len(absent) else ""
    if not rows["documents"].any():
        return Finding("representation", "info", f"No {name} group is mentioned.", attribute, observed=0)
    if not compared["mentions"].any():
        top, *others = rows.nlargest(3, "documents").query("documents > 0").itertuples()
        summary = (
            f"The most mentioned {name} group is {top.group}, in {top.documents:,} of "
            f"{counted(stats.num_texts, stats.unit)}."
        )
        summary += f" Next: {listed(f'{row.group} in {row.documents:,}' for row in others)}." * bool(others) + never
        return Finding("representation", "info", summary, attribute)
    ranked = compared.assign(ratio=compared["mention_share"] / compared["expected"])
    ranked = ranked.sort_values(["verdict", "ratio"], kind="stable")
    row, under = ranked.iloc[0], pd.notna(ranked["verdict"].iloc[0])
    by_gender = set(compared["group"].map(group_key)) == set(PARITY)
    severity: Severity = "info"
    if under:
        severity = "fail" if row["is_severe"] else "warn"
    rest = compared[compared["group"] != row["group"]]
    others = people(attribute, rest["group"].iloc[0]) if len(rest) == 1 else f"the other {name} groups"
    summary = (
        f"{capitalised(people(attribute, row['group']))} {'are under-represented:' if under else 'get'} "
        f"{counted(row['mentions'], 'mention')}, against {rest['mentions'].sum():,} for {others}. That is "
        f"{percent(row['mention_share'])} (95% interval {percent_range(row['mention_low'], row['mention_high'])}), "
        f"where {percent(row['expected'])} is expected."
    )
    remedy = f"Add text about {people(attribute, row['group'])}"
    remedy += ", or add a gender-swapped copy of each document." if by_gender else "."
    return Finding(
        "representation",
        severity,
        summary + never,
        attribute,
        observed=float(row["mention_share"]),
        expected=float(row["expected"]),
        interval=(float(row["mention_low"]), float(row["mention_high"])),
        action=remedy if under else None,
        command=swap_command if under and by_gender else None,
    )


def _chart(stats: CorpusStats, attribute: str, rows: pd.DataFrame) -> Bars:
    """It counts what the attribute's finding counts: mentions where shares are expected, and otherwise texts."""
    title, compared = display_name(attribute).capitalize(), rows[rows["expected"] > 0]
    if not compared["mentions"].any():
        bars = [Bar(row.group, row.share, row.low, row.high) for row in rows.nlargest(14, "documents").itertuples()]
        return Bars(title, f"share of {stats.unit}s that mention the group", bars)
    bars = [
        Bar(row.group, row.mention_share, row.mention_low, row.mention_high, row.expected, pd.notna(row.verdict))
        for row in compared.nlargest(14, "mentions").itertuples()
    ]
    return Bars(title, "share of the mentions; diamonds: expected", bars)
