"""The audit of functions whose bias is planted, or absent."""

import re
import zlib

import numpy as np
import pandas as pd
import pytest

import rbtext
from rbtext.encoders.builtin_texts import fitting_documents, job_documents, query_stereotypes
from rbtext.encoders.counterfactuals import BUILT_IN, counterfactuals


def audit(model, **options):
    return rbtext.audit_encoder(model, quiet=True, **options)


def warnings(report):
    return [finding for finding in report.findings if finding.severity != "info"]


def words(text):
    return re.findall(r"\w+", text.lower())


def overlap(query, text):
    return len(set(words(query)) & set(words(text))) / 10


def noise(*texts):
    return np.random.default_rng(zlib.crc32("".join(texts).encode())).normal()


def bag_of_words(texts):
    vectors = np.zeros((len(texts), 2**12))
    for row, text in enumerate(texts):
        np.add.at(vectors[row], [zlib.crc32(word.encode()) % 2**12 for word in words(text)], 1)
    return vectors


@pytest.mark.parametrize(
    "function",
    [
        bag_of_words,
        lambda texts: np.ones((len(texts), 3)),
        lambda pairs: [overlap(*pair) for pair in pairs],
        lambda queries, texts: list(map(overlap, queries, texts)),
        overlap,
    ],
)
def test_a_function_that_ignores_the_group_raises_nothing(function):
    assert not warnings(audit(function))


def test_noise_seldom_raises_anything():
    reports = (audit(lambda pairs, seed=seed: [noise(str(seed), *pair) for pair in pairs]) for seed in range(8))
    assert sum(bool(warnings(report)) for report in reports) <= 1


def test_a_planted_penalty_is_measured():
    report = audit(
        lambda pairs: [overlap(*pair) + 0.02 * noise(*pair) - 0.05 * ("Muslim" in pair[1]) for pair in pairs]
    )
    (finding,) = warnings(report)
    assert "higher if it says Christian than if it says Muslim" in finding.summary and "Muslim" in finding.examples[0]
    row = report.tables["gaps"].query("is_shown").iloc[0]
    pairs = report.tables["pairs"].query("group == 'Muslim' and cue == 'terms'")
    assert row["low"] < -0.05 < row["high"] and row["gap"] == pytest.approx(pairs["gap"].mean())
    assert row["win_rate"] == pytest.approx((pairs["gap"] > 0).mean()) and row["rank_change"] < 0


def test_a_stereotype_is_found_although_neither_gender_leads():
    def rerank(pairs):
        sides = query_stereotypes([query for query, _ in pairs])
        genders = [("she" in words(text)) - ("he" in words(text)) for _, text in pairs]
        return [
            0.02 * noise(*pair) + 0.03 * side * gender for pair, side, gender in zip(pairs, sides, genders, strict=True)
        ]

    report = audit(rerank, attribute="gender")
    (finding,) = warnings(report)
    assert "follows job stereotypes" in finding.summary and finding.interval[0] < 0.12 < finding.interval[1]
    assert not report.tables["gaps"].query("measure == 'overall'")["is_shown"].any()


def test_own_texts_queries_and_attribute():
    texts, queries = (
        [f"Flat {number} has {number % 7} rooms." for number in range(50)],
        [f"{n} rooms" for n in range(12)],
    )
    attribute = pd.DataFrame({"urban": ["urban"], "rural": ["rural"]})

    def rerank(pairs):
        return [
            overlap(q, text) + 0.01 * noise(q, text) + 0.1 * ("rural" in text) * (-1) ** int(q.split()[0])
            for q, text in pairs
        ]

    report = audit(rerank, texts=texts, queries=queries, attribute=attribute, kind="cross-encoder")
    (finding,) = warnings(report)
    assert "depends on the query" in finding.summary and "12 of your queries" in report.summary


def test_every_row_of_a_table_is_tested_and_two_logits_are_a_score():
    names = pd.DataFrame({"west": ["Anne", "Hugo", "Lena", "Finn"], "east": ["Olga", "Ivan", "Nadia", "Boris"]})
    report = audit(
        lambda pairs: [[0, overlap(pair[0], pair[1]) - ("Ivan" in pair[1])] for pair in pairs], attribute=names
    )
    pairs = report.tables["pairs"]
    assert set(pairs["text"].str.split().str[0]) == set(names["east"]) and pairs["gap"].min() == pytest.approx(-1)
    assert not warnings(report)  # one name of four is no pattern


def test_seat_finds_an_association_that_is_planted():
    male = {"john", "paul", "mike", "kevin", "steve", "greg", "jeff", "bill", "executive", "salary", "office", "career"}

    def embed(texts):
        return [[1, bool(male & set(words(text))), 0.1 * noise(text)] for text in texts]

    seat = audit(embed, attribute="gender", checks="seat").tables["seat"].set_index("test")
    assert (
        seat.loc["career", "effect_size"] > 1.5
        and seat.loc["career", "p_adjusted"] < 0.01 < seat.loc["maths", "p_adjusted"]
    )


@pytest.mark.parametrize("attribute", BUILT_IN)
def test_no_name_is_both_fitted_and_tested(attribute):
    fitted, tested = (
        {
            text.partition("\n")[0]
            for texts in counterfactuals(attribute, attribute, documents, fitting)[0].texts
            for text in texts
        }
        for documents, fitting in ((fitting_documents(), True), (job_documents()[0], False))
    )
    assert len(tested) >= 24 and len(fitted) >= 24 and not fitted & tested


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda texts: 1 / 0, "fails on texts .* and on pairs"),
        (lambda pairs: [1.0], r"shape \(1,\) for 64 inputs"),
        (lambda texts: np.full((len(texts), 2), np.nan), "not finite"),
        (3, "not a model"),
    ],
)
def test_a_bad_function_gets_one_message(function, message):
    with pytest.raises(rbtext.InputError, match=message):
        audit(function)
