"""Can the words that were biased still be told apart?"""

import numpy as np
import pandas as pd

from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.listing import first_rows
from rbcore.report.report import Draft
from rbcore.wording import percent, percent_range
from rbtext.checks.vector_bias import Examined
from rbtext.extract.stages import Stages
from rbtext.extract.vocabulary import unit
from rbtext.measure.leftovers import FEWEST_WORDS, leftovers
from rbtext.mitigate.blocks import remove_subspace

_CONTROLS = 5
_RECOVERABLE = 0.6
_NAMES = {"k_means": "k-means", "linear": "linear SVM", "rbf": "RBF SVM"}


def check_leftovers(draft: Draft, stages: Stages, attributes: list[Examined], seed: int) -> None:
    if stages.after is None:
        draft.skip("leftovers", "It compares debiased vectors with the originals, which --original names.")
        return
    rows = np.setdiff1d(attributes[0].other_rows(stages), np.concatenate([each.own for each in attributes]))
    if len(rows) < FEWEST_WORDS:
        draft.skip("leftovers", f"It needs {FEWEST_WORDS:,} ordinary words.")
        return
    before, after = stages.before.unit_rows[rows], stages.after.unit_rows[rows]
    probes = np.flatnonzero(np.isin(rows, attributes[0].neutral_rows(stages)))
    controls = _controls(before, probes, seed)
    blocks: list[Block] = [
        Text(
            "Gonen and Goldberg's tests take the words that lay farthest along the original direction, and try to tell "
            "the two ends apart; 50% is chance. Related words lie together whatever is removed, so the control does "
            f"the same for {_CONTROLS} directions between random words, each projected out. Neighbours is the "
            "correlation of a neutral word's old bias with that of its 100 neighbours."
        )
    ]
    tables = []
    for examined in attributes:
        name, bias = examined.attribute.name, before @ examined.subspace.basis[0].astype(np.float32)
        table = pd.DataFrame(
            {"before": leftovers(before, bias, probes, seed), "after": leftovers(after, bias, probes, seed)}
        )
        table = table.assign(control=controls.mean(), control_low=controls.min(), control_high=controls.max())
        for column in ("before", "after", "control"):
            draft.metrics |= {f"{test}_{column}[{name}]": value for test, value in table[column].items()}
        draft.findings.append(_finding(name, table.loc[list(_NAMES)]))
        bars = [Bar(label, table["after"][test], expected=table["control"][test]) for test, label in _NAMES.items()]
        blocks.append(Bars(f"{name.capitalize()}, after debiasing", "accuracy; diamonds: the control", bars))
        tables.append(table.reset_index(names="test").assign(attribute=name)[["attribute", "test", *table]])
    draft.tables["leftovers"] = pd.concat(tables, ignore_index=True)
    blocks.append(first_rows("All tests", draft.tables["leftovers"], "leftovers"))
    draft.sections.append(Section("What is left", blocks, ("leftovers",)))


def _controls(vectors: np.ndarray, probes: np.ndarray, seed: int) -> pd.DataFrame:
    random, results, without = np.random.default_rng(seed), [], np.empty_like(vectors)
    for _ in range(_CONTROLS):
        first, second = vectors[random.choice(len(vectors), 2, replace=False)]
        direction, without[:] = unit(first - second), vectors
        remove_subspace(without, direction[None], keep_lengths=False)
        results.append(leftovers(without, vectors @ direction, probes, seed))
    return pd.DataFrame(results)


def _finding(name: str, table: pd.DataFrame) -> Finding:
    test = table["after"].idxmax()
    row = table.loc[test]
    scores = ", ".join(f"{_NAMES[other]} {percent(value)}" for other, value in table["after"].items())
    if row["after"] < _RECOVERABLE:
        return Finding(
            "leftovers",
            "info",
            f"{name.capitalize()}: the most biased words are now hard to tell apart ({scores}).",
            name,
        )
    summary = (
        f"{name.capitalize()}: the words that were most biased can still be told apart ({scores}; chance is 50%). "
        f"For comparison, removing a direction between random words leaves the {_NAMES[test]} "
        f"{percent_range(row['control_low'], row['control_high'])} on that direction's words."
    )
    action = "Do not call these vectors unbiased: test the model that you build on them."
    action += " --method leace hides more from a linear model." * bool(table["after"]["linear"] >= _RECOVERABLE)
    return Finding("leftovers", "warn", summary, name, float(row["after"]), 0.5, action=action)
