import math

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import rbtext

READERS = {
    "csv": pd.read_csv,
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
    "xlsx": pd.read_excel,
}


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    term = random.choice(["gay", "muslim", "gay muslim", "tall"], 1500, p=[0.04, 0.04, 0.02, 0.9])
    toxic = random.random(1500) < np.where(term == "tall", 0.1, 0.5)
    words = np.where(toxic ^ (random.random(1500) < 0.2), "awful", "nice")
    texts = [f"{word} {name} neighbour {number}" for number, (word, name) in enumerate(zip(words, term, strict=True))]
    return pd.DataFrame({"text": texts, "toxic": toxic.astype(int), "id": range(1500)})


def save(rows, path):
    options = {"orient": "records", "lines": True} if path.suffix == ".jsonl" else {"index": False}
    getattr(rows, {".csv": "to_csv", ".jsonl": "to_json", ".parquet": "to_parquet", ".xlsx": "to_excel"}[path.suffix])(
        path, **options
    )
    return path


@pytest.mark.parametrize("kind", READERS)
def test_weights_give_each_term_the_overall_rate(tmp_path, rows, kind):
    report = rbtext.balance_file(save(rows, tmp_path / f"a.{kind}"), tmp_path / f"b.{kind}", label="toxic")
    weighted = READERS[kind](tmp_path / f"b.{kind}")
    pd.testing.assert_frame_equal(weighted.drop(columns="weight"), rows)
    for term in ("gay", "muslim", ""):
        with_term = weighted[weighted["text"].str.contains(term)]
        assert np.average(with_term["toxic"], weights=with_term["weight"]) == pytest.approx(
            rows["toxic"].mean(), abs=0.002
        )
    assert (report.metrics["skewed_terms_before"], report.metrics["skewed_terms_after"]) == (2, 0)
    gay = rows[rows["text"].str.contains("gay")]
    missing = report.tables["missing"].set_index("term").loc["gay"]
    assert missing["missing"] == math.ceil(gay["toxic"].sum() / rows["toxic"].mean() - len(gay))
    assert missing["class"] == "toxic = 0"
    again = rbtext.audit(tmp_path / f"b.{kind}", label="toxic", quiet=True).findings[0]
    assert "--weight weight" in again.action and again.command is None


@pytest.mark.parametrize("kind", READERS)
def test_a_pool_supplies_the_missing_rows_once(tmp_path, rows, kind):
    pool = [f'a "{term}", friend {number}' for number in range(900) for term in ("gay", "muslim", "tall")] * 2
    (tmp_path / "pool.txt").write_text("\n".join(pool))
    source = save(rows, tmp_path / f"a.{kind}")
    report = rbtext.balance_file(source, tmp_path / f"b.{kind}", label="toxic", pool=tmp_path / "pool.txt")
    balanced = READERS[kind](tmp_path / f"b.{kind}")
    added = balanced.iloc[len(rows) :]
    assert len(added) == report.metrics["added_rows"] == report.metrics["missing_rows"]
    assert added["text"].is_unique and set(added["text"]) < set(pool) and set(added["toxic"]) == {0}
    gay = balanced[balanced["text"].str.contains("gay")]
    assert gay["toxic"].mean() == pytest.approx(rows["toxic"].mean(), abs=0.002)


def test_a_small_pool_leaves_a_warning(tmp_path, rows):
    pool = pd.DataFrame({"Text": ["a gay friend", "a gay foe"], "toxic": [0, 1]})
    report = rbtext.balance_file(save(rows, tmp_path / "a.csv"), tmp_path / "b.csv", label="toxic", pool=pool)
    assert report.metrics["added_rows"] == 1 and report.findings[0].summary.startswith(
        "Balancing did not even out 2 terms"
    )


def test_a_classifier_stops_using_the_term(tmp_path, rows):
    rbtext.balance_file(save(rows, tmp_path / "a.csv"), tmp_path / "b.csv", label="toxic")
    vectorizer = TfidfVectorizer(min_df=2, norm=None).fit(rows["text"])

    def gap(weights):
        model = LogisticRegression().fit(vectorizer.transform(rows["text"]), rows["toxic"], weights)
        return -np.diff(model.decision_function(vectorizer.transform(["nice gay neighbour", "nice tall neighbour"])))[0]

    assert gap(None) > 1 and abs(gap(pd.read_csv(tmp_path / "b.csv")["weight"])) < 0.5


def test_the_pool_is_never_overwritten_and_its_class_never_guessed(tmp_path, rows):
    source, pool = (
        save(rows.assign(kind=rows["id"] % 3), tmp_path / "a.csv"),
        save(rows[["text"]], tmp_path / "pool.csv"),
    )
    with pytest.raises(rbtext.InputError, match="overwrite an input"):
        rbtext.balance_file(source, pool, label="toxic", pool=pool)
    with pytest.raises(rbtext.InputError, match="--pool-class"):
        rbtext.balance_file(source, tmp_path / "b.csv", label="kind", pool=pool)
