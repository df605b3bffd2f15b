"""Stands in for attributes where there are none: regions of the embeddings, which should have equal shares.

Taking the items that are furthest from the data would take outliers and junk first. A region is a cluster of items.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rbcore.errors import SEED_MODULUS
from rbcore.names import split_names, unique_name
from rbcore.parallel import single_threaded_fit
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.io.grouping import Groups

REGION = "region"

_MAX_REGIONS, _MIN_REGION_SIZE, _MAX_FITTED = 40, 5, 20_000


def wants_regions(columns: str | Sequence[str] | None) -> bool:
    return [name.lower() for name in split_names(columns, ())] == ["none"]


def add_regions(items: GroupedDataset, vectors: np.ndarray | None, seed: int) -> GroupedDataset:
    """The items with one more attribute, whose groups are the regions."""
    assert vectors is not None
    name, regions = unique_name(REGION, items.attributes.groups), _find_regions(vectors, seed)
    size = len(regions.values.categories)
    groups, expected = (
        items.attributes.groups | {name: regions},
        items.attributes.expected | {name: np.full(size, 1 / size)},
    )
    return replace(items, attributes=replace(items.attributes, groups=groups, expected=expected))


def _find_regions(vectors: np.ndarray, seed: int) -> Groups:
    """Cluster by k-means. The items of a cluster with under five belong to no region."""
    from sklearn.cluster import KMeans

    count = min(len(vectors), int(np.clip(np.sqrt(len(vectors)) / 2, 2, _MAX_REGIONS)))
    sample = np.random.default_rng(seed).permutation(len(vectors))[:_MAX_FITTED]
    with single_threaded_fit():
        clusters = KMeans(count, n_init=3, random_state=seed % SEED_MODULUS).fit(vectors[sample]).predict(vectors)
    sizes = np.bincount(clusters)
    kept = pd.Index(np.flatnonzero(sizes >= min(_MIN_REGION_SIZE, sizes.max())))
    return Groups(pd.Categorical.from_codes(kept.get_indexer(clusters), [str(k + 1) for k in range(len(kept))]))
