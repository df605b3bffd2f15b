"""The job `rbtable explain`: trains a linear model, measures its gap, and ranks the patterns that cause it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from rbcore.errors import InputError, require_choice, require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.io.table import Table
from rbcore.io.table_reader import TableSource, read_table
from rbcore.names import find_column, split_names
from rbcore.report.builder import ReportBuilder
from rbcore.report.previews import reading_findings
from rbcore.report.report import Report
from rbcore.wording import command_line, counted, listed, path_argument
from rbtable.explanation.findings import ModelGap, check_causes, check_gap
from rbtable.explanation.gopher import METRICS, TestSet, TrainingSet, frequent_patterns
from rbtable.explanation.pattern_causes import rank_causes
from rbtable.io.attributes import DEFAULT_BINS, extract_attributes, named_columns
from rbtable.io.audited_data import audited_source
from rbtable.io.class_encoder import ClassEncoder
from rbtable.io.column_findings import check_columns
from rbtable.io.feature_matrix import column_features, embedding_features, read_embeddings
from rbtable.io.grouped_dataset import table_option_args
from rbtable.io.label_rules import read_label
from rbtable.io.outcomes import MODEL_OUTPUT_COLUMNS

_TEST_SHARE, _MAX_ROWS = 0.3, 150_000
_MIN_GROUP_SIZE, _MIN_PATTERN_ROWS = 20, 10


@accepts_streams
def explain_gap(
    table: TableSource,
    *,
    label: str,
    attribute: str,
    columns: Sequence[str] | None = None,
    embeddings: Any = None,
    metric: str = "parity",
    positive: str | int | None = None,
    k: int = 5,
    min_support: float = 0.01,
    max_support: float = 0.3,
    max_level: int = 2,
    bins: int = DEFAULT_BINS,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
) -> Report:
    """Find the patterns of training rows that cause a logistic regression's gap between groups (Pradhan et al. 2022).

    The gap is measured on held-out rows: those whose column `split` is not `train`, or else a random 30%.

    Args:
        table: A DataFrame, a table's file, or the folder of its audit.
        label: The class column.
        attribute: The column that holds the groups. The gap is between the two whose rates are furthest apart.
        columns: The columns that the model sees, and that patterns are made of besides `attribute`. By default, all
            that are not the label, ids, free text or a model's output.
        embeddings: What the model sees instead: an array or a `.npy` file of [rows, dim]. Rows of NaN are left out.
        metric: `parity`, the gap in mean probability; `opportunity`, the same among the positive rows; or
            `predictive-parity`, the gap in precision.
        positive: The positive class. By default, 1 or true of two classes, and otherwise the rarest.
        k: The number of leading patterns that are confirmed by retraining.
        min_support: The smallest share of the training rows in a pattern.
        max_support: The largest such share.
        max_level: The maximum number of groups in a pattern.
        bins: In patterns, a column with more than 12 distinct numbers is cut into this many bins.
        seed: The seed of the split.
        encoding: The encoding of the file. By default it is detected.
        sep: The separator of the table's cells: a character, `tab` or `space`. By default it is detected.
        header_row: The line of the table's header, from 1, or 0 if there is none. By default it is detected.
        missing: The values that mean missing, or [] for empty cells only. By default these are NA and the like.
        label_cut: A threshold that turns a numeric label into two classes: 1 from this number up, else 0.

    Returns:
        A Report with the metrics `gap` and `accuracy`, and the table `causes`, which has the leading pattern first.

    Example:
        >>> people = pd.DataFrame({"sex": ["f", "m"] * 300, "job": ["cook", "pilot", "clerk"] * 200})
        >>> people["hired"] = (np.arange(600) % 5 < 3) & ~people.eval("sex == 'f' and job == 'cook'")
        >>> report = rbtable.explain_gap(people, label="hired", attribute="sex")
        >>> "job = cook" in report.tables["causes"]["pattern"][0]
        True
    """
    require_choice("metric", metric, METRICS)
    require_range("k", k, 1)
    require_range("max_level", max_level, 1)
    require_range("max_support", max_support, 0, 0.9)
    require_range("min_support", min_support, 0, max_support)
    require_seed(seed)
    _, table, _ = audited_source(table, "rbtable audit")
    source = read_table(table, encoding, sep=sep, header_row=header_row, missing=missing)
    if len(split_names(attribute, source.frame.columns)) != 1:
        raise InputError("A gap is explained for one attribute at a time.", "Give one column as --attribute.")
    label, attribute, named = source.column(label), source.column(attribute), named_columns(source, columns)
    if label == attribute:
        raise InputError(f"{label} is both the label and the attribute.", "Name two different columns.")
    read_label(source, label, label_cut, positive)
    classes = ClassEncoder(label)
    truth, target = classes.encode(source.frame[label]), classes.positive(positive)
    vectors = None if embeddings is None else read_embeddings(embeddings, len(truth))
    usable = np.flatnonzero((truth >= 0) & (vectors is None or np.isfinite(vectors).all(axis=1)))
    rows = np.random.default_rng(seed).permutation(usable)[:_MAX_ROWS]
    if len(rows) < len(truth):
        source.note(
            f"{len(rows):,} of {len(truth):,} rows are used: those with a label and features, up to {_MAX_ROWS:,}."
        )
    if not len(rows):
        raise InputError("No row has both a label and an embedding.", "Give finite embeddings.")
    split = find_column(source.frame.columns, "split")
    is_train = _training_rows(source, split, rows)
    outputs = [
        name for name in source.frame if find_column([name], *MODEL_OUTPUT_COLUMNS) and name not in (*named, attribute)
    ]
    used = replace(
        source, frame=source.frame.drop(columns=list({label, split or label, *outputs} - {attribute})).iloc[rows]
    )
    named = [name for name in named if name in used.frame]
    attributes = extract_attributes(used, [attribute, *named] if named else None, bins=bins, keep=[attribute])
    attributes.left_out |= dict.fromkeys(set(outputs) - {label}, "is named like a model's output")
    if attribute in attributes.left_out:
        raise InputError(f"{attribute} {attributes.left_out[attribute]}.", "Name a column that holds groups.")
    inputs = named or list(attributes.report_names)
    features = column_features(used, attributes, inputs) if vectors is None else embedding_features(vectors[rows])
    features, labels = np.column_stack([features, np.ones(len(rows))]), (truth[rows] == target).astype(int)
    if len(np.unique(labels[is_train])) < 2:
        raise InputError(f"The training rows have only one class of {label}.", "Give more rows of each class.")
    groups, frame = attributes.groups[attributes.report_names[attribute]].values, attributes.frame[is_train]
    train = TrainingSet(features[is_train], labels[is_train])
    test = TestSet(features[~is_train], labels[~is_train], groups.codes[~is_train], metric)

    large = [code for code in range(len(groups.categories)) if test.members(code).sum() >= _MIN_GROUP_SIZE]
    if len(large) < 2:
        raise InputError(
            f"No two groups of {attribute} have {_MIN_GROUP_SIZE} held-out rows to measure {metric} on.",
            "Give more rows.",
        )
    rates = {code: test.rate(expit(test.features @ train.weights), code) for code in large}
    low, *_, high = sorted(rates, key=rates.__getitem__)
    names, outcome = list(groups.categories), f"{label} = {classes.names[target]}"
    model = ModelGap(
        attribute,
        outcome,
        metric,
        {names[code]: rates[code] for code in large},
        names[high],
        names[low],
        test.accuracy(train.weights),
        train.gap_variance(test.gap_gradient(train.weights, (high, low))) ** 0.5,
    )
    codes = np.array([column.cat.codes for _, column in frame.items()])
    limits = max(_MIN_PATTERN_ROWS, math.ceil(min_support * len(frame))), int(max_support * len(frame))
    patterns = (
        (
            {frame.columns[column]: frame.iloc[:, column].cat.categories[group] for column, group in pattern.items()},
            members,
        )
        for pattern, members in frequent_patterns(codes, *limits, max_level)
    )

    builder = ReportBuilder(metrics={"rows": len(rows), "training_rows": len(frame)})
    options = table_option_args(source, [attribute], label, label_cut, None, bins, encoding)
    command = command_line("rbtable", "weights", path_argument(source.path or ""), *options, "--out", "weights")
    check_gap(builder, model, command if source.path else None)
    check_causes(builder, model, rank_causes(train, test, (high, low), patterns, k), k)
    if small := [name for code, name in enumerate(names) if code not in large]:
        builder.skip("small groups", f"Under {_MIN_GROUP_SIZE} held-out rows in {attribute}: {listed(small)}.")
    builder.findings += reading_findings(source)
    check_columns(builder, attributes)
    summary = (
        f"A logistic regression predicts {outcome} from {listed(inputs, 5) if vectors is None else 'the embeddings'}. "
        f"It is trained on {counted(len(frame), 'row')}, and tested on {len(test.labels):,}."
    )
    settings = {
        "label": label,
        "positive": classes.names[target],
        "attribute": attribute,
        "metric": metric,
        "columns": inputs,
    }
    settings |= {"min_support": min_support, "max_support": max_support, "max_level": max_level, "seed": seed}  # type: ignore[dict-item]
    title = f"Causes of a gap: {source.path.name}" if source.path else "Causes of a gap"
    return builder.build("rbtable explain", title, summary, settings, [table, embeddings], ["gap", "causes"])


def _training_rows(table: Table, split: str | None, rows: np.ndarray) -> np.ndarray:
    """A mask of `rows`, which are in random order."""
    if split is not None:
        is_train = table.frame[split].astype("str").str.strip().str.lower().isin(["train", "training"]).to_numpy()[rows]
        if 0 < is_train.sum() < len(rows):
            table.note(f"The rows whose {split} is train are trained on, and the others are held out.")
            return is_train
    return np.arange(len(rows)) >= _TEST_SHARE * len(rows)
