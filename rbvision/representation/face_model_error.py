"""The measured error of the built-in face heads, and the error model by which their shares are corrected."""

import functools
from importlib.resources import files

import msgspec
import numpy as np
import pandas as pd
from PIL import Image

from rbcore.cache import digest
from rbtable.io.error_model import Confusion
from rbtable.representation.confusion_correction import group_rates
from rbvision.inference.attribute_models import BUILT_IN_PROMPTS
from rbvision.inference.face_detection import detection_recipe
from rbvision.inference.face_heads import heads_digest
from rbvision.inference.gender_and_age import GENDER
from rbvision.io.image_decoding import FACE_MARGIN, face_crop

RECORD_FILES = {False: "face_model_error.json", True: "face_model_error_fast.json"}
ALL, CHILDREN, SMALL = "all", "children under 10", "small faces"
SMALL_FACE = 64
ASSUMED_ERROR = 0.3

# Other data may have more or fewer errors than FairFace, or more in one direction. Each pair scales the errors towards
# the later classes (male, older), and those towards the earlier ones.
_ERROR_SCALES = ((1.5, 1.5), (1 / 1.5, 1 / 1.5), (1.25, 0.8), (0.8, 1.25))

Confusions = dict[str, dict[str, list[list[int]]]]


class ErrorRecord(msgspec.Struct):
    """What training/face_heads.py measured.

    A confusion matrix counts faces by their true class (row) and perceived class (column). There is one for each
    attribute and each group of faces.

    Attributes:
        digest: The `pipeline_digest` that was measured.
        held_out: The matrices of the training photos, each predicted by heads that were fitted without it.
        test: The matrices of the test photos, which chose nothing.
        detections: For each group of test photos, those in which a face was detected, and all of them.
    """

    model: str
    data: str
    digest: str
    held_out: Confusions
    test: Confusions
    detections: dict[str, tuple[int, int]]

    def accuracy(self, attribute: str, group: str, within: int = 0) -> float:
        """The share of a group's test faces whose prediction is at most `within` bands from the truth."""
        counts = np.array(self.test[attribute][group])
        return sum(np.trace(counts, offset) for offset in range(-within, within + 1)) / counts.sum()

    def rates(self, attribute: str, group: str = ALL) -> np.ndarray:
        """A held-out matrix, with rows that sum to 1."""
        counts = np.array(self.held_out[attribute][group], float)
        return counts / counts.sum(axis=1, keepdims=True)


@functools.cache
def error_record(fast: bool) -> ErrorRecord:
    return msgspec.json.decode(files(__package__).joinpath(RECORD_FILES[fast]).read_bytes(), type=ErrorRecord)


def pipeline_digest(fast: bool) -> str:
    """A digest of what the measured error depends on: the heads, the detector's settings, the crop and the prompts."""
    pixels = (np.arange(40 * 40 * 3) % 251).astype(np.uint8).reshape(40, 40, 3)
    crop = face_crop(Image.fromarray(pixels), (2, 5, 22, 31), FACE_MARGIN)
    return digest(heads_digest(fast), detection_recipe(fast), FACE_MARGIN, np.asarray(crop), BUILT_IN_PROMPTS)


def is_small(faces: pd.DataFrame) -> pd.Series:
    return np.maximum(faces["x1"] - faces["x0"], faces["y1"] - faces["y0"]) < SMALL_FACE


def measured_confusion(
    record: ErrorRecord,
    attribute: str,
    classes: np.ndarray,
    pooling: np.ndarray,
    small_share: float = 0,
    child_share: float = 0,
) -> Confusion:
    """The held-out confusion of a head, for faces of which these shares are small or are children's.

    Its alternatives scale the errors and, for gender, are those of each of FairFace's race groups.
    """
    usual = record.rates(attribute)
    rates = usual + small_share * (record.rates(attribute, SMALL) - usual)
    alternatives = []
    if attribute == GENDER:  # the age matrices of these groups have too few old faces to stand alone
        rates += child_share * (record.rates(attribute, CHILDREN) - usual)
        races = record.held_out[attribute].keys() - {ALL, CHILDREN, SMALL}
        alternatives = [rates + record.rates(attribute, race) - usual for race in sorted(races)]
    for later, earlier in _ERROR_SCALES:
        errors = later * np.triu(rates, 1) + earlier * np.tril(rates, -1)
        alternatives.append(errors + np.diag(1 - errors.sum(axis=1)))
    return Confusion(classes, rates, np.array(alternatives), pooling)


def measured_bounds(record: ErrorRecord, attribute: str, confusion: Confusion) -> tuple[np.ndarray, np.ndarray]:
    """Each group's lowest sensitivity and highest false-positive rate, with FairFace's mix of classes."""
    class_shares = np.sum(record.held_out[attribute][ALL], axis=1)
    rates = [group_rates(class_shares / class_shares.sum(), case, confusion.pooling) for case in confusion.alternatives]
    return np.min(rates, axis=0)[0].clip(0, 1), np.max(rates, axis=0)[1].clip(0, 1)


def assumed_bounds(is_predictable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those bounds for a model whose error is not measured. It never predicts a group that only the user named."""
    # Assume that errors spread over the other groups, and that none gets over twice its even share of them.
    share_of_errors = min(1.0, 2 / max(is_predictable.sum() - 1, 1))
    return (1 - ASSUMED_ERROR) * is_predictable, ASSUMED_ERROR * share_of_errors * is_predictable
