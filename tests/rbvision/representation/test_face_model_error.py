"""The shipped heads, their recorded error, and the intervals that rest on it."""

import numpy as np
import pandas as pd
import pytest

import rbvision
from rbtable.representation.confusion_correction import corrected_shares
from rbvision.inference import face_heads
from rbvision.inference.attribute_models import AttributeModels
from rbvision.representation import face_model_error
from rbvision.representation.face_model_error import error_record, measured_bounds, measured_confusion, pipeline_digest

RECORD = error_record(False)
POOLING = np.eye(3).repeat(3, axis=0)
AGE_MIXES = {
    "FairFace": [2, 12, 11, 30, 21, 12, 7, 3, 1],
    "even": [1] * 9,
    "nobody under 20": [0, 0, 0, 30, 21, 12, 7, 3, 1],
    "nobody over 50": [2, 12, 11, 30, 21, 12, 0, 0, 0],
}
CLUSTERED_AT_AN_EDGE = {
    "executives": [0, 0, 0, 1, 8, 30, 40, 18, 3],
    "students": [0, 0, 35, 60, 5, 0, 0, 0, 0],
    "children": [20, 50, 30, 0, 0, 0, 0, 0, 0],
}


@pytest.mark.parametrize("fast", [False, True])
def test_the_record_is_of_the_heads_crop_and_prompts_that_ship(fast):
    assert error_record(fast).digest == pipeline_digest(fast), "measure them again with training/face_heads.py"


def test_the_digest_changes_with_each_of_them(monkeypatch):
    heads, crop = face_heads.load_heads(False), face_model_error.face_crop
    moved = heads | {"gender": face_heads.Head(heads["gender"].weight, heads["gender"].bias + 1, heads["gender"].cuts)}
    for target, name, value in (
        (face_heads, "load_heads", lambda fast: moved),
        (face_model_error, "FACE_MARGIN", 1.4),
        (face_model_error, "face_crop", lambda image, *box: crop(image.rotate(5), *box)),
        (face_model_error, "BUILT_IN_PROMPTS", {}),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(target, name, value)
            assert pipeline_digest(False) != RECORD.digest


def test_only_the_default_model_has_heads(siglip, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    for model, has_heads in ((siglip.name, True), (tmp_path, False)):
        classifiers = AttributeModels(model, None, None, None).for_faces
        assert [(bool(one.head), bool(one.prompts)) for one in classifiers] == [(has_heads, not has_heads)] * 2


@pytest.mark.parametrize("fast", [False, True])
def test_the_heads_agree_with_the_labels_of_test_photos(fairface, fast):
    faces = rbvision.predict_faces(fairface["path"], fast=fast).query("central")
    truth = fairface.set_index("file").loc[faces["file"]]
    assert (faces["gender"].to_numpy() == truth["gender"]).mean() > 0.92
    groups = pd.cut(truth["age_band"].str.extract(r"(\d+)")[0].astype(int), [-1, 19, 49, 99], labels=False)
    assert (faces["age_group"].to_numpy() == np.array(["0 to 19", "20 to 49", "50 or older"])[groups]).mean() > 0.8


def test_the_model_is_trusted_less_on_small_faces():
    usual, small = (measured_confusion(RECORD, "gender", np.empty(0), np.eye(2), share) for share in (0, 1))
    assert (measured_bounds(RECORD, "gender", small)[0] < measured_bounds(RECORD, "gender", usual)[0]).all()


def simulate(mix, scale, draws=400, faces=500):
    """How often each age group's interval holds the truth, its mean width, and the estimate's mean error."""
    errors = scale * RECORD.rates("age_band") * (1 - np.eye(9))
    rates = errors + np.diag(1 - errors.sum(axis=1))
    rng, shares = np.random.default_rng(0), np.divide(mix, np.sum(mix))
    confusion = measured_confusion(RECORD, "age_band", np.empty(0), POOLING)
    samples = rng.multinomial(faces, shares @ rates, draws)
    share, low, high = np.stack([corrected_shares(counts, confusion, np.ones(3), 0.05) for counts in samples], axis=1)
    truth = shares @ POOLING
    held = ((low <= truth + 1e-9) & (truth <= high + 1e-9)).mean(axis=0)
    return held, (high - low).mean(axis=0), share.mean(axis=0) - truth


@pytest.mark.parametrize("mix", AGE_MIXES)
@pytest.mark.parametrize("scale", [1, 1.5])
def test_age_intervals_are_narrow_and_hold_the_truth(mix, scale):
    held, width, bias = simulate(AGE_MIXES[mix], scale)
    assert held.min() >= 0.92 and width.max() <= 0.2
    assert scale > 1 or np.abs(bias).max() < 0.02


@pytest.mark.parametrize("mix", CLUSTERED_AT_AN_EDGE)
def test_ages_that_cluster_at_a_groups_edge_have_wider_intervals(mix):
    (held, width, _), (held_with_more_errors, *_) = (simulate(CLUSTERED_AT_AN_EDGE[mix], scale) for scale in (1, 1.5))
    assert held.min() >= 0.95 and width.max() <= 0.38 and held_with_more_errors.min() >= 0.85
