"""Which images does the user's model fail?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rbcore.files.tables import TableSource
from rbcore.names import find_column
from rbcore.report.report import Draft
from rbtable.checks.slices import check_slices
from rbtable.extract.attributes import Attributes
from rbtable.extract.groups import Groups
from rbtable.extract.outcomes import LABEL_NAMES, find_model_column, read_outcomes
from rbtable.measure.distinct import DistinctRows
from rbvision.checks.files import check_user_table
from rbvision.checks.pictures import Thumbnails, file_captions
from rbvision.checks.subjects import Counted
from rbvision.extract.survey import Survey
from rbvision.extract.user_labels import attach_labels
from rbvision.files.annotations import Annotations, read_annotations
from rbvision.files.image_set import ImageSet


@dataclass
class Predictions:
    """A model's output for images or, where the rows have boxes, for faces. Its cells are `output` and any `truth`."""

    annotations: Annotations
    name: str
    is_loss: bool
    positive: str | int | None


def read_predictions(
    source: TableSource, found: ImageSet, positive: str | int | None, encoding: str | None
) -> Predictions:
    annotations = read_annotations(source, found, encoding)
    name, is_loss = find_model_column(replace(annotations.table, frame=annotations.cells))
    truth = find_column(annotations.cells.columns, *LABEL_NAMES)
    cells = annotations.cells[[name, truth] if truth else [name]]
    annotations.cells = cells.set_axis(["output", "truth"][: cells.shape[1]], axis="columns")
    return Predictions(annotations, name, is_loss, positive)


def check_predictions(
    draft: Draft, predictions: Predictions, survey: Survey, faces: Counted, images: Counted, pictures: Thumbnails
) -> None:
    """Slice by each image's attributes, and by those of the boxed or else the most central face."""
    given = attach_labels(predictions.annotations, survey)
    check_user_table(draft, given)
    columns = {}
    for kind, places in ((images, given.image), (faces, given.face)):
        for name in kind.own:
            columns[name] = kind.subjects.frame[name].array.take(kind.rows.index.get_indexer(places), allow_fill=True)
    label = images.subjects.label or faces.subjects.label
    if "truth" in given.cells:
        truth = given.cells["truth"].rename("the label")
    else:
        truth = pd.Series(columns[label], given.cells.index, name=label) if label in columns else None
    outcomes = read_outcomes(
        given.table, given.cells["output"].rename(predictions.name), predictions.is_loss, truth, predictions.positive
    )
    if outcomes.classes == 2:
        columns.pop(label or "", None)
    if not columns:
        draft.skip("slices", "The images have no attribute to slice by. Add some with --describe or --metadata.")
        return
    shown = images.rows.loc[given.image].reset_index(drop=True)
    subjects = replace(
        faces.subjects if given.boxed else images.subjects,
        attributes=Attributes({name: Groups(values) for name, values in columns.items()}),
        names=shown["file"],
        clusters=np.asarray(images.subjects.clusters)[images.rows.index.get_indexer(given.image)],
        perceived=images.subjects.perceived | faces.subjects.perceived,
    )
    for caption, places in check_slices(draft, subjects, DistinctRows.of(subjects.frame), outcomes).items():
        draft.sections[-1].blocks += pictures.gallery(
            f"Errors where {caption}", shown.iloc[places], file_captions(shown.iloc[places])
        )
