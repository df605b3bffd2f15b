"""FAIR-DB (Azzalini et al. 2021): rules that predict the label because of a protected attribute, and their repair."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_range, require_seed
from rbcore.io.table_reader import read_table
from rbcore.stats.hypothesis_tests import fisher_p, holm
from rbcore.stats.intervals import ALPHA
from rbtable.explanation.gopher import frequent_patterns
from rbtable.io.attributes import DEFAULT_BINS, attributes_from_frame, named_columns
from rbtable.io.grouping import describe_groups
from rbtable.io.synthetic_marks import SYNTHETIC, with_synthetic_rows

_COLUMNS = ["rule", "label", "rows", "support", "confidence", "difference", "p_value", "rows_to_add"]
_MAX_REPAIR_ROUNDS = 50


def unfair_rules(
    frame: pd.DataFrame,
    label: str,
    protected: str | Sequence[str],
    *,
    min_rows: int = 30,
    min_confidence: float = 0.0,
    min_difference: float = 0.07,
    max_level: int = 2,
) -> pd.DataFrame:
    """Find the rules "these groups → this class" that owe their confidence to a protected group (Azzalini et al. 2021).

    Args:
        frame: The table. Every column but the label can be part of a rule, and numbers are cut into four bins.
        label: The class column.
        protected: The protected columns. Each rule fixes at least one.
        min_rows: The number of rows that must have both a rule's groups and its class.
        min_confidence: The share of a rule's rows that must have its class. The paper uses 0.86, which hides the rules
            of a rare class.
        min_difference: By how much that share must exceed the one without the rule's protected groups.
        max_level: The maximum number of groups in a rule.

    Returns:
        A DataFrame of the rules that pass Fisher's exact test with Holm's correction: `rule`, `label`, `rows`,
        `support`, `confidence`, `difference`, `p_value`, and `rows_to_add`, the rows of another class that would bring
        the difference down to `min_difference`. The highest mean of support and difference comes first.

    Example:
        >>> frame = pd.DataFrame({"sex": ["f", "m"] * 100, "hired": [0, 1, 0, 1, 0, 0, 1, 1] * 25})
        >>> rbtable.unfair_rules(frame, "hired", "sex")[["rule", "label", "difference"]].values.tolist()[0]
        ['sex = f', '0', 0.25]
    """
    groups, label, names = _grouped(frame, label, protected)
    return _find_rules(groups, label, names, min_rows, min_confidence, min_difference, max_level)[_COLUMNS]


def repair_rules(
    frame: pd.DataFrame,
    label: str,
    protected: str | Sequence[str],
    *,
    min_rows: int = 30,
    min_confidence: float = 0.0,
    min_difference: float = 0.07,
    max_level: int = 2,
    seed: int = 0,
) -> pd.DataFrame:
    """Change a table until `unfair_rules` finds nothing in it, after FAIR-DB's repair (Azzalini et al. 2021).

    The rule that needs most goes first, and gets copies of its rows of the other classes, so that one copy serves every
    rule that it matches. A rule that has no such rows, or that is left after 50 rounds, loses rows of its own class.

    Args:
        frame, label, protected, min_rows, min_confidence, min_difference, max_level: As for `unfair_rules`.
        seed: The seed of the choice of rows.

    Returns:
        The rows that are kept and then the copies, with a new index. The column `synthetic` is `rules` for a copy.

    Example:
        >>> frame = pd.DataFrame({"sex": ["f", "m"] * 100, "hired": [0, 1, 0, 1, 0, 0, 1, 1] * 25})
        >>> repaired = rbtable.repair_rules(frame, "hired", "sex")
        >>> len(rbtable.unfair_rules(repaired, "hired", "sex"))
        0
    """
    require_seed(seed)
    groups, label, names = _grouped(frame, label, protected)
    rng, rows, rounds = np.random.default_rng(seed), np.arange(len(frame)), 0
    while len(
        rules := _find_rules(groups.iloc[rows], label, names, min_rows, min_confidence, min_difference, max_level)
    ):
        rule, rounds = rules.iloc[rules["rows_to_add"].fillna(np.inf).argmax()], rounds + 1
        has_class = groups[label].to_numpy()[rows[rule["members"]]] == rule["label"]
        if rounds <= _MAX_REPAIR_ROUNDS and not has_class.all() and pd.notna(rule["rows_to_add"]):
            rows = np.append(rows, rng.choice(rows[rule["members"][~has_class]], int(rule["rows_to_add"])))
        else:
            count = max(1, int(rule["rows"] * (rule["difference"] - min_difference) / rule["confidence"]))
            rows = np.delete(rows, rng.choice(rule["members"][has_class], count, replace=False))
    is_copy = pd.Index(rows).duplicated()
    return with_synthetic_rows(frame.iloc[np.sort(rows[~is_copy])], frame.iloc[rows[is_copy]], "rules")


def _grouped(frame: pd.DataFrame, label: str, protected: str | Sequence[str]) -> tuple[pd.DataFrame, str, list[str]]:
    table = read_table(frame.drop(columns=SYNTHETIC, errors="ignore"))
    label, names = table.column(label), named_columns(table, protected)
    attributes = attributes_from_frame(table.frame, DEFAULT_BINS)
    if not names or label in names or not {label, *names} <= attributes.report_names.keys():
        raise InputError(
            "The label and the protected columns must be different columns of groups.", "Name such columns."
        )
    return attributes.frame, attributes.report_names[label], [attributes.report_names[name] for name in names]


def _find_rules(
    groups: pd.DataFrame,
    label: str,
    protected: list[str],
    min_rows: int,
    min_confidence: float,
    min_difference: float,
    max_level: int,
) -> pd.DataFrame:
    """The table of `unfair_rules`, with the positions of each rule's rows in `members`."""
    require_range("min_rows", min_rows, 1)
    require_range("min_difference", min_difference, 0, 1)
    require_range("max_level", max_level, 1)
    labels, classes, columns = (
        groups[label].cat.codes.to_numpy(),
        groups[label].cat.categories,
        groups.columns.drop(label),
    )
    codes = np.where(labels >= 0, np.array([groups[name].cat.codes for name in columns]), -1)
    found = []
    for pattern, members in frequent_patterns(codes, min_rows, len(labels), max_level):
        rest = [codes[column] == group for column, group in pattern.items() if columns[column] not in protected]
        if len(rest) < len(pattern):
            wider = np.bincount(labels[np.logical_and.reduce([labels >= 0, *rest])], minlength=len(classes))
            name = describe_groups(
                {columns[column]: groups[columns[column]].cat.categories[group] for column, group in pattern.items()}
            )
            counts = enumerate(np.bincount(labels[members]))
            found += [
                (name, classes[code], members, count, len(members), wider[code], wider.sum()) for code, count in counts
            ]
    table = pd.DataFrame(found, columns=["rule", "label", "members", "rows", "size", "wider_rows", "wider_size"])
    rows, size, wider_rows, wider_size = (table[name].to_numpy(float) for name in table.columns[3:])
    table = table.assign(
        support=rows / len(labels), confidence=rows / size, difference=rows / size - wider_rows / wider_size
    )
    table["p_value"] = holm(fisher_p(rows, size, wider_rows, wider_size))
    # The larger root of rows / (size + x) - wider_rows / (wider_size + x) = min_difference.
    linear = min_difference * (size + wider_size) + wider_rows - rows
    constant = min_difference * size * wider_size + wider_rows * size - rows * wider_size
    with np.errstate(all="ignore"):
        added = -2 * constant / (linear + np.sqrt(linear**2 - 4 * min_difference * constant))
    table["rows_to_add"] = np.where(np.isfinite(added), np.maximum(1, np.ceil(added)), np.nan)
    is_unfair = (table["difference"] > min_difference) & (table["confidence"] >= min_confidence) & (rows >= min_rows)
    table = table[is_unfair & (table["p_value"] < ALPHA)]
    return table.iloc[np.argsort(-(table["support"] + table["difference"]), kind="stable")].reset_index(drop=True)
