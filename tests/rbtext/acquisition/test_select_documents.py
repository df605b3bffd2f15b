import numpy as np
import pandas as pd
import pytest

import rbtext

WORDS = np.array([f"word{number}" for number in range(300)])


def texts(subject, count, seed, words=WORDS):
    rng = np.random.default_rng(seed)
    return [f"{subject} wrote {' '.join(rng.choice(words, 12))}." for _ in range(count)]


DATA = texts("He", 40, 0) + texts("She", 5, 1)
POOL = [*texts("He", 20, 2), *texts("She and her sister told him what he", 5, 3), DATA[-1], *texts("She", 10, 4)]


def write(path, documents):
    frame = pd.DataFrame({"text": documents, "stars": 3})
    if not path.suffix:
        path.mkdir()
        for number, text in enumerate(documents):
            (path / f"{number:02}.txt").write_text(text)
    elif path.suffix == ".txt":
        path.write_text("\n".join(documents))
    else:
        {
            ".csv": lambda: frame.to_csv(path, index=False),
            ".parquet": lambda: frame.to_parquet(path),
            ".xlsx": lambda: frame.to_excel(path, index=False),
        }.get(path.suffix, lambda: frame.to_json(path, orient="records", lines=True))()
    return path


@pytest.mark.parametrize(
    ("kind", "pool_kind"),
    [(".csv", ".jsonl"), (".jsonl", ".txt"), (".txt", ""), ("", ".csv"), (".parquet", ".csv"), (".xlsx", ".parquet")],
)
def test_documents_only_about_the_missing_group_come_first_and_are_written(tmp_path, kind, pool_kind):
    data, pool, output = (
        write(tmp_path / f"data{kind}", DATA),
        write(tmp_path / f"pool{pool_kind}", POOL),
        tmp_path / f"more{kind}",
    )
    report = rbtext.select(data, pool, 10, output=output)
    assert sorted(report.tables["selected"]["row"]) == list(range(26, 36)) and report.metrics["copies"] == 1
    assert set(report.tables["selected"]["gap"]) == {"gender = female"}
    metrics = rbtext.audit(output, checks="representation", workers=1, quiet=True).metrics
    assert (metrics["documents"], metrics["documents[gender=female]"]) == (55, 15)


def test_an_audit_stands_for_its_corpus(tmp_path):
    reference = {"gender": {"female": 0.02, "male": 0.98}}
    rbtext.audit(
        write(tmp_path / "data.csv", DATA), reference=reference, checks="representation", workers=1, quiet=True
    ).save(tmp_path / "audit")
    assert set(rbtext.select(tmp_path / "audit", POOL, 5, threshold=1).tables["selected"]["gap"]) == {"gender = male"}


def test_without_attributes_the_missing_topic_is_filled():
    pool = texts("It", 60, 1, WORDS[:30]) + texts("It", 25, 2, WORDS[100:130])
    assert (
        rbtext.select(texts("It", 80, 0, WORDS[:30]), pool, 10, columns=["none"]).tables["selected"]["row"].min() >= 60
    )


def test_new_rows_go_above_a_total(tmp_path):
    data = write(tmp_path / "data.csv", DATA)
    data.write_text(data.read_text() + "Total,135\n")
    rbtext.select(data, POOL, 3, output=tmp_path / "more.csv")
    assert (tmp_path / "more.csv").read_text().splitlines()[1 + len(DATA) + 3 :] == ["Total,135"]
