"""Which images are copies of one picture."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rbvision.extract.questions import unit_rows
from rbvision.measure.neighbours import best_matches

FINGERPRINT_COSINE = 0.92
EMBEDDING_COSINE = 0.98

_NOISE = 0.5


def duplicate_groups(
    keys: pd.Series, fingerprints: np.ndarray, embedded: np.ndarray, vectors: np.ndarray
) -> np.ndarray:
    """A number for each image, shared by copies: equal files, rescaled or mirrored ones, and near-equal embeddings.

    Args:
        keys: A digest of each file.
        embedded: The images that the rows of `vectors` belong to.
    """
    rows, columns = np.indices(fingerprints.shape[1:])
    # Photos are all alike in their lowest frequencies, so weigh the finer ones up and let no single one dominate.
    weighted = np.sign(fingerprints) * np.sqrt(np.abs(fingerprints) * np.hypot(rows, columns))
    weighted = np.where(np.abs(fingerprints) > _NOISE, weighted, 0).astype(np.float32)
    plain = unit_rows(weighted.reshape(len(keys), -1))
    mirrored = plain * (1 - 2 * (columns.ravel() % 2)).astype(np.float32)
    codes = pd.factorize(keys)[0]
    pairs = np.concatenate(
        [
            np.column_stack([np.arange(len(keys)), np.unique(codes, return_index=True)[1][codes]]),
            best_matches(plain, plain, FINGERPRINT_COSINE),
            best_matches(plain, mirrored, FINGERPRINT_COSINE),
            embedded[best_matches(unit_rows(vectors), unit_rows(vectors), EMBEDDING_COSINE)],
        ]
    )
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(keys), len(keys)))
    return connected_components(links, directed=False)[1]
