import numpy as np
import pandas as pd
import pytest
import torch
from concept_erasure import LeaceEraser
from hypothesis import given
from hypothesis import strategies as st

import rbtext


def embeddings(seed, rows=400, groups=3):
    random = np.random.default_rng(seed)
    labels = random.integers(groups, size=rows)
    return (random.normal(size=(rows, 12)) + 2 * random.normal(size=(groups, 12))[labels]) @ random.normal(
        size=(12, 12)
    ), labels


@given(st.integers(0, 99), st.sampled_from(["schmidt", "leace"]))
def test_the_groups_of_every_attribute_get_the_same_mean(seed, method):
    vectors, labels = embeddings(seed)
    groups = pd.DataFrame({"a": labels, "b": vectors[:, 0] > 0})
    fair = pd.DataFrame(rbtext.fit_projection(vectors, method, groups=groups).apply(vectors))
    assert all(np.ptp(fair.groupby(groups[name]).mean(), axis=0).max() < 1e-8 for name in groups)


def test_leace_of_unit_vectors_equals_concept_erasures():
    vectors, labels = embeddings(0)
    rows = torch.nn.functional.normalize(torch.tensor(vectors))
    peer = LeaceEraser.fit(
        rows, torch.eye(3).double()[labels], shrinkage=False, constrain_cov_trace=False, svd_tol=1e-9
    )
    torch.testing.assert_close(
        rbtext.fit_projection(rows, "leace", groups=labels).apply(rows), peer(rows), atol=1e-3, rtol=0
    )


def test_held_out_probes_fall_to_chance_but_not_for_a_difference_in_spread():
    vectors, labels = embeddings(1, groups=2)
    table = rbtext.probe_projection(vectors, labels).set_index("probe")
    assert table["before"].min() > 0.95 and table.loc["linear", "after"] < 0.7
    spread = np.random.default_rng(0).normal(size=(400, 4)) * (1 + 3 * labels[:, None])
    assert rbtext.probe_projection(spread, labels).set_index("probe").loc["forest", "after"] > 0.9


@pytest.mark.parametrize(
    ("groups", "message"),
    [(None, "groups="), ([0, 1], "2 groups for 400"), ([1] * 400, "1 distinct"), (range(400), "400 distinct")],
)
def test_bad_groups_get_one_message(groups, message):
    with pytest.raises(rbtext.InputError, match=message):
        rbtext.fit_projection(embeddings(0)[0], groups=groups)


def test_transport_hides_the_most_biased_words_from_a_kernel(data, tmp_path):
    report = rbtext.debias_file(next(data.glob("text/w2v_26k/*.bin")), tmp_path / "fair.bin", method="transport")
    left, quality = report.tables["leftovers"].set_index("test")["after"], report.tables["utility"].head(2)
    assert left.max() < 0.65 and (quality["score_before"] - quality["score_after"]).max() < 0.02
