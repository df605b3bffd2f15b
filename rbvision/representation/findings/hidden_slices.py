"""The failing slices that no column names: those of the images' conditions and of clusters of their embeddings."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from rbcore.report.content import Block, Finding, Section, Text
from rbcore.stats.intervals import ALPHA, share_interval
from rbcore.wording import counted, listed, percent, quoted
from rbtable.io.grouping import ANY
from rbtable.io.outcomes import LOSS
from rbvision.representation.image_audit import ImageAudit
from rbvision.shortcuts.conditions import Condition
from rbvision.shortcuts.error_slices import (
    MAX_ROWS,
    ErrorSlice,
    cluster_conditions,
    find_error_slices,
    quantile_conditions,
)

MIN_IMAGES = 30
_PICTURES = 8
_MIN_SHARE_TO_NEGATE = 0.15
_SAME_SLICE = 0.8  # the overlap at which one of the user's own groups already names a slice
_METHOD = (
    "The images' conditions, such as medium, light and sharpness, and clusters of their embeddings are searched within "
    "each class and across them. A slice is listed if hardly any shuffle of the errors gives one as clear."
)


def find_hidden_slices(
    audit: ImageAudit, outcomes: pd.DataFrame, measure: str, named: pd.DataFrame
) -> tuple[list[Finding], pd.DataFrame]:
    """Return the findings and their rows for the table `slices`, and add a section with their pictures.

    Args:
        outcomes: The `image`, `error` and true `label` of each row of the user's predictions.
        named: Those rows' groups, by which the other search sliced them.
    """
    known, seed = audit.image_conditions, audit.options.seed
    outcomes = outcomes.dropna(subset="error")
    codes, names = pd.factorize(outcomes["label"])
    outcomes = outcomes.assign(code=codes, copy=audit.duplicate_ids[outcomes["image"]])
    tested = outcomes.sample(frac=1, random_state=np.random.default_rng(seed)).drop_duplicates(["copy", "code"])
    rows, errors, labels = (tested[name].to_numpy()[:MAX_ROWS] for name in ("image", "error", "code"))
    # A mark that one class has in training is what a model fails on elsewhere, so it is sought among the errors too.
    strata = np.full(len(known.vectors), -1)
    strata[rows] = 2 * (labels + 1) + (errors > errors.mean())
    conditions = [*known.conditions, *quantile_conditions(known.measures), *cluster_conditions(known.vectors, seed)]
    conditions += [one.exceptions for one in audit.shortcuts]
    conditions += (marks := known.marks(strata, rows))
    # A model that has learnt a shortcut also fails where it is absent.
    concepts = [one for one in known.conditions if one.attribute in known.concept_values and not one.is_usual]
    conditions += [one.negated() for one in (*concepts, *marks) if one.is_met.mean() > _MIN_SHARE_TO_NEGATE]
    findings, table, blocks = [], [], list[Block]()
    for found in find_error_slices(conditions, rows, errors, labels, audit.options.tolerance, seed):
        peers = outcomes if found.label is None else outcomes[outcomes["code"] == found.label]
        is_inside = pd.Series(found.condition.is_met[peers["image"]], peers.index)
        if not _is_named(is_inside, named.loc[peers.index]):
            label = None if found.label is None else str(names[found.label])
            inside, outside = peers[is_inside], peers[~is_inside]
            found = replace(found, condition=_with_phrase(audit, found.condition, inside, outside))
            table.append(row := _row(audit, found, label, measure, inside["error"], outside["error"]))
            worst = inside[inside["error"] > 0].sort_values("error", ascending=False, kind="stable").head(_PICTURES)
            examples = audit.audited_images.rows.loc[worst["image"]]
            findings.append(_finding(found.condition, label, row, tuple(examples["file"][:3])))
            blocks += audit.thumbnails.gallery(f"Errors where {row['slice']}", examples)
    if findings:
        audit.builder.sections.append(Section("Slices that no column names", [Text(_METHOD), *blocks], ("slices",)))
    return findings, pd.DataFrame(table)


def with_hidden_slices(slices: pd.DataFrame, hidden: pd.DataFrame, first: bool) -> pd.DataFrame:
    """Join the two searches' tables. A slice has `*` for the attributes that it does not fix."""
    table = pd.concat([hidden, slices] if first else [slices, hidden], ignore_index=True)
    results = slices.loc[:, "measure":].dtypes
    return table.drop(columns=results.index).astype("str").fillna(ANY).join(table[results.index].astype(results))


def _is_named(is_inside: pd.Series, groups: pd.DataFrame) -> bool:
    for _, cells in groups.items():
        shared = cells[is_inside].value_counts()
        if (shared / (is_inside.sum() + cells.value_counts() - shared)).max() >= _SAME_SLICE:
            return True
    return False


def _with_phrase(audit: ImageAudit, condition: Condition, inside: pd.DataFrame, outside: pd.DataFrame) -> Condition:
    """A cluster has no words until it is found."""
    if condition.phrase:
        return condition
    topics = audit.image_conditions.nearest_topics(inside["image"].to_numpy(), outside["image"].to_numpy())
    return replace(
        condition, value=", ".join(topics), phrase=f"form a cluster nearest to {listed(map(quoted, topics))}"
    )


def _row(
    audit: ImageAudit, found: ErrorSlice, label: str | None, measure: str, inside: pd.Series, outside: pd.Series
) -> dict[str, object]:
    column = audit.add_condition_column(found.condition)
    groups = {} if label is None else {audit.audited_images.dataset.label or "label": label}
    groups[column] = found.condition.value
    if measure == LOSS:
        margin = stats.t.isf(ALPHA / 2, len(inside) - 1) * inside.sem()
        low, high = max(0, inside.mean() - margin), inside.mean() + margin
    else:
        low, high = share_interval(inside.sum(), len(inside))
    return groups | {
        "measure": measure,
        "slice": " and ".join(f"{name} = {group}" for name, group in groups.items()),
        "size": len(inside),
        "rate": inside.mean(),
        "low": float(low),
        "high": float(high),
        "rest": outside.mean(),
        "q_value": found.p_value,
    }


def _finding(condition: Condition, label: str | None, row: dict, examples: tuple[str, ...]) -> Finding:
    write = "{:.3g}".format if row["measure"] == LOSS else percent
    images = f"{label} images" if label else "images"
    return Finding(
        "slices",
        "fail" if row["low"] > 2 * row["rest"] else "warn",
        f"The model fails on {images} that {condition.phrase}: the {row['measure']} is {write(row['rate'])}, against "
        f"{write(row['rest'])} on the other {images}. The slice has {counted(row['size'], 'image')} (95% interval "
        f"{write(row['low'])} to {write(row['high'])}){condition.definition and ', with ' + condition.definition}.",
        f"{row['measure']}: {row['slice']}",
        float(row["rate"]),
        float(row["rest"]),
        (row["low"], row["high"]),
        examples,
        "Look at its errors for wrong labels. Then add such images to the training set, or give them more weight.",
    )
