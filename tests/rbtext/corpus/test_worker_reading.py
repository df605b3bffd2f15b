"""Workers that read their own partitions give the report of one process. The worker is a real process, on loopback."""

import gzip
import json
import os
import shutil
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import rbtext
from rbcore.errors import InputError
from rbtext.corpus import supporting_texts, text_reservoir
from rbtext.io import partitions, worker_reading
from rbtext.io.corpus import Corpus

ROWS = 1200


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as workers:
        yield workers.scheduler_address


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch, tmp_path):
    """The samples are small too, so that they are pruned. The worker is in another folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(partitions, "PARTITION_BYTES", 20_000)
    monkeypatch.setattr(partitions, "MIN_SPLIT_BYTES", 30_000)
    monkeypatch.setattr(text_reservoir, "_WHOLE_BYTES", 10_000)
    monkeypatch.setattr(text_reservoir, "_SAMPLED_BYTES", 8_000)
    monkeypatch.setattr(supporting_texts, "_MIN_PENDING_BYTES", 10_000)


@pytest.fixture
def read_here(monkeypatch):
    """The partitions that this process reads."""
    seen, read = [], Corpus.partition_batches

    def record(corpus, partition, *args, **options):
        seen.append(partition)
        return read(corpus, partition, *args, **options)

    monkeypatch.setattr(Corpus, "partition_batches", record)
    return seen


def records():
    """Women are called beautiful, and some rows are empty or repeat a row from far above."""
    random, rows = np.random.default_rng(0), []
    for row in range(ROWS):
        who, words = random.choice(["He", "She", "The Muslim man"]), " ".join(map(str, random.integers(999, size=9)))
        trait = "beautiful" if random.random() < (0.6 if who == "She" else 0.1) else "there"
        text = f"{who} was {trait} at the café &amp; {words}"
        text = "" if row % 97 == 96 else rows[row // 7]["text"] if row % 50 == 49 else text
        rows.append({"text": text, "label": int("Muslim" in text or row % 9 == 0), "weight": 1 + row % 3 / 7})
    return rows


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def plain(folder):
    text = "".join(row["text"] + ("\r\n", "\n")[number % 2] for number, row in enumerate(records()))
    (folder / "a.txt").write_bytes(text.encode("utf-8-sig"))
    return "a.txt", {}


def damaged_json_lines(folder):
    lines = json_lines({"text": row["text"], "label": row["label"]} for row in records()).splitlines(keepends=True)
    lines[700], lines[900] = "\n", "{broken\n"
    (folder / "a.jsonl").write_text("".join(lines))
    return "a.jsonl", {"label": "label"}


def weighted_parquet(folder):
    pd.DataFrame(records()).to_parquet(folder / "a.parquet", row_group_size=100)
    return "a.parquet", {"label": "label", "weight": "weight"}


def csv_shards(folder):
    """A late shard has the first -1, whose meaning depends on the whole column."""
    frame = pd.DataFrame(records()).replace("café", 'café,\n"quoted"', regex=True)
    frame.loc[650, "label"] = -1
    (folder / "shards").mkdir()
    for start in range(0, ROWS, 200):
        frame[start : start + 200].to_csv(folder / f"shards/{start:04}.csv", index=False)
    return "shards", {"label": "label"}


def compressed_chats(folder):
    """A role and a field of text appear only halfway."""
    (folder / "chats").mkdir()
    rows = records()
    for start in range(0, ROWS, 200):
        roles = ["user", "assistant", "system"][: 2 + (start >= 600)]
        more = {"title": "The woman wrote about it"} if start >= 600 else {}
        chats = (
            {"messages": [{"role": role, "content": rows[row - turn]["text"]} for turn, role in enumerate(roles)]}
            | more
            for row in range(start, start + 200, 2)
        )
        (folder / f"chats/{start:04}.jsonl.gz").write_bytes(gzip.compress((json_lines(chats) + "\n").encode()))
    return "chats", {}


def documents(folder):
    """A file is a document. One is long enough to be split, one is empty, and one is no text."""
    (folder / "books").mkdir()
    texts = [row["text"] for row in records()]
    for number in range(20):
        (folder / f"books/{number:02}.txt").write_text("\n".join(texts[25 * number :][:25]), "utf-8")
    (folder / "books/20.txt").write_text("\n".join(texts[500:]), "utf-8")
    (folder / "books/21.txt").write_bytes(b"")
    (folder / "books/22.txt").write_bytes(bytes(40_000))
    return "books", {}


LAYOUTS = [plain, damaged_json_lines, weighted_parquet, csv_shards, compressed_chats, documents]


def assert_identical(report, expected):
    assert (report.summary, report.settings) == (expected.summary, expected.settings)
    np.testing.assert_equal(dict(report.metrics), dict(expected.metrics))
    assert repr(report.findings) == repr(expected.findings)
    assert report.tables.keys() == expected.tables.keys()
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(report.tables[name], table, check_exact=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_workers_that_read_give_the_local_report(layout, scheduler, tmp_path, read_here):
    path, options = layout(tmp_path)
    options["checks"] = "associations,duplicates,roles" + ",shortcuts" * ("label" in options)
    expected = rbtext.audit(path, workers=1, quiet=True, **options)
    reads = len(read_here)
    assert_identical(rbtext.audit(path, scheduler=scheduler, quiet=True, **options), expected)
    assert len(read_here) - reads <= reads - 2, "the workers read too little"
    assert any(finding.examples for finding in expected.findings) and "skipped_rows" in expected.tables


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_partitions_hold_the_rows_of_the_undivided_corpus(layout, tmp_path):
    path, options = layout(tmp_path)
    whole, divided = (Corpus(path, extra=options.get("label")) for _ in range(2))
    with ThreadPoolExecutor(1) as pool:
        results = worker_reading.BatchMapper(divided, pool, lambda batches: (None, batches[0]), 2, workers_read=False)
        rows = [
            pd.concat(batches, ignore_index=True)
            for batches in ([r.result for r in results], whole.batches(roles=True))
        ]
    if layout is documents:  # a long file is cut elsewhere
        rows = [frame.groupby("file").agg({"line": "first", "text": "sum"}) for frame in rows]
    pd.testing.assert_frame_equal(*rows)
    assert vars(divided.skipped) == vars(whole.skipped)


def change_first_word(path):
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"was", b"saw", 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("change", [None, Path.unlink, change_first_word, lambda path: os.utime(path, (0, 0))])
def test_a_worker_declines_a_file_that_differs_and_the_tasks_carry_it(change, tmp_path):
    path, offers = tmp_path / plain(tmp_path)[0], []

    class OtherDisk(Executor):
        """While a task runs, the path leads to a changed copy."""

        def submit(self, task):
            shutil.copy2(path.rename("original"), path)
            if change:
                change(path)
            (future := Future()).set_result(task())
            Path("original").replace(path)
            offers.append(task.func is worker_reading._read_on_worker)
            return future

    results = list(worker_reading.BatchMapper(Corpus(path), OtherDisk(), lambda batches: (None, batches[0]), 2, True))
    rows = pd.concat([rows.assign(line=rows["line"] + offset) for _, rows, offset in results], ignore_index=True)
    pd.testing.assert_frame_equal(rows, pd.concat(Corpus(path).batches(), ignore_index=True))
    carried = offers.count(False)
    assert (carried, offers.count(True)) == ((len(results), 2) if change else (1, len(results) - 1))


def test_a_partition_that_is_too_large_for_a_worker_comes_in_batches(tmp_path, monkeypatch, read_here):
    monkeypatch.setattr(worker_reading, "MAX_WORKER_BYTES", 15_000)
    texts = [row["text"] for row in records()]
    (tmp_path / "texts").mkdir()
    for name, lines in {"a": texts[:50], "b": texts[:1] * 1000, "c": texts[:50]}.items():
        (tmp_path / f"texts/{name}.jsonl.gz").write_bytes(gzip.compress(json_lines(lines).encode()))
    monkeypatch.setattr(partitions, "PARTITION_BYTES", 1)
    with ThreadPoolExecutor(1) as pool:
        mapper = worker_reading.BatchMapper(Corpus("texts"), pool, lambda batches: (None, len(batches[0])), 2, True)
        assert [batches.result for batches in mapper] == [50, 1000, 50]
    assert [partition.files[0].name[0] for partition in read_here if not partition.files[0].is_absolute()] == ["a", "b"]


def test_a_fault_in_a_late_partition_is_named_as_it_is_locally(scheduler, tmp_path):
    content = (tmp_path / damaged_json_lines(tmp_path)[0]).read_bytes()
    (tmp_path / "a.jsonl").write_bytes(content + b'{"text": "\xff"}\n')
    for how in ({"workers": 1}, {"scheduler": scheduler}):
        with pytest.raises(InputError, match=r"^a\.jsonl is not utf-8 text"):
            rbtext.audit("a.jsonl", encoding="utf-8", quiet=True, **how)
