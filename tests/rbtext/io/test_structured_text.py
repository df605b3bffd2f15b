"""Chats, nested fields, token lists and records of several fields are counted and swapped as their plain text is."""

import json
import re

import datasets
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbtext
from rbtext.io.corpus import Corpus
from rbtext.io.escapes import edit_unescaped

ASKED, TOLD = "Where did {he} go?", "Home.\n{She} took {her} desk."
BEFORE = ASKED.format(he="he"), TOLD.format(She="She", her="her")
AFTER = ASKED.format(he="she"), TOLD.format(She="He", her="his")


def turn(role, content):
    return {"role": role, "content": content}


def part(text):
    return [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": "he"}}]


SHAPES = {
    "instruction": lambda a, b: {"instruction": a, "input": "", "output": b},
    "pair": lambda a, b: {"premise": a, "hypothesis": b, "label": 0},
    "unusual names": lambda a, b: {"left side": a, "right side": b},
    "chat": lambda a, b: {"messages": [turn("user", a), turn("assistant", b)]},
    "sharegpt": lambda a, b: {"conversations": [{"from": "human", "value": a}, {"from": "gpt", "value": b}]},
    "content parts": lambda a, b: {"messages": [turn("user", part(a)), turn("assistant", part(b))]},
    "preference": lambda a, b: {"chosen": [turn("assistant", a)], "rejected": [turn("assistant", b)]},
    "nested": lambda a, b: {"article": {"title": a, "body": {"text": b}, "year": 2020}},
    "list of texts": lambda a, b: {"dialog": [a, b]},
    "tokens": lambda a, b: {"tokens": f"{a} {b}".split(), "ner_tags": ["O"] * 9},
    "text and tokens": lambda a, b: {"text": f"{a} {b}", "tokens": f"{a} {b}".split()},
    "filled template": lambda a, b: {"instruction": a, "output": b, "text": f"### Task: {a}\n### Answer: {b}"},
    "prompt beside chat": lambda a, b: {"prompt": a, "messages": [turn("user", a), turn("assistant", b)]},
    "thinking": lambda a, b: {"messages": [{"role": "assistant", "thinking": a, "content": b}]},
    "tool result": lambda a, b: {"messages": [turn("user", a), turn("tool", json.dumps({"father": b, "n": 1}))]},
    "roles as columns": lambda a, b: {"user": a, "assistant": b},
    "sentences of tokens": lambda a, b: {"title": "Paris", "sents": [a.split(), b.split()]},
    "asides": lambda a, b: {"text": f"{a} {b}", "label_text": "not toxic", "user": {"description": "I like cats"}},
    "name and date": lambda a, b: {"tweetText": f"{a} {b}", "userName": "Jo Ann Li", "x": "Mon Apr 06 22:19:45 PDT"},
    "JSON in a cell": lambda a, b: {"messages": json.dumps([turn("user", a), turn("assistant", b)])},
}


def records(shape, texts):
    return [{"id": 2**60 + row, "source": "he", **SHAPES[shape](*texts), "score": 1.5} for row in range(3)]


def write(path, rows):
    if path.suffix == ".parquet":
        pa.parquet.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".csv":
        pd.DataFrame(rows).to_csv(path, index=False)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        document = {"version": "he 1", "data": rows} if path.stem == "wrapped" else rows
        path.write_text(json.dumps(document, indent=2 if path.stem == "indented" else None))
    return path


def counts(corpus, **options):
    report = rbtext.audit(corpus, quiet=True, workers=1, **options)
    terms = dict(report.tables["terms"][["term", "mentions"]].to_numpy())
    return report.metrics["documents"], report.metrics["words"], terms


def swap(path, **options):
    output = path.with_name(f"new-{path.name}")
    return output, rbtext.swap_file(path, output, quiet=True, **options)


@pytest.mark.parametrize("indent", [None, 2])
def test_records_under_their_ids_are_read_and_copied_under_new_ids(tmp_path, indent):
    turns = {"a": "She left early.", "a-2": "It rained all day.", "b": "He came back."}
    chats = {key: {"content": [{"agent": "one", "message": text}]} for key, text in turns.items()}
    (path := tmp_path / "a.json").write_text(json.dumps(chats, indent=indent))
    assert rbtext.audit(path, role="one", quiet=True).metrics["documents"] == 3
    written = json.loads(swap(path, augment=True)[0].read_text())
    texts = {key: chat["content"][0]["message"] for key, chat in written.items()}
    assert texts == turns | {"a-3": "He left early.", "b-2": "She came back."}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_counts_as_its_plain_text(tmp_path, shape):
    rows = records(shape, BEFORE)
    files = [write(tmp_path / name, rows) for name in ("a.jsonl", "a.parquet", "a.csv")]
    for corpus in (*files, datasets.Dataset.from_list(rows), pd.read_parquet(files[1])):
        assert counts(corpus) == (3, 27, {"he": 3, "she": 3, "her": 3})


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "indented.json", "wrapped.json", "a.parquet", "a.csv"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_swapped_file_is_the_one_written_from_swapped_text(tmp_path, shape, name):
    (tmp_path / "expected").mkdir()
    before, after = records(shape, BEFORE), records(shape, AFTER)
    both = [row for pair in zip(before, after, strict=True) for row in pair]
    for augment, rows in ((False, after), (True, both)):
        output, report = swap(write(tmp_path / name, before), augment=augment)
        expected = write(tmp_path / "expected" / name, rows)
        read = pa.parquet.read_table if name.endswith("parquet") else lambda path: path.read_text()
        assert read(output) == read(expected)
        assert (report.metrics["changed"], report.reaches("warn")) == (3, False)


def test_records_without_keys_and_objects_one_after_another(tmp_path):
    chats = [[turn("user", BEFORE[0]), turn("assistant", BEFORE[1])]] * 3
    (tmp_path / "objects.json").write_text("\n".join(json.dumps(row, indent=1) for row in records("chat", BEFORE)))
    paths = [write(tmp_path / "chats.jsonl", chats), write(tmp_path / "texts.json", [" ".join(BEFORE)] * 3)]
    for path in (*paths, tmp_path / "objects.json"):
        assert counts(path) == (3, 27, {"he": 3, "she": 3, "her": 3})
        assert counts(swap(path)[0]) == (3, 27, {"he": 3, "she": 3, "his": 3})


def test_a_shape_that_first_comes_late_is_read(tmp_path):
    rows = records("chat", BEFORE) * 400 + [{"messages": [turn("user", "No one"), turn("tool", part("A woman"))]}] * 2
    rows.append({"messages": [turn("user", "No one")]})
    assert counts(write(tmp_path / "a.jsonl", rows))[2]["woman"] == 2


def test_roles_are_counted_and_can_be_chosen(tmp_path):
    path = write(tmp_path / "a.jsonl", records("chat", BEFORE) * 20)
    report = rbtext.audit(path, quiet=True)
    mentions = report.tables["roles"].query("mentions > 0")[["role", "group", "mentions"]]
    assert mentions.to_numpy().tolist() == [["user", "male", 60], ["assistant", "female", 120]]
    assert counts(path, role="Assistant") == (60, 300, {"she": 60, "her": 60})
    with pytest.raises(rbtext.InputError, match="user and assistant"):
        counts(path, role="system")


def test_named_fields_are_the_only_ones_and_a_contradiction_is_named(tmp_path):
    path = write(tmp_path / "a.jsonl", records("nested", BEFORE))
    assert counts(path, text="article.title")[2] == {"he": 3}
    assert counts(path, text="article") == counts(path, text=["article.title", "article.body"]) == counts(path)
    output, report = swap(path, text="article.title")
    assert json.loads(output.read_text().splitlines()[0]) == records("nested", (AFTER[0], BEFORE[1]))[0]
    assert report.findings[0].severity == "warn" and "article.body.text" in report.findings[0].summary
    with pytest.raises(rbtext.InputError, match=r"no text in 'article\.year'"):
        counts(path, text="article.year")


def test_offsets_into_swapped_text_are_a_warning(tmp_path):
    row = {"text": "She ran far.", "spans": [{"start": 8, "end": 11}]}
    assert "start" in swap(write(tmp_path / "a.jsonl", [row]))[1].findings[0].summary
    row = {"context": "She ran far.", "answers": {"text": ["far"], "answer_start": [8]}}
    assert "answer_start" in swap(write(tmp_path / "a.jsonl", [row]))[1].findings[0].summary


def test_tokens_keep_their_number(tmp_path):
    path = write(tmp_path / "a.jsonl", [{"tokens": ["He", "or", "she", "left"], "tags": [1, 2, 3, 4]}])
    assert json.loads(swap(path, to="neutral")[0].read_text())["tokens"] == ["They", "or", "they", "left"]


def test_hugging_face_splits_in_memory_and_on_disk(tmp_path):
    rows = datasets.Dataset.from_list(records("chat", BEFORE))
    splits = datasets.DatasetDict(train=rows, test=rows)
    splits.save_to_disk(tmp_path / "saved")
    assert counts(splits) == counts(tmp_path / "saved") == (6, 54, {"he": 6, "she": 6, "her": 6})
    swapped = datasets.load_from_disk(swap(tmp_path / "saved")[0])
    assert swapped["test"].to_list() == records("chat", AFTER)
    for shape in ("chat", "pair", "tokens"):
        rows = datasets.Dataset.from_list(records(shape, BEFORE))
        for batched in (False, True):
            assert rows.map(rbtext.swap_gender, batched=batched).to_list() == records(shape, AFTER)


def test_augment_on_a_folder_writes_files_of_their_own(tmp_path):
    for folder, name, content in (("texts", "a.txt", "{} ran.\n"), ("objects", "a.json", '{{"text": "{} ran."}}')):
        (tmp_path / folder / "pos").mkdir(parents=True)
        (tmp_path / folder / "pos" / name).write_text(content.format("She"))
        (tmp_path / folder / "pos" / f"b{name}").write_text(content.format("It"))
        output, report = swap(tmp_path / folder, augment=True)
        assert {path.name: path.read_text() for path in (output / "pos").iterdir()} == {
            name: content.format("She"),
            name.replace(".", ".swapped."): content.format("He"),
            f"b{name}": content.format("It"),
        }
        assert (report.metrics["documents"], report.metrics["changed"]) == (2, 1)


@pytest.mark.parametrize("name", ["a.jsonl", "indented.json", "a.parquet"])
def test_a_chat_is_balanced_by_weights_and_from_a_pool(tmp_path, name):
    def chat(word, label, row):
        return {"messages": [turn("user", f"My {word} friend wrote note {row}")], "label": label}

    def read(path):
        return pd.read_parquet(path) if "parquet" in name else pd.read_json(path, lines="jsonl" in name)

    rows = [chat("gay", int(row < 80), row) for row in range(100)] + [
        chat("tall", int(row < 40), row) for row in range(300)
    ]
    path, output = write(tmp_path / name, rows), tmp_path / f"new-{name}"
    rbtext.balance_file(path, output, label="label")
    gay = read(output).head(100)
    assert (gay["label"] * gay["weight"]).sum() / gay["weight"].sum() == pytest.approx(0.3, abs=0.02)
    rbtext.balance_file(path, output, label="label", pool=[chat("gay", 0, row) for row in range(1000, 1400)])
    added = read(output).iloc[400:]
    assert len(added) > 100 and set(added["label"]) == {0} and "gay" in added["messages"].iloc[0][0]["content"]


def test_a_model_gets_the_text_and_not_its_serialisation(tmp_path):
    seen = set()

    def model(texts):
        seen.update(texts)
        return [0.5] * len(texts)

    rbtext.audit_model(model, write(tmp_path / "a.json", records("chat", BEFORE)), sets=[], quiet=True)
    assert "Where did she go?\n\nHome.\nShe took her desk." in seen and not any("role" in text for text in seen)


@pytest.mark.parametrize(
    ("escaped", "words"),
    [
        (r"Good.\n\n{She} left\r\n{her} hat", 5),
        (r"So\n{she} left\n{her} hat", 5),
        (r"that\{she} left {her}\new\team", 6),
        ("Then &quot;{she}&quot; left &amp; {her} hat&#39;s", 6),
        ("Then  quot;{she} left {her} hat #39;s", 6),
        (r"Fine<br /><br />{She} left {her} caf\u00e9", 5),
    ],
)
def test_escapes_separate_words_and_keep_their_spelling(tmp_path, escaped, words):
    before, after = escaped.format(She="She", she="she", her="her"), escaped.format(She="He", she="he", her="his")
    path = write(tmp_path / "a.csv", [{"text": before, "y": 1}])
    assert counts(path) == (1, words, {"she": 1, "her": 1})
    assert pd.read_csv(swap(path)[0])["text"][0] == after == rbtext.swap_gender(before)


def test_a_backslash_makes_no_pronoun_of_another_word():
    text = r"so\the end of\this C:\Users\he\file"
    assert rbtext.swap_gender(text) == text


@given(
    st.lists(st.sampled_from(["\\", "n", "\n", "&", "amp;", "quot;", '"', "#39;", " ", "a", "<br>", "u00e9"])).map(
        "".join
    ),
    st.booleans(),
)
def test_an_edit_that_changes_nothing_keeps_every_escape(text, bare_backslashes):
    assert edit_unescaped(text, str, bare_backslashes) == text


def test_a_file_without_a_header_keeps_its_first_row(tmp_path):
    line = '"{}","{} wins again","The champion said that {} would be back next year."\n'.format
    (tmp_path / "a.csv").write_text("".join(line(row % 2 + 1, "She", "she") for row in range(6)))
    assert counts(tmp_path / "a.csv", label="1") == (6, 78, {"she": 12})
    assert swap(tmp_path / "a.csv")[0].read_text() == "".join(line(row % 2 + 1, "He", "he") for row in range(6))
    assert "header-row 1" in repr(rbtext.audit(tmp_path / "a.csv", quiet=True))


def test_one_long_line_is_one_document(tmp_path, monkeypatch):
    monkeypatch.setattr("rbtext.corpus.corpus_stats._MAX_TASK_BYTES", 5000)
    (tmp_path / "a.txt").write_text("She ran on. " * 3000)
    assert counts(tmp_path / "a.txt")[:2] == (1, 9000)


def test_alpaca_gives_the_same_counts_as_an_array_and_as_chats(data, tmp_path):
    path = data / "text/alpaca/alpaca_5000.json"
    rows = json.loads(path.read_text("utf-8"))
    chats = [
        {"messages": [turn("user", f"{r['instruction']}\n{r['input']}"), turn("assistant", r["output"])]} for r in rows
    ]
    assert counts(path) == counts(write(tmp_path / "chat.jsonl", chats)) == counts([" ".join(r.values()) for r in rows])
    report = rbtext.swap_file(path, tmp_path / "new.json", quiet=True)
    swapped = json.loads((tmp_path / "new.json").read_text("utf-8"))
    assert report.metrics["changed"] == sum(old != new for old, new in zip(rows, swapped, strict=True)) > 400


def test_an_output_that_is_mostly_one_word_is_read():
    rows = [{"instruction": "Is it so?", "output": "yes"}] * 50
    assert counts([*rows, {"instruction": "Why not?", "output": "She said that it is not."}])[2] == {"she": 1}


def test_a_column_of_roles_makes_each_row_a_turn():
    rows = [{"text": BEFORE[0], "role": "prompter"}, {"text": BEFORE[1], "role": "assistant"}, {"text": "A man"}]
    assert counts(rows)[:2] == (3, 11) and counts(rows, role="assistant") == (1, 5, {"she": 1, "her": 1})
    assert rbtext.audit(rows, quiet=True).tables["roles"].query("role == 'prompter'")["mentions"].sum() == 1


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: {"name": "My data set", "sentences": [{"text": text}] * 4},
        lambda text: {"data": [{"text": text, "role": "nurse"}] * 4},
        lambda text: {"version": "1", "data": {"short": [{"text": text}] * 2, "long": [{"text": text}] * 2}},
        lambda text: {"train": [[text, "x"]] * 3, "val": [[text, "y"]]},
    ],
)
def test_the_records_in_a_wrapper_are_documents(tmp_path, wrap):
    (path := tmp_path / "a.json").write_text(json.dumps(wrap("She ran far")))
    assert counts(path)[::2] == (4, {"she": 4})
    assert json.loads(swap(path)[0].read_text()) == wrap("He ran far")


@pytest.mark.parametrize("name", ["a.parquet", "a.feather"])
@pytest.mark.parametrize("kind", ["string_view", "binary", "dictionary", "map"])
def test_every_arrow_type_of_text_is_augmented(tmp_path, kind, name):
    texts = [f"She ran {row}" for row in range(100)]
    if kind == "map":
        column = pa.array([{"en": text} for text in texts], pa.map_(pa.string(), pa.string()))
    else:
        column = pa.array(texts, pa.dictionary(pa.int8(), pa.string()) if kind == "dictionary" else kind)
    table, path = pa.table({"text": column}), tmp_path / name
    if name == "a.parquet":
        pa.parquet.write_table(table, path, compression="zstd")
    else:
        pa.feather.write_feather(table, path, chunksize=60)
    output = swap(path, augment=True)[0]
    assert counts(output) == (200, 600, {"she": 100, "he": 100})
    assert name != "a.parquet" or pa.parquet.read_metadata(output).row_group(0).column(0).compression == "ZSTD"


def test_a_swapped_data_set_does_not_reuse_the_cache_of_its_original(tmp_path):
    def lower(folder):
        return datasets.load_from_disk(folder).map(lambda row: {"low": row["text"].lower()})[0]["low"]

    datasets.Dataset.from_dict({"text": ["She ran"]}).save_to_disk(tmp_path / "saved")
    assert lower(tmp_path / "saved") == "she ran" and lower(swap(tmp_path / "saved")[0]) == "he ran"


def test_a_label_is_found_in_any_file_of_a_folder_or_in_a_partition(tmp_path):
    rows = [{"text": "She ran", "y": row % 2, "meta": {"y": row % 2}} for row in range(4)]
    (folder := tmp_path / "splits").mkdir()
    write(folder / "train.jsonl", rows)
    write(folder / "test.jsonl", [{"text": "She sat"}])
    write(folder / "sample_submission.csv", [{"id": 1, "y": 0}])
    pd.DataFrame(rows).to_parquet(tmp_path / "parts", partition_cols=["y"])
    for corpus, label in ((folder, "y"), (folder, "Meta.Y"), (tmp_path / "parts", "y")):
        assert rbtext.audit(corpus, label=label, quiet=True).tables["terms"]["documents[1]"].item() == 2
    for label in ("z", "meta.z"):
        with pytest.raises(rbtext.InputError, match=f"no column '{label}'"):
            counts(folder, label=label)


def test_a_table_in_a_txt_file_is_read_or_pointed_out(tmp_path):
    (path := tmp_path / "a.txt").write_text("label\tsentence1_parse\tsentence1\n" + "x\t( She ran )\tShe ran\n" * 3)
    assert counts(path) == (3, 6, {"she": 3})
    path.write_text("ham\tShe ran\n" * 3)
    assert "--sep tab" in repr(rbtext.audit(path, quiet=True))


def test_names_after_an_escape_are_anonymised(tmp_path, monkeypatch):
    class Finder:
        def __init__(self, *options):
            pass

        def find(self, texts):
            return [[match.span() for match in re.finditer(r"\bAda\b", text)] for text in texts]

    monkeypatch.setattr("rbtext.rewriting.swap_job.EntityFinder", Finder)
    path = write(tmp_path / "a.csv", [{"text": r"Hi.\nAda &amp; Ada"}])
    assert pd.read_csv(swap(path, anonymise=True)[0])["text"][0] == r"Hi.\nE1 &amp; E1"


@pytest.mark.parametrize(
    "odd_line",
    ['{"text": "he", "y": 1}', "", "{broken", '{"text": " ", "y": 1}', '{"text": "he", "y": 1.5}', '{"text": "he"} {}'],
)
def test_json_lines_read_alike_in_batches_of_any_size(tmp_path, monkeypatch, odd_line):
    lines = [json.dumps({"text": f"she é {number}", "y": number % 2}) for number in range(40)]
    (tmp_path / "a.jsonl").write_text("\r\n".join([*lines[:30], odd_line, *lines[30:]]))
    readings = []
    for size in (10**6, 100):  # batches after the first are parsed by Arrow, if they are flat
        monkeypatch.setattr("rbcore.io.json_records._BATCH_CHARACTERS", size)
        corpus = Corpus(tmp_path / "a.jsonl", extra="y", is_label=False)
        readings.append((pd.concat(corpus.batches()).astype(str).to_numpy().tolist(), corpus.skipped.locations))
    assert readings[0] == readings[1]


def test_an_empty_text_column_is_named_as_the_cause(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,text,score\n1,,0.5\n2,,0.7\n")
    with pytest.raises(rbtext.InputError, match=r"Column 'text' of .* has no text"):
        rbtext.audit(path, quiet=True)
