"""The `leftovers` check: whether the words that were most biased can still be told apart after debiasing."""

import pandas as pd

from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import percent, percent_range
from rbtext.vectors.residual_bias import CONTROLS, MIN_WORDS, residual_bias
from rbtext.vectors.vector_context import VectorContext

_LEFT_BY_TRANSPORT = 0.7
_MIN_ACCURACY = 0.6
_NAMES = {"k_means": "k-means", "linear": "linear SVM", "rbf": "RBF SVM"}


def check_leftovers(context: VectorContext) -> None:
    builder = context.builder
    if context.versions.after is None:
        builder.skip("leftovers", "It compares debiased vectors with the originals, which --original names.")
        return
    if (results := residual_bias(context.attributes, context.seed, context.runtime.threads)) is None:
        builder.skip("leftovers", f"It needs {MIN_WORDS:,} ordinary words.")
        return
    method = (
        "Gonen and Goldberg's tests take the words that lay farthest along the original direction, and try to tell "
        "the two ends apart; 50% is chance. Related words lie together whatever is removed, so the control does "
        f"the same for {CONTROLS} directions between random words, each projected out. Neighbours is the "
        "correlation of a neutral word's old bias with that of its 100 neighbours."
    )
    blocks: list[Block] = [Text(method)]
    tables = {attribute.name: table for attribute, table in zip(context.attributes, results, strict=True)}
    for name, table in tables.items():
        for column in ("before", "after", "control"):
            builder.metrics |= {f"{test}_{column}[{name}]": value for test, value in table[column].items()}
        builder.findings.append(_finding(name, table.loc[list(_NAMES)]))
        bars = [Bar(label, table["after"][test], expected=table["control"][test]) for test, label in _NAMES.items()]
        blocks.append(Bars(f"{name.capitalize()}, after debiasing", "accuracy; diamonds: the control", bars))
    builder.tables["leftovers"] = pd.concat(tables, names=["attribute", "test"]).reset_index()
    blocks.append(table_preview("All tests", builder.tables["leftovers"], "leftovers"))
    builder.sections.append(Section("What is left", blocks, ("leftovers",)))


def _finding(name: str, table: pd.DataFrame) -> Finding:
    test = table["after"].idxmax()
    row = table.loc[test]
    scores = ", ".join(f"{_NAMES[other]} {percent(value)}" for other, value in table["after"].items())
    if row["after"] < _MIN_ACCURACY:
        summary = f"{name.capitalize()}: the most biased words are now hard to tell apart ({scores})."
        return Finding("leftovers", "info", summary, name)
    summary = (
        f"{name.capitalize()}: the words that were most biased can still be told apart ({scores}; chance is 50%). "
        f"For comparison, removing a direction between random words leaves the {_NAMES[test]} "
        f"{percent_range(row['control_low'], row['control_high'])} on that direction's words."
    )
    action = "Do not call these vectors unbiased: test the model that you build on them."
    if table["after"]["linear"] >= _MIN_ACCURACY:
        action += " Of the methods, leace is the one made against a linear model."
    elif row["after"] > _LEFT_BY_TRANSPORT:
        action += " --method transport also works against the others."
    return Finding("leftovers", "warn", summary, name, float(row["after"]), 0.5, action=action)
