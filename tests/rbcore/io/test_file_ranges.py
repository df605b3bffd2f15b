"""The ranges of a file, read one by one, are the file."""

import io

import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbcore.io.file_ranges import line_ranges, row_group_ranges
from rbcore.io.table_reader import open_table_file, table_batches
from rbcore.io.text_files import open_text

PIECES = st.sampled_from(["\n", "\r\n", "\r", "a", "word ", "é", "\ufeff", "語", "😀", "\u2028", "\x0c"])


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(PIECES, min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "cp1252"]), st.integers(1, 30))
def test_line_ranges_hold_each_line_once_under_its_own_number(tmp_path_factory, pieces, encoding, size):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes(content := "".join(pieces).encode(encoding, "replace"))
    ranges, lines, offset = line_ranges(path, encoding, size, 1000), [], 0
    for span in ranges:
        with open_text(path, encoding, span=span) as stream:
            lines += enumerate(stream, span.after(offset).first)
        offset += span.count_rows(path)
        assert b"\n" not in span.read(path)[size - 1 : -1]
    assert lines == list(enumerate(io.StringIO(content.decode(encoding), newline=""), 1))
    assert all(span.size >= size for span in ranges[:-1])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 9), min_size=1, max_size=6), st.integers(1, 400))
def test_row_group_ranges_hold_each_row_once_under_its_own_number(tmp_path_factory, sizes, size):
    path, total = tmp_path_factory.getbasetemp() / "rows.parquet", 0
    with pyarrow.parquet.ParquetWriter(path, schema := pa.schema({"number": pa.int64()})) as writer:
        for rows in sizes:
            writer.write_table(pa.table({"number": range(total + 1, total + rows + 1)}, schema))
            total += rows
    table, cells, offset = open_table_file(path), [], 0
    for span in row_group_ranges(path, size):
        table.span, offset = span.after(offset), offset + span.count_rows(path)
        cells += [cell for frame in table_batches(table) for cell in frame["number"].items()]
    assert cells == [(number, number) for number in range(1, total + 1)]


@pytest.mark.parametrize(("text", "encoding"), [("a line\n", "utf-16"), ("a line\r", "utf-8")])
def test_a_file_that_cannot_be_cut_at_a_line_feed_stays_whole(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes((text * 100).encode(encoding))
    assert line_ranges(tmp_path / "a.txt", encoding, 20, 50) == []
