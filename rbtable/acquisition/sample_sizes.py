"""How many rows each group needs: to measure its accuracy, and to learn it."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_range
from rbcore.io.table_reader import read_table
from rbcore.parallel import single_threaded_fit
from rbcore.stats.intervals import ALPHA
from rbtable.io.attributes import extract_attributes, named_columns
from rbtable.io.class_encoder import ClassEncoder
from rbtable.io.feature_matrix import column_features

DEFAULT_ERROR = 0.05


def rows_to_measure(groups: int, error: float = DEFAULT_ERROR) -> int:
    """The test rows with which each of these groups' accuracies is within `error` at once, by Hoeffding's bound."""
    return math.ceil(math.log(2 * groups / ALPHA) / (2 * error**2))


def sample_complexity(
    frame: pd.DataFrame, label: str, protected: str | Sequence[str], *, error: float = DEFAULT_ERROR
) -> pd.DataFrame:
    """Rank the subgroups by the rows that a linear model needs to learn them (after Lees and Balashankar 2019).

    The bound is (2 B R / error)², where B is the norm of the weights of a logistic regression on the subgroup and R the
    largest norm of its rows. It runs to millions, so use its order and not its size.

    Args:
        frame: The table. Its other columns are the model's inputs, except ids and free text.
        label: The class column.
        protected: The columns whose combinations are the subgroups.
        error: The error that is allowed, as a fraction.

    Returns:
        A DataFrame with the `protected` columns, `rows`, `bound`, and `rows_to_measure`, the test rows with which every
        subgroup's accuracy is within `error` with 95% confidence. The largest ratio of `bound` to `rows` comes first.
        A subgroup with a single class has an infinite bound.

    Example:
        >>> frame = pd.DataFrame({"sex": ["f", "m"] * 20, "score": np.arange(40) / 7, "hired": [0] * 20 + [1] * 20})
        >>> rbtable.sample_complexity(frame, "hired", "sex")["rows_to_measure"][0].item()
        877
    """
    from sklearn.linear_model import LogisticRegression

    require_range("error", error, 1e-6, 1)
    table = read_table(frame)
    label, names = table.column(label), named_columns(table, protected)
    labels = ClassEncoder(label).encode(table.frame.pop(label))
    attributes = extract_attributes(table, keep=names)
    inputs = [name for name in attributes.report_names if name not in names]
    if not inputs or not names or not set(names) <= attributes.report_names.keys():
        raise InputError(
            "It takes protected columns of groups, a label, and other columns to learn from.", "Give all three."
        )
    features, rows = column_features(table, attributes, inputs), []
    keys = [attributes.report_names[name] for name in names]
    for groups, members in attributes.frame[labels >= 0].groupby(keys, observed=True):
        inputs_of_group, bound = features[members.index], np.inf
        if len(np.unique(labels[members.index])) > 1:
            with single_threaded_fit():
                weights = LogisticRegression(max_iter=500).fit(inputs_of_group, labels[members.index]).coef_
            bound = (2 * np.linalg.norm(weights) * np.linalg.norm(inputs_of_group, axis=1).max() / error) ** 2
        rows.append((*groups, len(members), bound))
    result = pd.DataFrame(rows, columns=[*names, "rows", "bound"]).assign(
        rows_to_measure=rows_to_measure(max(1, len(rows)), error)
    )
    return result.iloc[np.argsort(-result["bound"] / result["rows"], kind="stable")].reset_index(drop=True)
