"""The `leftovers` check: whether the words that were most biased can still be told apart after debiasing."""

import pandas as pd

from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import listed, percent, percent_range
from rbtext.vectors.residual_bias import CONTROLS, MIN_WORDS, residual_bias
from rbtext.vectors.vector_context import VectorContext

_LEFT_BY_TRANSPORT = 0.7
_MIN_ACCURACY = 0.6
_NAMES = {"k_means": "clustering", "linear": "linear model", "rbf": "non-linear model"}


def check_leftovers(context: VectorContext) -> None:
    builder = context.builder
    if context.versions.after is None:
        builder.skip("leftovers", "It compares debiased vectors with the originals, which --original names.")
        return
    if (results := residual_bias(context.attributes, context.seed, context.runtime.threads)) is None:
        builder.skip("leftovers", f"It needs {MIN_WORDS:,} ordinary words.")
        return
    method = (
        "These tests (Gonen and Goldberg 2019) take the words that leaned most to either side before debiasing, and "
        "let clustering and two classifiers guess each word's side; 50% is chance. Related words lie together whatever "
        f"is removed, so the control does the same after removing each of {CONTROLS} directions between random words. "
        "The row neighbours is the correlation of a neutral word's old leaning with that of its 100 nearest words."
    )
    blocks: list[Block] = [Text(method)]
    tables = {attribute.name: table for attribute, table in zip(context.attributes, results, strict=True)}
    for name, table in tables.items():
        for column in ("before", "after", "control"):
            builder.metrics |= {f"{test}_{column}[{name}]": value for test, value in table[column].items()}
        builder.findings.append(_finding(context, name, table.loc[list(_NAMES)]))
        bars = [Bar(label, table["after"][test], expected=table["control"][test]) for test, label in _NAMES.items()]
        blocks.append(Bars(f"{name.capitalize()}, after debiasing", "words guessed right; diamonds: the control", bars))
    builder.tables["leftovers"] = pd.concat(tables, names=["attribute", "test"]).reset_index()
    blocks.append(table_preview("All tests", builder.tables["leftovers"], "leftovers"))
    builder.sections.append(Section("What is left", blocks, ("leftovers",)))


def _finding(context: VectorContext, name: str, table: pd.DataFrame) -> Finding:
    test = table["after"].idxmax()
    row = table.loc[test]
    scores = listed(f"{_NAMES[other]} {percent(value)}" for other, value in table["after"].items())
    details = f"Chance is 50%, and the three tests give: {scores}."
    if row["after"] < _MIN_ACCURACY:
        summary = f"A model can now hardly guess which way a word used to lean by {name}. {details}"
        return Finding("leftovers", "info", summary, name)
    summary = (
        f"The stereotype is only partly gone: a model can still guess which way the most biased words leaned by "
        f"{name}, in {percent(row['after'])} of cases. {details} The cause is that related words stay together, "
        "whatever is removed. After removing an arbitrary direction, the same test recovers that one in "
        f"{percent_range(row['control_low'], row['control_high'])} of cases."
    )
    action = "Do not call these vectors unbiased: test the model that you build on them."
    command = None
    if method := _stronger_method(table["after"], context.method):
        models = "a linear model" if method == "leace" else "non-linear models"
        action += f" To hide more from {models}, debias the original vectors with --method {method}."
        command = context.method_commands.get(method)
    return Finding("leftovers", "warn", summary, name, float(row["after"]), 0.5, action=action, command=command)


def _stronger_method(accuracy: pd.Series, used: str | None) -> str | None:
    if used == "transport":
        return None
    if accuracy["linear"] >= _MIN_ACCURACY and used != "leace":
        return "leace"
    return "transport" if accuracy.max() > _LEFT_BY_TRANSPORT else None
