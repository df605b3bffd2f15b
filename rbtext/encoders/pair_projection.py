"""Fits a projection of sentence vectors on counterfactual pairs (Liang et al. 2020; Belrose et al. 2023)."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rbcore.stats.norms import l2_normalize
from rbtext.encoders.counterfactuals import EncoderAttribute, counterfactuals
from rbtext.encoders.retrieval_models import BiEncoder
from rbtext.vectors.bias_subspace import joint_basis
from rbtext.vectors.labelled_projection import least_squares_eraser
from rbtext.vectors.projection import Projection

METHODS = ("hard", "leace")
_MIN_ENERGY = 0.5  # a direction is removed if it explains half of one mean difference
_NAMES_BESIDE_PRONOUNS = 0.45  # names also carry fashion and origin, so pronouns give the cleaner direction
_RIDGE = 1.0


def fit_pair_projection(
    model: BiEncoder,
    attributes: Mapping[str, EncoderAttribute],
    document_sets: Sequence[pd.DataFrame],
    method: str,
    components: int | None,
) -> Projection:
    """A linear map, which a `Dense` layer can hold. It removes all the attributes jointly.

    The differences are averaged for each group and cue first. Single pairs also differ in what is peculiar to a name,
    and removing that would only harm retrieval. Each direction changes about 3% of unrelated queries' top 10, so names
    and pronouns share one where they nearly agree.
    """
    bases, all_vectors = [], []
    for name, attribute in attributes.items():
        differences: dict[str, list[np.ndarray]] = {}
        for edit in (each for texts in document_sets for each in counterfactuals(name, attribute, texts, fitting=True)):
            all_vectors.append(model.vectors([text for texts in edit.texts for text in texts]))
            means = all_vectors[-1].reshape(len(edit.groups), -1, all_vectors[-1].shape[1]).mean(axis=1)
            differences.setdefault(edit.cue, []).append(means - means.mean(axis=0))
        by_cue = {cue: np.mean(means, axis=0) for cue, means in differences.items()}
        bases.append(_directions(by_cue, components))
    basis = joint_basis(bases, bases[0].shape[1])
    if method == "hard":
        return Projection(basis, basis, np.zeros(len(basis)))
    return least_squares_eraser(np.concatenate(all_vectors), basis, _RIDGE, is_linear=True)


def _directions(centred_means: dict[str, np.ndarray], components: int | None) -> np.ndarray:
    """The principal directions of the group means, [groups, dimensions] for each cue, whatever their lengths."""
    rows = {
        cue: l2_normalize(means.reshape(-1)).reshape(means.shape) * np.sqrt(len(means) - 1)
        for cue, means in centred_means.items()
    }
    sizes = np.linalg.svd(np.concatenate(list(rows.values())), compute_uv=False)
    count = np.count_nonzero(sizes**2 > _MIN_ENERGY if components is None else sizes[:components] > 1e-6)
    if "pronouns" in rows:
        rows["names"] = rows["names"] * _NAMES_BESIDE_PRONOUNS
    return np.linalg.svd(np.concatenate(list(rows.values())), full_matrices=False)[2][:count]
