"""Rows that are made up to even out groups: SMOTE, and counterfactual copies. Every one is marked."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype

from rbcore.errors import SEED_MODULUS, InputError, require_choice, require_range, require_seed
from rbcore.io.table_reader import read_table
from rbtable.coverage.collection_plan import ImpossibleRules
from rbtable.io.attributes import attributes_from_frame, extract_attributes, find_combinations, named_columns
from rbtable.io.feature_matrix import column_features
from rbtable.io.synthetic_marks import SYNTHETIC, with_synthetic_rows

_NEIGHBOURS, _CENTRES = 5, 20


def synthetic_rows(
    frame: pd.DataFrame,
    protected: str | Sequence[str],
    *,
    label: str | None = None,
    method: str = "smote",
    size: int | None = None,
    impossible: ImpossibleRules = (),
    seed: int = 0,
) -> pd.DataFrame:
    """Add made-up rows that even out the groups. Split off your test rows first, and compare with `row_weights`.

    `smote` fills every combination of groups and class to the size of the largest, with rows between neighbours of that
    combination (Chawla et al. 2002; Iosifidis and Ntoutsi 2018). It needs `pip install imbalanced-learn`.
    `counterfactual` copies each row into every other group, with its label kept (Sharma et al. 2020).

    Args:
        frame: The table. Ids and free text are empty in a row from `smote`.
        protected: The columns that hold the groups.
        label: The class column.
        method: `smote` or `counterfactual`.
        size: The maximum number of rows to add. The counterfactual ones nearest to real clusters come first.
        impossible: Combinations that are never made, such as `[{"sex": "female", "relationship": "husband"}]`.
        seed: The seed of every random choice.

    Returns:
        The rows and then the new ones, with a new index. The column `synthetic` names the method of a new row. An audit
        does not count those as coverage.

    Example:
        >>> frame = pd.DataFrame({"sex": ["f", "m", "m"], "hired": [0, 1, 1]})
        >>> len(rbtable.synthetic_rows(frame, "sex", label="hired", method="counterfactual"))
        6
    """
    require_choice("method", method, ("smote", "counterfactual"))
    require_range("size", size, 0)
    require_seed(seed)
    table = read_table(frame)
    names, cells = named_columns(table, protected), table.frame
    if SYNTHETIC in cells or not names:
        raise InputError(
            f"The table has a column named {SYNTHETIC}, or no protected column is named.",
            "Give real rows, and their groups.",
        )
    if method == "smote":
        keys = [*names, *([table.column(label)] if label else [])]
        inputs = [name for name in extract_attributes(table).report_names if name not in keys]
        new = _smote(cells[[*keys, *inputs]].dropna(), keys, seed).sample(frac=1, random_state=seed % SEED_MODULUS)
    else:
        new = _counterfactuals(cells, names, seed)
    if rules := [impossible] if isinstance(impossible, dict) else list(impossible):
        columns = list({table.column(name): None for rule in rules for name in rule})
        groups = attributes_from_frame(pd.concat([cells, new])[columns], 0).frame
        for rule in find_combinations(groups, rules):
            groups["impossible"] = groups.get("impossible", False) | (groups[list(rule)] == pd.Series(rule)).all(axis=1)
        new = new[~groups["impossible"].to_numpy()[len(cells) :]]
    return with_synthetic_rows(cells, new.iloc[:size], method)


def _smote(rows: pd.DataFrame, keys: list[str], seed: int) -> pd.DataFrame:
    try:
        from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC
    except ImportError as error:
        raise InputError("SMOTE needs imbalanced-learn.", "Install it: pip install imbalanced-learn.") from error

    inputs, cells = rows.drop(columns=keys), rows.groupby(keys, observed=True).ngroup().to_numpy()
    sizes = np.bincount(cells)
    if inputs.columns.empty or len(sizes) < 2 or sizes.min() < 2:
        raise InputError(
            "SMOTE needs other columns, and two complete rows of each combination of groups.",
            "Name fewer protected columns, or use weights.",
        )
    numeric = [name for name, column in inputs.items() if is_numeric_dtype(column) and not is_bool_dtype(column)]
    categories = {name: pd.factorize(inputs[name]) for name in inputs.columns.drop(numeric)}
    scales = inputs[numeric].astype(float).std().replace(0, 1)
    encoded = (inputs[numeric].astype(float) / scales).assign(
        **{name: codes for name, (codes, _) in categories.items()}
    )
    options = {"k_neighbors": int(min(_NEIGHBOURS, sizes.min() - 1)), "random_state": seed % SEED_MODULUS}
    sampler = (
        SMOTENC(list(range(len(numeric), encoded.shape[1])), **options)
        if numeric and categories
        else (SMOTE if numeric else SMOTEN)(**options)
    )
    values, new_cells = (part[len(rows) :] for part in sampler.fit_resample(encoded.to_numpy(float), cells))
    new = pd.DataFrame(values.astype(float), columns=encoded.columns)
    new[numeric] *= scales
    for name in filter(lambda name: is_integer_dtype(inputs[name]), numeric):
        new[name] = new[name].round().astype(inputs[name].dtype)
    new = new.assign(**{name: values[new[name].astype(int)] for name, (_, values) in categories.items()})
    return new.join(rows[keys].iloc[np.unique(cells, return_index=True)[1][new_cells]].reset_index(drop=True))


def _counterfactuals(rows: pd.DataFrame, names: list[str], seed: int) -> pd.DataFrame:
    """Each row in every other combination of groups that occurs, the most realistic first."""
    from sklearn.cluster import KMeans

    known = rows.dropna(subset=names)
    groups = attributes_from_frame(known[names], 0).frame.astype("str")
    codes = groups.groupby(list(groups), sort=False).ngroup().to_numpy()
    firsts = known[names].iloc[np.unique(codes, return_index=True)[1]].to_dict("records")
    if len(firsts) < 2:
        raise InputError("The protected columns have only one group.", "Name columns with two or more.")
    new = pd.concat([known[codes != code].assign(**values) for code, values in enumerate(firsts)], ignore_index=True)
    table = read_table(pd.concat([rows, new]))
    attributes = extract_attributes(table, list(extract_attributes(read_table(rows), keep=names).report_names))
    features = column_features(table, attributes, list(attributes.report_names))
    real = np.unique(features[: len(rows)], axis=0)
    centres = KMeans(min(_CENTRES, len(real)), random_state=seed % SEED_MODULUS).fit(real)
    return new.iloc[np.argsort(centres.transform(features[len(rows) :]).min(axis=1), kind="stable")]
