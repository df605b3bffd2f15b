import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import rbtext
from rbtext.corpus import word_counts
from rbtext.corpus.passages import cut_long_documents
from rbtext.corpus.term_rates import rows_to_reach_rate
from rbtext.corpus.word_associations import NULL_RATIO, stratified_test


def test_passages_lose_nothing_and_know_their_lines():
    text = "".join(f"Line {number} says a thing.\n" + "\n" * (number % 9 == 0) for number in range(3000))
    passages = cut_long_documents(pd.DataFrame({"file": "a", "line": [1], "text": [text]}), whole_files=True)
    assert "".join(passages["text"]) == text and passages["text"].str.len().max() <= 1600
    assert all(row.text.startswith(text.split("\n")[row.line - 1]) for row in passages.itertuples())


def test_past_the_limit_only_rare_words_are_dropped(monkeypatch):
    monkeypatch.setattr(word_counts, "MAX_WORDS", 100)
    monkeypatch.setattr(word_counts, "_MIN_PENDING", 1)
    counts = word_counts.WordCounts()
    for batch in range(20):
        words = pd.Index([f"rare{batch}-{number}" for number in range(60)] + ["the"])
        counts.add(words, sparse.csr_array(np.array([[1.0] * 60 + [7.0]])))
    words, rows = counts.at_least(0, 1)
    assert counts.is_pruned and len(words) <= 100
    assert rows.toarray()[list(words).index("the"), 0] == 140


@given(st.integers(20, 60), st.integers(0, 60), st.integers(60, 200), st.integers(200, 900))
def test_p_values_are_no_smaller_than_the_exact_ones(inside, outside, size, others):
    counts = sparse.csr_array([[inside + outside]])
    row = stratified_test(np.array([inside]), counts, np.array([size]), np.array([size + others])).iloc[0]
    exact = stats.hypergeom.sf(inside - 1, size + others, size, inside + outside)
    assert row["p_value"] >= min(exact, 0.05)
    share = NULL_RATIO * size / (NULL_RATIO * size + others)
    assert row["p_value"] == pytest.approx(stats.binomtest(inside, inside + outside, share, "greater").pvalue)


@given(st.integers(0, 50), st.integers(0, 50), st.floats(0.02, 0.9))
def test_missing_rows_are_the_fewest_that_reach_the_rate(inside, outside, rate):
    needed = rows_to_reach_rate(np.array(inside), np.array(inside + outside), rate)[0]
    assert needed == next(extra for extra in range(9999) if inside <= (rate + 1e-12) * (inside + outside + extra))


def test_batches_and_workers_do_not_change_the_result(monkeypatch):
    random = np.random.default_rng(0)
    vocabulary = ["she", "he", "her", "the", "and", "muslim", "christian", "african american", "white", "men", "nurse"]
    texts = [" ".join(random.choice(vocabulary, random.integers(1, 30))) for _ in range(600)]
    whole = rbtext.audit(texts, workers=1, quiet=True)
    monkeypatch.setattr("rbtext.io.memory_corpus.BATCH_CHARACTERS", 2000)
    pieces = rbtext.audit(iter(texts), workers=3, quiet=True)
    assert pieces.metrics == whole.metrics
    for name, table in whole.tables.items():
        pd.testing.assert_frame_equal(pieces.tables[name], table)
    terms = whole.tables["terms"].set_index("term")
    counted = Counter(term for text in texts for term in set(re.findall(r"african american|\w+", text)))
    assert terms["documents"].to_dict() == {term: counted[term] for term in set(vocabulary) - {"the", "and", "nurse"}}


@given(st.integers(0, 99))
def test_the_sparse_product_equals_scipys(seed):
    left, right = (sparse.random_array(shape, density=0.3, format="csr", rng=seed) for shape in ((7, 30), (30, 11)))
    np.testing.assert_allclose(word_counts.sparse_product(left, right).toarray(), (left @ right).toarray())
