"""The `weat` check: the published WEAT tests of each attribute, and its MAC."""

import pandas as pd

from rbcore.errors import InputError
from rbcore.report.content import Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.hypothesis_tests import holm
from rbcore.stats.intervals import ALPHA
from rbcore.wording import counted
from rbtext.lexicons.builtin_data import builtin_lists
from rbtext.vectors.findings.direct_bias_check import debias_advice
from rbtext.vectors.vector_context import VectorContext
from rbtext.vectors.weat_mac import WEAT_TESTS, list_name, mac_in, weat_claim, weat_in


def check_weat(context: VectorContext) -> None:
    if blocks := [*_weat_blocks(context), *_mac_blocks(context)]:
        context.builder.sections.append(Section("Association tests", blocks, ("weat",)))


def _weat_blocks(context: VectorContext) -> list[Block]:
    builder, versions, words, rows = context.builder, context.versions, builtin_lists("associations.toml"), []
    for attribute in context.attributes:
        for test, keys in WEAT_TESTS.get(attribute.name, {}).items():
            lists = {list_name(key): words[key] for key in keys}
            try:
                results = {suffix: weat_in(version, lists, 0, context.seed) for suffix, version in versions.items()}
            except InputError as error:
                builder.skip("weat", error.cause)
                continue
            figures = {name + suffix: value for suffix in results for name, value in vars(results[suffix]).items()}
            builder.metrics |= {f"weat_{name}[{test}]": value for name, value in figures.items()}
            rows.append({"attribute": attribute.name, "test": test, "claim": weat_claim(keys), **figures})
    if not rows:
        return []
    table, latest = pd.DataFrame(rows), "_after" if versions.after else ""
    builder.tables["weat"] = table = table.assign(p_adjusted=holm(table[f"p_value{latest}"]))
    commands = {attribute.name: attribute.command for attribute in context.attributes}
    for _, row in table[table["p_adjusted"] < ALPHA].iterrows():
        claim, effect = row["claim"], float(row[f"effect_size{latest}"])
        claim = claim.replace(" go with", " still go with") if versions.after else claim
        summary = f"{claim[0].upper()}{claim[1:]}."
        if versions.after:
            summary += (
                f" The association's strength went from {row['statistic_before']:.2f} to {row['statistic_after']:.2f}."
            )
        summary += (
            f" In this word association test (WEAT), the effect size is {effect:.2f}, where 0 is none and 2 is the "
            f"most (adjusted p = {row['p_adjusted']:.2g})."
        )
        name, command = row["attribute"], commands[row["attribute"]]
        action = "Test the model that you build on these vectors too." if versions.after else debias_advice(command)
        builder.findings.append(Finding("weat", "warn", summary, name, effect, 0, action=action, command=command))
    if (table["p_adjusted"] >= ALPHA).all():
        tests = counted(len(table), "word association test")
        summary = f"No well-known stereotype clearly shows in the vectors. That is the result of {tests} (WEAT)."
        builder.findings.append(Finding("weat", "info", summary))
    method = (
        "A word association test (WEAT, Caliskan et al. 2017) asks whether one list of words, such as male names, lies "
        "nearer to one theme than another list does. The statistic is the association's strength. The effect size is "
        "relative to the spread of the words, so it can grow while the association vanishes: read both."
    )
    by_version = [
        {"claim": row["claim"]}
        | ({"stage": suffix[1:]} if suffix else {})
        | {name: row[name + suffix] for name in ("statistic", "effect_size", "p_value")}
        for row in rows
        for suffix, _ in versions.items()
    ]
    return [Text(method), table_preview("WEAT", pd.DataFrame(by_version), "weat", len(by_version))]


def _mac_blocks(context: VectorContext) -> list[Block]:
    rows = []
    for attribute in (each.word_lists for each in context.attributes if each.word_lists.stereotypes):
        lists = [word for words in attribute.defining_sets for word in words], attribute.stereotypes, attribute.name
        try:
            values = {f"mac{suffix}": mac_in(version, *lists) for suffix, version in context.versions.items()}
        except InputError as error:
            context.builder.skip("mac", error.cause)
            continue
        context.builder.metrics |= {f"{name}[{attribute.name}]": value for name, value in values.items()}
        rows.append({"attribute": attribute.name, **values})
    caption = "How far the groups' words are from stereotypes (MAC, a mean cosine distance; 1 is unrelated)"
    return [table_preview(caption, pd.DataFrame(rows))] if rows else []
