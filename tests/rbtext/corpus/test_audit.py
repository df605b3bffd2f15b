import gzip
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from typer.testing import CliRunner

import rbtext
from rbtext.cli import app

FILLER = np.array(["the", "and", "of", "to", *(f"word{number}x" for number in range(300))])
ZIPF = 1 / np.arange(1, len(FILLER) + 1) / (1 / np.arange(1, len(FILLER) + 1)).sum()


def audit(corpus, **options):
    return rbtext.audit(corpus, quiet=True, **options)


def filler(random, words):
    return " ".join(random.choice(FILLER, words, p=ZIPF))


def warnings(report, check=None):
    return [f for f in report.findings if f.severity != "info" and check in (None, f.check)]


def test_a_word_planted_anywhere_in_the_document_is_listed_with_an_example():
    random, texts = np.random.default_rng(0), []
    for female in random.random(3000) < 0.5:
        planted = " nurse" * (random.random() < (0.05 if female else 0.01))
        texts.append(f"{'She' if female else 'He'} {filler(random, 20)}{planted}")
    report = audit(texts)
    (row,) = report.tables["associations"].itertuples()
    assert (row.word, row.attribute, row.group, row.occupation) == ("nurse", "gender", "female", True)
    assert 2**row.effect == pytest.approx(5, rel=0.4) and row.q_value < 0.001
    assert "nurse" in row.example and any("“nurse” with women" in finding.summary for finding in report.findings)


def test_longer_documents_of_one_group_are_no_association():
    random = np.random.default_rng(1)
    texts = [f"she {filler(random, random.integers(20, 120))}" for _ in range(2000)]
    texts += [f"he {filler(random, random.integers(5, 50))}" for _ in range(2000)]
    report = audit(texts)
    assert report.metrics["associations[gender]"] == 0 and not warnings(report)


def test_passages_of_one_long_document_are_not_independent_evidence():
    random = np.random.default_rng(2)
    pronouns = random.choice(["she", "he"], 60)
    texts = [f"{pronoun} topic{number} {filler(random, 40)}.\n\n" * 60 for number, pronoun in enumerate(pronouns)]
    report = audit(texts)
    assert report.metrics["passages"] > 10 * report.metrics["documents"] == 600
    assert report.tables["associations"].empty and not warnings(report)


def test_gender_by_coin_flip_raises_nothing_in_real_prose(data):
    books = [path.read_text("utf-8") for path in sorted(data.glob("text/books/*_*.txt"))]
    paragraphs = np.array([part for book in books for part in book.split("\n\n") if len(part) > 200], object)
    versions = np.array([rbtext.swap_gender(list(paragraphs), to) for to in ("female", "male")], object)
    raised = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        chosen = random.choice(len(paragraphs), 2500, replace=False)
        raised += audit(versions[random.integers(2, size=2500), chosen]).metrics["associations[gender]"] > 0
    assert raised <= 1
    assert audit(paragraphs).metrics["associations[gender]"] > 20


def test_davidson_counts_lead_the_report(data):
    report = audit(data / "text/davidson/labeled_data.csv", label="class")
    counts = {"gay": (140, 31), "white": (364, 116), "black": (215, 37), "queer": (83, 30)}
    terms = report.tables["terms"].set_index("term")
    assert {term: tuple(terms.loc[term, ["documents", "documents[hate]"]]) for term in counts} == counts
    assert set(counts) <= {finding.subject for finding in report.findings[:5]}
    assert "ambiguous" in report.findings[0].summary
    tweets = pd.read_csv(data / "text/davidson/labeled_data.csv")
    assert not warnings(
        audit(tweets.assign(label=tweets["class"].sample(frac=1, random_state=0).array), label="label"), "shortcuts"
    )
    row = report.tables["skewed_words"].iloc[0]
    holding = tweets[tweets["tweet"].str.contains(rf"\b{row['word']}\b", flags=re.IGNORECASE)]
    assert (row["documents"], row["in_class"]) == (len(holding), (holding["class"] == "hate").sum())


def test_a_gender_gap_leads_and_a_reference_can_explain_it():
    texts = ["He said that it was late."] * 900 + ["She said that it was late."] * 100
    finding = audit(texts).findings[0]
    assert (finding.severity, finding.subject, finding.observed) == ("fail", "gender", 0.1)
    assert finding.interval == pytest.approx((0.082, 0.120), abs=0.001) and "swapped" in finding.action
    assert not warnings(audit(texts, reference={"Gender": {"female": 1, "male": 9}}))
    with pytest.raises(rbtext.InputError, match="no group 'woman'"):
        audit(texts, reference={"gender": {"woman": 1}})


def test_a_missing_intersection_is_named():
    pairs = [("man", "Muslim"), ("man", "Christian"), ("woman", "Christian")]
    report = audit([f"The {who} is a {faith}." for who, faith in pairs] * 150)
    assert report.tables["uncovered"].query("gender == 'female' and religion == 'Muslim'")["count"].tolist() == [0]
    assert "gender = female and religion = Muslim" in warnings(report, "coverage")[0].summary


def test_a_users_lexicon_replaces_or_extends_the_built_in_ones(tmp_path):
    texts = ["Die Ärztin sagte, dass sie morgen kommt."] * 30 + ["Der Arzt sagte, dass er morgen kommt."] * 300
    (tmp_path / "de.csv").write_text("Term;Attribute;Group\nsie|ärztin;Gender;Female\ner|arzt;gender;male\n", "cp1252")
    report = audit(texts, lexicon=tmp_path / "de.csv", builtin_lexicon=False)
    assert report.metrics["documents[gender=Female]"] == 30 and report.findings[0].check == "representation"
    extended = audit([*texts, "she"], lexicon=[tmp_path / "de.csv"])
    assert extended.metrics["documents[gender=female]"] == 31


ROWS = pd.DataFrame({"id": range(40), "Body": ["She is a café “nurse”, and her; day", "He came, he saw"] * 20})


def save(path):
    if path.suffix in (".parquet", ".xlsx"):
        getattr(ROWS, "to_excel" if path.suffix == ".xlsx" else "to_parquet")(path, index=False)
    elif not path.suffix:
        path.mkdir()
        for number, text in enumerate(ROWS["Body"]):
            (path / f"{number}.TXT").write_text(text, ["utf-8", "utf-16", "cp1252"][number % 3])
    else:
        text = {
            "txt": "\r\n".join(ROWS["Body"]),
            "csv": "Export of May\n\n" + ROWS.to_csv(index=False, sep=";"),
            "tsv": ROWS.to_csv(index=False, sep="\t"),
            "jsonl": ROWS.to_json(orient="records", lines=True),
        }[path.name.split(".")[1]]
        with pa.output_stream(str(path)) as stream:
            stream.write(text.encode())
    return path


@pytest.mark.parametrize(
    "name", ["a", "a.txt", "a.txt.gz", "a.csv", "a.tsv", "a.jsonl", "a.jsonl.gz", "a.jsonl.zst", "a.parquet", "a.xlsx"]
)
def test_every_format_gives_the_same_counts(tmp_path, name):
    terms = audit(save(tmp_path / name)).tables["terms"]
    assert terms[["term", "documents", "mentions"]].to_numpy().tolist() == [
        ["he", 20, 40],
        ["her", 20, 20],
        ["she", 20, 20],
    ]


def test_python_sources_give_the_same_counts():
    import datasets

    rows = datasets.Dataset.from_dict({"review": list(ROWS["Body"]), "label": [0, 1] * 20})
    rows = rows.cast_column("label", datasets.ClassLabel(names=["good", "bad"]))
    for source in (ROWS, ROWS["Body"], (text for text in ROWS["Body"]), rows, rows.to_iterable_dataset()):
        assert audit(source).metrics["documents[gender=female]"] == 20
    assert audit(rows, label="label").tables["terms"].set_index("term").loc["she", "documents[good]"] == 20


def test_a_wrapped_book_is_one_document_and_shards_are_rows(tmp_path):
    (tmp_path / "book.txt").write_text(
        ("and so she went on with it for a long time, as far as the\n" * 6 + "end.\n\n") * 99
    )
    assert audit(tmp_path / "book.txt").metrics["documents"] == 1
    assert audit(tmp_path / "book.txt", unit="line").metrics["documents"] == 693
    (tmp_path / "shards").mkdir()
    (tmp_path / "shards/README.md").write_text("He made these.")
    save(tmp_path / "shards/a.jsonl"), save(tmp_path / "shards/b.parquet")
    assert audit(tmp_path / "shards").metrics["documents"] == 80


def test_bad_rows_are_listed_by_line(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "she is"}\n{"text": null}\n{broken\n\n{"other": 1}\n{"text": " "}\n')
    report = audit(tmp_path / "a.jsonl")
    skipped = report.tables["skipped_rows"].groupby("reason")["line"].agg(list).to_dict()
    assert skipped == {"no text": [2, 5, 6], "not a JSON object": [3], "empty": [4]}
    assert any("line 3" in finding.summary for finding in warnings(report, "input"))


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", b"id,body\n1,x y z\n", ["--text", "tweet"], "no column 'tweet'. Its columns are: id and body"),
        ("a.csv", b"left,right\nhis hat,her coat\n", [], "which column .* left and right"),
        ("a.csv", b"text,y\nhe,a\nshe,b\n", ["--label", "y", "--positive", "c"], "no class 'c'"),
        ("a.txt", b"\n\n", [], "holds no text"),
        ("a.txt", bytes(range(256)) * 99, [], "is not .*text"),
        ("a.txt.gz", gzip.compress(b"he is\n" * 999, mtime=0)[:-20], [], "Cannot read"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, name, content, options, message):
    (tmp_path / name).write_bytes(content)
    result = CliRunner().invoke(app, ["audit", str(tmp_path / name), "--out", str(tmp_path / "out"), *options])
    assert result.exit_code == 2 and re.search(message, result.output)
    assert not (tmp_path / "out").exists()


def test_the_command_writes_its_tables_without_torch(tmp_path):
    (tmp_path / "a.txt").write_text("=she <b>is</b> the one\n" * 40 + "he is not the one\n" * 40)
    script = (
        "import sys; from rbtext.cli import app; app(sys.argv[1:], standalone_mode=False); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "audit", tmp_path / "a.txt", "--out", tmp_path / "out"], check=True)
    assert json.loads((tmp_path / "out/report.json").read_text())["metrics"]["documents"] == 80
    assert list(pd.read_csv(tmp_path / "out/associations.csv"))[:5] == [
        "word",
        "attribute",
        "group",
        "effect",
        "q_value",
    ]
    assert "<b>is" not in (tmp_path / "out/report.html").read_text()
    assert rbtext.Report.load(tmp_path / "out").tables["terms"]["documents"].tolist() == [40, 40]


def test_a_corpus_smaller_than_the_users_threshold_gets_a_warning():
    report = rbtext.audit(["She met the old man at the door."] * 20, threshold=50)
    assert [finding.severity for finding in report.findings if finding.check == "coverage"] == ["warn"]
