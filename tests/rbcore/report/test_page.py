import re
from pathlib import Path

import pandas as pd
import pytest

import rbtable
from rbcore.report.content import Finding, Section
from rbcore.report.guide import GUIDE_PAGES
from rbcore.report.previews import table_preview
from rbcore.wording import decimal, split_first_sentence


@pytest.mark.parametrize(
    "first",
    [
        "Women get 0.5 vs. 0.7 for men, e.g. in the U.S. data.",
        "The gap is largest for “He ran. She sat.” and 'No. 5'.",
        'It is large for "Hi! Bye." (see Smith et al. 2020. Really).',
        "Dr. Who's rows and the others' rows are in faces.csv.",
        "Rows are missing with grade = A.",
        "Rows are missing with hired = no.",
        "Where workclass = ? and sex = f, it fails.",
    ],
)
def test_the_first_sentence_is_found(first):
    assert split_first_sentence(f"{first} sex has 12 rows. More.") == (first, "sex has 12 rows. More.")
    assert split_first_sentence(first) == (first, "")


@pytest.mark.parametrize(("problems", "notes"), [(1, 4), (9, 2)])
def test_the_heading_counts_the_list_below_it(problems, notes):
    findings = [Finding("a", "info", "Fine.")] * notes + [Finding("a", "warn", "Bad. It is 3.")] * problems
    first, second = re.findall(r"<h[23]>(\d+) .*?<ol(.*?)</ol>", rbtable.Report("R", findings=findings).to_html(), re.S)
    assert (int(first[0]), first[1].count("<li"), first[1].count("Bad.</summary>")) == (problems,) * 3
    assert (int(second[0]), second[1].count("<li")) == (notes, notes)


def test_only_built_in_findings_name_the_guide():
    def own_check(context):
        return Finding("hiring", "warn", "Mine.")

    page = rbtable.audit(pd.DataFrame({"sex": ["f"] + ["m"] * 99}), checks=["shares", own_check]).to_html()
    assert "Mine." in page and re.findall(r"Guide: ([^<]*)", page) == ["docs/findings/tables.md#shares"]


@pytest.mark.parametrize(("page", "checks"), GUIDE_PAGES.values(), ids=GUIDE_PAGES)
def test_the_entries_that_findings_name_are_those_of_the_guide(page, checks):
    text = (Path(__file__).parents[3] / f"docs/findings/{page}.md").read_text()
    assert set(checks.split()) == set(re.findall(r"^#+ `?([a-z_]+)`?$", text, re.M))


def test_the_picture_is_of_the_attribute_with_the_gap():
    page = rbtable.audit(pd.DataFrame({"town": ["a", "b"] * 100, "race": ["x"] * 190 + ["y"] * 10})).to_html()
    assert re.findall("<figcaption>(.*?)<", page[: page.index("<h2>")]) == ["race"]


def test_a_table_is_shown_in_words_and_stored_by_its_names():
    table = pd.DataFrame({"link_auc": [0.91234], "low": [0.00004], "high": [1234.5], "p_value": [1e-9], "My_ID": ["x"]})
    rows = table_preview("Table", table)
    page = rbtable.Report("R", _sections=[Section("S", [rows])]).to_html()
    assert re.findall(r"<th scope[^>]*>(.*?)<", page) == ["Link AUC", "Interval", "p-value", "My_ID"]
    assert re.findall(r"<td[^>]*>(.*?)<", page) == ["0.912", "0.00004 to 1,234", "&lt;0.001", "x"]
    assert rows.columns == list(table) and decimal(-0.0) == "0"
