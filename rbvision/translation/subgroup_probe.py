"""A probe, fitted on the real images, that tells whether a translation looks like its target subgroup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.model_selection import cross_val_predict

from rbcore.errors import InputError
from rbcore.runtime import Runtime
from rbcore.stats.intervals import share_interval
from rbcore.stats.norms import l2_normalize
from rbcore.wording import counted
from rbvision.inference.colour_statistics import ColourStatistics
from rbvision.inference.embedding_probe import FOLDS, linear_probe
from rbvision.inference.image_encoders import EncodeImage, Encoder
from rbvision.inference.image_features import ImageFeatures
from rbvision.io.image_set import find_images
from rbvision.translation.class_probe import ClassProbe, fit_class_probe
from rbvision.translation.subgroups import Subgroups
from rbvision.translation.translator import translate
from rbvision.translation.translator_file import Preset

_MIN_GROUP_SIZE = 8
_OUTLIER_QUANTILE = 0.02
_EDGE_STEP, _MIN_EDGES_KEPT = 8, 0.5
_MAX_GROUP_SIZE, _MAX_SIDE = 100, 448


@dataclass
class SubgroupProbe:
    """One classifier for each attribute, with the embeddings (`real_vectors`) and the `codes` that they were fitted on.

    Attributes:
        accuracy: The lowest cross-validated balanced accuracy among the attributes.
        blur_size: The resolution that images are compared at, or None if translations keep their detail.
        colour_classifiers: In that case, these judge in place of the others, and `accuracy` is theirs. An embedding
            hardly sees light and colour, which is all that such a translation changes.
    """

    classifiers: list[Any]
    real_vectors: np.ndarray
    codes: np.ndarray
    accuracy: float
    is_better_than_chance: bool
    classes: ClassProbe | None
    encoder: Encoder
    runtime: Runtime
    blur_size: int | None = None
    colour_classifiers: Sequence[Any] = ()

    def embed(self, images: Sequence[Image.Image]) -> np.ndarray:
        return _embed(list(map(downscaled, images)), self.encoder, self.runtime)

    def judge(
        self, sources: Sequence[Image.Image], fakes: Sequence[Image.Image], targets: np.ndarray, labels: pd.Series
    ) -> pd.DataFrame:
        """Whether each translation has `arrived` in its target, and `keeps_class`, or NA if that is unknown.

        `by_embedding` is whether the embedding alone puts it in its target.
        """
        vectors, targets = self.embed(fakes), np.broadcast_to(targets, (len(fakes), self.codes.shape[1]))
        by_embedding = _predicts(self.classifiers, vectors, targets)
        if self.blur_size:
            arrived = by_embedding & self._resembles_target(vectors, targets)
        else:
            arrived = _predicts(self.colour_classifiers, _colours(fakes), targets)
            arrived &= list(map(_keeps_edges, sources, fakes))
        verdicts = pd.DataFrame({"arrived": arrived, "by_embedding": by_embedding})
        return verdicts.assign(keeps_class=self.keeps_class(vectors, labels))

    def keeps_class(self, vectors: np.ndarray, labels: pd.Series) -> pd.Series:
        """Whether each translation is predicted as its source's class; NA if the probe does not know that class."""
        if self.classes is None:
            return pd.Series(index=range(len(labels)), dtype="boolean")
        is_known = labels.isin(self.classes.classifier.classes_).to_numpy()
        return pd.Series(self.classes.predict(vectors) == labels.to_numpy(), dtype="boolean").where(is_known)

    def _resembles_target(self, vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Whether each translation is as near to its target as real images are. A classifier takes even noise."""
        similarity, among_real = vectors @ self.real_vectors.T, self.real_vectors @ self.real_vectors.T
        np.fill_diagonal(among_real, -1)
        is_near = np.ones(len(vectors), bool)
        for target in np.unique(targets, axis=0):
            agreement = (self.codes == target).sum(axis=1)
            nearest = agreement == agreement.max()  # the real set may lack this combination
            min_similarity = np.quantile(among_real[:, nearest].max(axis=1), _OUTLIER_QUANTILE)
            is_near &= (targets != target).any(axis=1) | (similarity[:, nearest].max(axis=1) >= min_similarity)
        return is_near


def fit_probe(
    subgroups: Subgroups, rows: pd.Index, preset: Preset, encoder: Encoder, runtime: Runtime, seed: int
) -> SubgroupProbe:
    """Fit on real images that are blurred to the translations' resolution, so that blur is nothing new to the probe."""
    codes = subgroups.codes.loc[rows].sample(frac=1, random_state=np.random.default_rng(seed))
    # The classes alternate, so that a class which is common in one subgroup does not stand in for it.
    rank = codes.groupby([*(codes[name] for name in codes), subgroups.images["label"][codes.index]]).cumcount()
    codes = codes.loc[rank.sort_values(kind="stable").index]
    codes = codes.groupby(list(codes)).head(_MAX_GROUP_SIZE // codes.shape[1])
    size = None if preset.keeps_detail else preset.load_size
    images = (downscaled(subgroups.photos[row].read()) for row in codes.index)
    blurred = [translate(None, image, None, size) if size else image for image in images]
    vectors, accuracies, is_better = _embed(blurred, encoder, runtime), [], True
    judged = vectors if size else _colours(blurred)
    for name, labels in codes.items():
        sizes = np.bincount(labels, minlength=len(subgroups.groups[name]))
        if sizes.min() < _MIN_GROUP_SIZE:
            raise InputError(
                f"{name} = {subgroups.groups[name][sizes.argmin()]} has {counted(sizes.min(), 'image')}.",
                f"It takes {_MIN_GROUP_SIZE} real ones to check that translations arrive there.",
            )
        is_correct = cross_val_predict(linear_probe(), judged, labels, cv=FOLDS) == labels
        accuracies.append(is_correct.groupby(labels).mean().mean())
        is_better &= bool(share_interval(accuracies[-1] * sizes.min(), sizes.min())[0] > 1 / len(sizes))
    classifiers = [linear_probe().fit(vectors, labels) for _, labels in codes.items()]
    by_colour = [] if size else [linear_probe().fit(judged, labels) for _, labels in codes.items()]
    classes = fit_class_probe(vectors, subgroups.images["label"][codes.index], codes.groupby(list(codes)).ngroup())
    return SubgroupProbe(
        classifiers, vectors, codes.to_numpy(), min(accuracies), is_better, classes, encoder, runtime, size, by_colour
    )


def _predicts(classifiers: Sequence[Any], features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.all([one.predict(features) == codes for one, codes in zip(classifiers, targets.T, strict=True)], axis=0)


def _keeps_edges(source: Image.Image, fake: Image.Image) -> bool:
    """Whether most of the source's edges still show. A change of light can fail only by turning all black or white."""
    before, after = (np.abs(np.diff(np.asarray(downscaled(one).convert("L"), int))) for one in (source, fake))
    return bool((after[before >= _EDGE_STEP] > 0).sum() >= _MIN_EDGES_KEPT * (before >= _EDGE_STEP).sum())


def _colours(images: Sequence[Image.Image]) -> np.ndarray:
    return np.concatenate([ColourStatistics().run(None, image)["vectors"] for image in images])


def downscaled(image: Image.Image) -> Image.Image:
    image = image.copy()
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    return image


def _embed(images: Sequence[Image.Image], encoder: Encoder, runtime: Runtime) -> np.ndarray:
    return l2_normalize(
        ImageFeatures(find_images(list(images)), runtime, [EncodeImage(encoder)]).image_vectors(encoder)
    )
