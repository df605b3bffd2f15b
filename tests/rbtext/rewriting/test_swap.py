import gzip
import json
import re

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import rbtext
from rbtext import swap_gender
from rbtext.cli import app


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("She gave her book to her.", "He gave his book to him."),
        ("The book is his, and the pen is hers.", "The book is hers, and the pen is his."),
        (
            "Let her go. I gave her flowers and told her the news.",
            "Let him go. I gave him flowers and told him the news.",
        ),
        ("It made her happy; I love her very much.", "It made him happy; I love him very much."),
        ("We took her home and called her back.", "We took him home and called him back."),
        ("She turned her back on her very old friend.", "He turned his back on his very old friend."),
        ("Ms. King met Stephen King and the Queen.", "Mr. King met Stephen King and the King."),
        ("“HE’S _his_ own man,”\r\n\tsaid her\nmother.", "“SHE’S _her_ own woman,”\r\n\tsaid his\nfather."),
        ("his or her fiancée, the ladies' room", "her or his fiancé, the gentlemen's room"),
    ],
)
def test_pairs_swap_both_ways(first, second):
    assert (swap_gender(first), swap_gender(second)) == (second, first)


@pytest.mark.parametrize(
    "text",
    [
        "https://example.com/his/he?x=her www.man.com he@example.org @her #he his_var /usr/man/page",
        "I miss the 5 ms of MS Word. King said so on Queen Street, at Burger King.",
        "man-made, mother tongue, Héhé, there, these, s/he, we saw Iron Man",
    ],
)
def test_what_is_not_about_gender_stays(text):
    assert swap_gender(text) == text


@pytest.mark.parametrize(
    ("text", "to", "expected"),
    [
        ("She gave his book to her son.", "male", "He gave his book to his son."),
        ("She gave his book to her son.", "female", "She gave her book to her daughter."),
        ("She gave his book to her son.", "blank", "_ gave _ book to _ _."),
        ("She sings and dances, but he never watches.", "neutral", "They sing and dance, but they never watch."),
        (
            "He likes songs and dances. Does she? Isn't he?",
            "neutral",
            "They like songs and dances. Do they? Aren't they?",
        ),
        ("She's tired; he's been an uncle.", "neutral", "They're tired; they've been a relative."),
        ("He or she tries his or her best.", "neutral", "They try their best."),
    ],
)
def test_targets(text, to, expected):
    assert swap_gender(text, to) == expected


def test_first_names_swap_on_request_and_surnames_never():
    text = "Mary met Mr. James and LeBron James."
    assert swap_gender(text) == "Mary met Ms. James and LeBron James."
    assert swap_gender(text, names=True) == "James met Ms. James and LeBron James."


PIECES = [
    "he",
    "Her",
    "HIS",
    "man",
    "Mr",
    "King",
    "book",
    "the",
    " ",
    " ",
    "\n",
    "\r\n",
    ".",
    "’",
    "“",
    "-",
    "/",
    "_",
    "é",
    "😀",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from(["opposite", "male", "female"]))
def test_everything_between_words_stays(text, to):
    assert re.sub(r"[A-Za-z]+", "w", swap_gender(text, to)) == re.sub(r"[A-Za-z]+", "w", text)
    assert isinstance(swap_gender(text, "neutral", names=True), str)


def test_published_pairs_and_the_treebank(data):
    def records(name):
        return [json.loads(line) for line in (data / "text" / name).read_text("utf-8").splitlines()]

    pairs = pd.DataFrame(records("swap_parallel/pairs.jsonl"))
    exact = (pairs["a"].map(swap_gender) == pairs["b"]) & (pairs["b"].map(swap_gender) == pairs["a"])
    assert exact[pairs["source"] == "winogender"].all() and exact[pairs["source"] == "winobias"].mean() >= 0.985
    rows, word = pd.DataFrame(records("her_his/ewt.jsonl")), re.compile(r"[^\W\d_]+")
    swapped = [word.findall(swap_gender(r.text))[len(word.findall(r.text[: r.offset]))] for r in rows.itertuples()]
    right = pd.Series(swapped).str.lower() == rows["swap"]
    assert right.mean() >= 0.985 and right[rows["word"].str.lower() == "her"].mean() >= 0.96


def test_it_maps_over_a_data_set():
    import datasets

    rows = datasets.Dataset.from_dict({"text": ["he is", None], "id": [1, 2]})
    assert rows.map(swap_gender).to_dict() == {"text": ["she is", None], "id": [1, 2]}
    assert list(rows.map(swap_gender, batched=True, fn_kwargs={"to": "neutral"})["text"]) == ["they are", None]


def swap(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content)
    rbtext.swap_file(tmp_path / name, tmp_path / f"new-{name}", quiet=True, **options)
    assert (tmp_path / name).read_bytes() == content
    return (tmp_path / f"new-{name}").read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.txt", "{} sat in the café\r\n\r\n  nobody\n{} left"),
        (
            "a.csv",
            'he wrote this\n\nid;who;Text\r\n007;he;"{} said ""café"";\nfine"\r\n\r\n'
            '"1,50";"a;b";\'={} is\r\n3;he;\r\n4;x;y;he',
        ),
        ("a.tsv", 'text\tnote\n"Well" {} said\the\nnone here\t1.50\n'),
        ("a.jsonl", '{{"note": "he", "x":1.50,  "text" : "{} said \\"café\\""}}\nhe is broken\n{{"text": null}}\n'),
    ],
)
def test_a_file_changes_in_its_text_alone(tmp_path, name, template, encoding):
    before, after = (template.format(word, word).encode(encoding) for word in ("he", "she"))
    assert swap(tmp_path, name, before) == after


def test_augment_adds_the_copies_that_differ(tmp_path):
    assert swap(tmp_path, "a.csv", b"text,y\nit is,0\nhe is,1", augment=True) == b"text,y\nit is,0\nhe is,1\nshe is,1"
    assert gzip.decompress(swap(tmp_path, "a.txt.gz", gzip.compress(b"he"), augment=True)) == b"he\nshe"


def test_parquet_and_workbooks_keep_their_types(tmp_path):
    frame = pd.DataFrame({"id": [2**60, 2], "text": ["he is", None], "tags": [["he"], []]})
    swap(tmp_path, "a.parquet", frame.to_parquet(), augment=True)
    expected = frame.iloc[[0, 0, 1]].assign(text=["he is", "she is", None]).reset_index(drop=True)
    assert pd.read_parquet(tmp_path / "new-a.parquet").to_json() == expected.to_json()
    workbook = openpyxl.Workbook()
    for row in (["text", "n", "twice"], ["x", 3, "=B2*2"]):
        workbook.active.append(row)
    workbook.active["A2"].value, workbook.active["A2"].data_type = "=he is", "s"
    workbook.save(tmp_path / "a.xlsx")
    rbtext.swap_file(tmp_path / "a.xlsx", tmp_path / "b.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "b.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=she is", "s"), (3, "n"), ("=B2*2", "f")]


def test_a_folder_keeps_its_other_files(tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    (tmp_path / "in/deep/a.txt").write_text("I saw her\nbook.")
    (tmp_path / "in/cover.png").write_bytes(b"he\0\xff")
    rbtext.swap_file(tmp_path / "in", tmp_path / "out")
    assert (tmp_path / "out/deep/a.txt").read_text() == "I saw his\nbook."
    assert (tmp_path / "out/cover.png").read_bytes() == b"he\0\xff"


def test_speaker_tags(tmp_path):
    table = b"text,sex\nI am glad he came,F\nThank you, Male \nSo be it,\n"
    assert (
        swap(tmp_path, "a.csv", table, speaker="sex")
        == b"text,sex\nFEMALE I am glad he came,F\nMALE Thank you, Male \nSo be it,\n"
    )


def test_entities_are_anonymised_in_both_copies(tmp_path):
    text = b"Mary Smith told John that she likes Paris. Smith left.\n"
    expected = b"E1 told E2 that she likes E3. E1 left.\nE1 told E2 that he likes E3. E1 left.\n"
    assert swap(tmp_path, "a.txt", text, anonymise=True, augment=True) == expected


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("a.csv", [], "overwrite an input"),
        ("b.parquet", [], "keeps the format"),
        ("b.csv", ["--to", "other"], "opposite, female"),
        ("b.csv", ["--speaker", "n"], "names no gender"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, output, options, message):
    (tmp_path / "a.csv").write_text("text,n\nhe is,1\n")
    result = CliRunner().invoke(app, ["swap", str(tmp_path / "a.csv"), str(tmp_path / output), *options])
    assert result.exit_code == 2 and message in result.output
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "text,n\nhe is,1\n")]


def test_a_copy_that_would_clash_with_a_name_is_left_out_and_counted(tmp_path):
    lines = ["John said that he was late.", "Mary met him.", "He was late.", "Das kann man nicht sagen."]
    (tmp_path / "a.txt").write_text("\n".join(lines) + "\n")

    def copies(name, **options):
        report = rbtext.swap_file(tmp_path / "a.txt", tmp_path / name, augment=True, quiet=True, **options)
        added = [line for line in (tmp_path / name).read_text().splitlines() if line not in lines]
        return added, report.metrics["clashing"], report.metrics["not_english"]

    assert copies("b.txt") == (["Mary met her.", "She was late."], 1, 1)
    assert copies("c.txt", names=True) == (
        ["Jennifer said that she was late.", "James met her.", "She was late."],
        0,
        1,
    )
    assert copies("d.txt", keep_clashes=True)[0][0] == "John said that she was late."
