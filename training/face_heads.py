"""Fit the heads that give perceived gender and age, and record their error. Both are written into the package.

    python -m training.face_heads DATA PHOTOS WORK [--fast]

DATA has training.csv, and the test set as images/ and labels.csv. Each table has file, gender, age_band and race.
PHOTOS has FairFace's validation photos with both margins. WORK gets the degraded copies. The test set is only
measured, and chooses nothing. Race is no input or output of a head: it only groups the errors in the record.
"""

import argparse
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GroupKFold

from benchmarks.image_accuracy import DEGRADATIONS, by_group, predictions, rates, with_codes
from rbcore.pretrained import find_checkpoint
from rbcore.stats.norms import l2_normalize
from rbvision.image_defaults import DEFAULT_ZERO_SHOT_MODEL
from rbvision.inference import face_heads
from rbvision.inference.face_heads import Head
from rbvision.inference.gender_and_age import AGE, AGE_BANDS, GENDER, GENDERS
from rbvision.inference.image_encoders import Encoder
from rbvision.representation import face_model_error
from rbvision.representation.face_model_error import SMALL, is_small, pipeline_digest
from training.face_views import RARE_BANDS, RATES, embed_views, write_views

CLASSES = {GENDER: GENDERS, AGE: AGE_BANDS}
# These were chosen on the held-out folds.
INVERSE_PENALTY = {GENDER: 3, AGE: 10}
SMALL_WOMEN_WEIGHT = 2.5  # a blurred face looks male to the model, so that small faces would hide women
OLDEST_SURPLUS = 1.15  # this many are called 60 or older for each who is, which raises their recall


def fit(views, vectors, attribute):
    """A head without its cuts. A face with two views has half the weight in each."""
    weights = views["weight"].to_numpy().copy()
    if attribute == GENDER:
        weights /= 2 * views.groupby(GENDER)["weight"].transform("sum") / weights.sum()
        weights[views["shrunk"] & (views[GENDER] == 0)] *= SMALL_WOMEN_WEIGHT
    mean = vectors.mean(axis=0)
    model = LogisticRegression(C=INVERSE_PENALTY[attribute], max_iter=1000).fit(
        vectors - mean, views[attribute], weights
    )
    weight, bias = model.coef_, model.intercept_ - model.coef_ @ mean
    if attribute == GENDER:
        weight, bias = np.vstack([0 * weight, weight]), np.append(0, bias)
    return Head(weight.astype(np.float32), bias.astype(np.float32), np.empty(0))


def age_cuts(scores, views):
    """The scores that give each band its true share of the faces, so that none is never predicted."""
    shares = np.bincount(views[AGE], views["weight"]) / views["weight"].sum()
    older = 1 - shares.cumsum()[:-1]
    older[-2:] *= OLDEST_SURPLUS
    return np.quantile(scores, 1 - older, weights=views["weight"], method="inverted_cdf")


def train(views, vectors):
    """The heads, and the views with what heads that were fitted without their photos perceive."""
    vectors, heads = l2_normalize(vectors), {}
    for attribute, classes in CLASSES.items():
        scores = np.zeros(len(views))
        for fitted, held_out in GroupKFold(5).split(vectors, groups=views["file"]):
            head = fit(views.iloc[fitted], vectors[fitted], attribute)
            scores[held_out] = head.probs(vectors[held_out]) @ np.arange(len(classes))
        cuts = np.array([0.5]) if attribute == GENDER else age_cuts(scores, views)
        head = fit(views, vectors, attribute)
        heads[attribute] = Head(head.weight, head.bias, cuts)
        views = views.assign(**{f"perceived_{attribute}": np.searchsorted(cuts, scores)})
    return heads, views


def confusions(groups):
    def counts(rows, name):
        rows = rows.dropna(subset=f"perceived_{name}")
        return confusion_matrix(rows[name], rows[f"perceived_{name}"].astype(int), labels=range(len(CLASSES[name])))

    return {name: {group: counts(rows, name).tolist() for group, rows in groups.items()} for name in CLASSES}


def held_out_confusions(views):
    """One view of each photo. Small faces stand apart, since an audit mixes in its own share of them."""
    views = views.drop_duplicates("file")
    matrices = confusions(by_group(views[~is_small(views)]) | {SMALL: views[is_small(views)]})
    return matrices | {AGE: {group: matrices[AGE][group] for group in ("all", SMALL)}}


def write_heads(heads, fast):
    arrays = {f"{name}.{part}": getattr(head, part) for name, head in heads.items() for part in face_heads.ARRAY_NAMES}
    credit = {"data": "FairFace (Karkkainen and Joo, 2021), CC BY 4.0", "embedding": DEFAULT_ZERO_SHOT_MODEL}
    path = Path(face_heads.__file__).with_name(face_heads.HEADS_FILES[fast])
    safetensors.numpy.save_file({key: np.ascontiguousarray(array) for key, array in arrays.items()}, path, credit)
    face_heads.load_heads.cache_clear()


def write_record(views, test_groups, fast):
    record = {
        "model": DEFAULT_ZERO_SHOT_MODEL + " with --fast" * fast,
        "data": f"{len(test_groups['all'])} test photos of FairFace (Karkkainen and Joo, 2021), by its own race labels",
        "digest": pipeline_digest(fast),
        "held_out": held_out_confusions(views),
        "test": confusions(test_groups),
        "detections": {name: [int(rows[f"perceived_{AGE}"].count()), len(rows)] for name, rows in test_groups.items()},
    }
    text = re.sub(r"\[[\d\s,\[\]]+\]", lambda counts: json.dumps(json.loads(counts[0])), json.dumps(record, indent=1))
    Path(face_model_error.__file__).with_name(face_model_error.RECORD_FILES[fast]).write_text(text + "\n")


def print_held_out(views):
    groups = {"as they are": views[~views[list(RATES)].any(axis=1)], **{name: views[views[name]] for name in RATES}}
    table = {
        name: rates(rows) | {"60+ called so": (rows.query(f"{AGE} >= 7")[f"perceived_{AGE}"] >= 7).mean()}
        for name, rows in {"all views": views, **groups}.items()
    }
    print(pd.DataFrame(table).T.drop(columns="found").map("{:.1%}".format).to_string())


def labelled(views):
    return with_codes(views.assign(weight=np.where(views[AGE].isin(RARE_BANDS), 0.5, 1.0)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "photos", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--fast", action="store_true", help="Fit the heads of the fast mode.")
    arguments = parser.parse_args()
    training, test = (pd.read_csv(arguments.data / name) for name in ("training.csv", "labels.csv"))
    if training["file"].isin(test["file"]).any():
        parser.error("training.csv names a test photo")
    views = write_views(training, arguments.photos, arguments.work)
    views, vectors = embed_views(views, Encoder("zero-shot", find_checkpoint(DEFAULT_ZERO_SHOT_MODEL)), arguments.fast)
    heads, views = train(labelled(views), vectors)
    print_held_out(views)
    write_heads(heads, arguments.fast)
    images = arguments.data / "images"
    as_is, small = (predictions(images, test, degrade, fast=arguments.fast) for degrade in (None, DEGRADATIONS[SMALL]))
    write_record(views, by_group(as_is) | {SMALL: small}, arguments.fast)


if __name__ == "__main__":
    main()
