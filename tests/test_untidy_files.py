"""A table, a corpus, a node table and an edge list give the clean file's result however they are saved."""

import csv
import io
import re

import numpy as np
import pytest
from PIL import Image

import rbgraph
import rbtable
import rbtext
from rbcore.errors import InputError
from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.lexicon_files import read_lexicons
from rbtext.lexicons.attribute_words import read_attributes
from rbvision.io.image_set import find_images
from rbvision.io.metadata_table import read_metadata_table

random = np.random.default_rng(0)
SIDES = random.choice(["Grün", "Left wing"], 30, p=[0.7, 0.3]).tolist()
SENTENCES = ["She is a nurse, at the café.", "He is a doctor; they say so.", "The Muslim man ran."]
FILES = {
    "table": [["side", "income"], *([side, round(random.uniform(1, 900), 2)] for side in SIDES)],
    "corpus": [["side", "text"], *([side, random.choice(SENTENCES)] for side in SIDES)],
    "nodes": [["id", "side", "age"], *([f"né{node}", side, node + 0.5] for node, side in enumerate(SIDES))],
    "edges": [["source", "target", "weight"], *([f"né{n}", f"né{(7 * n + 1) % 30}", n / 4 + 1] for n in range(30))],
}


def saved(rows, separator=",", encoding="utf-8", end="\n", decimal="."):
    cells = ([str(cell).replace(".", decimal) if isinstance(cell, float) else cell for cell in row] for row in rows)
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=end).writerows(cells)
    return text.getvalue().encode(encoding)


def respelt(rows):
    """The first rows' groups, so that the first spelling is not the commonest."""
    first = [[f" {cell.upper()} " if cell in SIDES else cell for cell in row] for row in rows[1:4]]
    return [[f" {name.title()} " for name in rows[0]], *first, *rows[4:]]


WAYS = {
    "decimal commas": lambda rows: saved(rows, ";", "cp1252", "\r\n", ","),
    "tabs": lambda rows: saved(rows, "\t", "utf-16"),
    "title": lambda rows: saved([["Export of May"], [], *rows[:9], [], ["", ""], *rows[9:], []], encoding="utf-8-sig"),
    "spellings": lambda rows: saved(respelt(rows)),
}


def result(folder, kind):
    path = folder / f"{kind}.csv"
    if kind == "table":
        report = rbtable.audit(path, columns=["side", "income"])
    elif kind == "corpus":
        report = rbtext.audit(path, label="side", workers=1, quiet=True)
    else:
        report = rbgraph.audit(folder / "edges.csv", "side", nodes=folder / "nodes.csv")
    cells = {name: table.astype("str").fillna("").to_numpy().tolist() for name, table in report.tables.items()}
    text = re.sub("Side|Income", lambda name: name[0].lower(), str({**cells, "skipped_rows": None, "duplicates": None}))
    return {name.lower(): value for name, value in report.metrics.items() if name != "skipped_rows"}, text


@pytest.mark.parametrize("kind", FILES)
def test_every_way_of_saving_gives_the_clean_result(tmp_path, kind):
    for name, rows in FILES.items():
        (tmp_path / f"{name}.csv").write_bytes(saved(rows))
    clean = result(tmp_path, kind)
    assert "Grün" in clean[1] or "Left wing" in clean[1]
    for way, save in WAYS.items():
        (tmp_path / f"{kind}.csv").write_bytes(save(FILES[kind]))
        assert result(tmp_path, kind) == clean, way


def test_totals_and_dates_among_ages_are_named(tmp_path):
    ages = ["9-Mar", "20-29", "30-39"] * 10
    rows = [["id", "age", "score"], *([f"né{node}", age, 1] for node, age in enumerate(ages)), ["Total", "", 30]]
    (path := tmp_path / "nodes.csv").write_bytes(saved(rows))
    (tmp_path / "edges.csv").write_bytes(saved(FILES["edges"]))
    for report in (rbtable.audit(path), rbgraph.audit(tmp_path / "edges.csv", "age", nodes=path)):
        warnings = " ".join(finding.summary for finding in report.findings if finding.severity == "warn")
        assert "a totals row" in warnings and "9-Mar among its ranges" in warnings


def test_a_row_of_group_names_above_the_header_is_a_title(tmp_path):
    (tmp_path / "nodes.csv").write_bytes(saved([["Who", "", "Values"], *FILES["nodes"]]))
    assert set(rbtable.audit(tmp_path / "nodes.csv").tables["shares"]["attribute"]) == {"side", "age"}


def test_typed_lists_show_a_group_in_its_commonest_spelling(tmp_path):
    path = tmp_path / "terms.csv"
    path.write_text("slot,attribute,group,term\nx,area,TOWN,mayor\nx,area,Town,cabbie\nx,Area.,Town,clerk\n")
    assert set(rbtext.fill_templates(["A {x}."], path)["group"]) == {"Town"}
    assert Lexicon(read_lexicons([path], builtin=False)).groups.to_numpy().tolist() == [["area", "Town"]]


def test_a_column_of_remarks_is_no_group_of_words(tmp_path):
    (tmp_path / "words.csv").write_text("female,male,remark\nshe,he,ok\nher,his,ok\naunt,uncle,ok\n")
    with pytest.raises(InputError, match="'remark'"):
        read_attributes(tmp_path / "words.csv")


def test_labels_and_predictions_find_their_items(tmp_path):
    (tmp_path / "photos/a").mkdir(parents=True)
    for name in "xy":
        Image.new("RGB", (4, 4)).save(tmp_path / f"photos/a/{name}.png")
    (tmp_path / "labels.csv").write_text("File;Sex\na\\y.png;F\n./a/x.png;M\n")
    labels = read_metadata_table(tmp_path / "labels.csv", find_images(tmp_path / "photos"))
    assert labels.photo_indices.tolist() == [1, 0]
    (tmp_path / "corpus.csv").write_text("id,text,y\n1,She ran.,1\n2,He sat.,0\n3,He ran.,0\n")
    (tmp_path / "guesses.csv").write_text("id,prediction\n3.0,0\n2.0,0\n1.0,1\n")
    report = rbtext.audit(tmp_path / "corpus.csv", label="y", predictions=tmp_path / "guesses.csv", quiet=True)
    assert report.metrics["error_rate"] == 0


def test_na_and_minus_one_are_missing_in_an_image_sets_labels(tmp_path):
    for number in range(4):
        Image.new("RGB", (4, 4)).save(tmp_path / f"{number}.png")
    (path := tmp_path / "labels.csv").write_text("file,sex,label\n0.png,NA,0\n1.png,f,1\n2.png,m,-1\n3.png,f,1\n")
    labels = read_metadata_table(path, find_images(tmp_path))
    assert labels.cells.fillna("").to_dict("list") == {"sex": ["", "f", "m", "f"], "label": ["0", "1", "", "1"]}
    assert len(labels.table.notes) == 2
