import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from skimage import data as samples
from sklearn.neighbors import NearestNeighbors

from rbvision.extract.fingerprint import fingerprint
from rbvision.extract.questions import unit_rows
from rbvision.measure import neighbours
from rbvision.measure.diversity import vendi_score
from rbvision.measure.duplicates import duplicate_groups


def test_vendi_score_of_the_published_example():
    assert vendi_score(np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])) == pytest.approx(2.1573, abs=5e-5)


@given(kinds=st.integers(1, 8), copies=st.integers(1, 4))
def test_vendi_score_counts_the_distinct_items(kinds, copies):
    vectors = np.eye(kinds).repeat(copies, axis=0)
    assert vendi_score(vectors @ vectors.T) == pytest.approx(kinds)


@given(count=st.integers(7, 60), rank=st.integers(1, 5), cells=st.integers(1, 500))
def test_neighbour_distances_equal_scikit_learns_at_any_block_size(count, rank, cells):
    vectors = unit_rows(np.random.default_rng(count).normal(size=(count, 5)))
    expected = NearestNeighbors(n_neighbors=rank, metric="cosine").fit(vectors).kneighbors()[0][:, -1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "_BLOCK_CELLS", cells)
        np.testing.assert_allclose(neighbours.neighbour_distances(vectors, rank), expected, atol=1e-9)


def groups(images):
    prints = np.stack([fingerprint(image) for image in images])
    return list(duplicate_groups(pd.Series(range(len(images))), prints, np.empty(0, int), np.empty((0, 0))))


def test_copies_are_grouped_and_other_pictures_are_not(astronaut, portrait):
    small = io.BytesIO()
    astronaut.resize((100, 100)).save(small, "JPEG", quality=40)
    others = [Image.fromarray(samples.coffee()), Image.new("RGB", (50, 50), "red"), Image.new("RGB", (50, 50), "blue")]
    assert groups([astronaut, portrait, Image.open(small), ImageOps.mirror(portrait), *others]) == [0, 1, 0, 1, 2, 3, 4]


def test_different_faces_in_the_same_pose_are_not_copies(data):
    images = [Image.open(path) for path in sorted((data / "images/fairface/images").iterdir())]
    assert len(set(groups(images))) == len(images)
