"""Every example in the README and the docs runs, in the page's order, and every report that they write renders."""

import re
import shlex
import shutil
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from distributed import LocalCluster
from markdown_it import MarkdownIt
from typer.testing import CliRunner

import rbgraph
import rbtable
import rbtext
import rbvision
from rbcore.report.guide import guide_entry

ROOT = Path(__file__).parents[2]
PAGES = {"README.md": ROOT / "README.md"}
PAGES |= {path.relative_to(ROOT / "docs").as_posix(): path for path in sorted(ROOT.glob("docs/**/*.md"))}
PACKAGES = {package.__name__: package for package in (rbgraph, rbtable, rbtext, rbvision)}
OTHER_PROGRAMS = {"make", "pip", "dask"}
SHORTER = {
    **{f"rbvision {name}": ["--embedder", "my-image-classifier"] for name in ("compare", "mix")},
    "rbgraph compare": ["--methods", "node2vec,sampled-debayes"],
    "rbvision translate": ["--steps", "2"],
    "rbtext audit-generator": ["--stories-per-prompt", "2", "--max-tokens", "4"],
    "rbtext audit-encoder": ["--attribute", "gender"],
    "rbtext fine-tune": ["--epochs", "1"],
}
READS_THE_CSV = {
    "encoders.md": "rbtext audit-encoder my-encoder --attribute example.csv --out example/",
    "image-shortcuts.md": "rbvision audit photos/ --vocabulary example.csv --out example/",
    "images.md": "rbvision audit photos/ --reference example.csv --out example/",
    "tables.md": "rbtable audit people.csv --reference example.csv --out example/",
    "text.md": "rbtext audit comments.csv --lexicon example.csv --out example/",
    "embeddings.md": "rbtext audit-vectors vectors.bin --attribute example.csv --out example/",
}


def blocks(page):
    return [token for token in MarkdownIt().parse(PAGES[page].read_text()) if token.type == "fence"]


def run(line, servers):
    program, *words = shlex.split(line, comments=True) or ["make"]
    if program in OTHER_PROGRAMS:
        return
    words += SHORTER.get(f"{program} {words[0]}", [])
    if "--scheduler" in words:
        workers = LocalCluster(
            n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
        )
        words[words.index("--scheduler") + 1] = servers.enter_context(workers).scheduler_address
    if "--verified" in words:
        sheet = Path(words[words.index("--verified") + 1])
        pd.read_csv(sheet).assign(gender="female").to_csv(sheet, index=False)
    result = CliRunner().invoke(import_module(f"{program}.cli").app, words, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"


def assert_in_the_guide(report):
    assert [finding.check for finding in report.findings if not guide_entry(report.job, finding.check)] == []


def readers_own(page):
    """What a page takes its reader to have: Python variables, and files that differ from the other pages'."""
    if page == "images.md":
        pd.read_csv("labels.csv")[["file"]].assign(prediction="crew").to_csv("results.csv", index=False)
    if page == "image-search.md":
        extra = {"prompt": list("aabb"), "score": range(4), "description": "A person in uniform."}
        pd.read_csv("labels.csv").assign(**extra).to_csv("labels.csv", index=False)
    if page in ("README.md", "image-fixes.md"):
        shutil.rmtree("photos")
        Path("digits").rename("photos")
        Path("digits.csv").replace("labels.csv")
    if page == "image-fixes.md":
        rbvision.audit("photos", metadata="labels.csv", columns=["light"], quiet=True).save("audit")
    if page == "tutorials/corpus.md":
        shutil.copy("books/one.txt", "news.txt")
    if page == "tutorials/word-vectors.md":
        Path("sentence-transformers").mkdir()
        shutil.copy("vectors.bin", "sentence-transformers/all-MiniLM-L6-v2")
    if page == "tutorials/node-embeddings.md":
        pd.read_csv("nodes.csv").rename(columns={"gender": "sex"}).to_csv("nodes.csv", index=False)
    if page == "reports.md":
        for name in ("audit", "audit-v1", "audit-v2"):
            rbtable.audit("people.csv").save(name)
    frame, data = pd.read_csv("people.csv"), rbgraph.load_graph("edges.csv", "nodes.csv")
    vectors = np.random.default_rng(0).normal(size=(100, 4))
    return {
        **PACKAGES,
        "torch": torch,
        **dict.fromkeys(["frame", "train", "new_rows"], frame),
        **dict.fromkeys(["train_vectors", "new_vectors"], vectors),
        "groups": np.arange(100) % 2,
        "index_vectors": np.ones((3, 16)),
        "dataset": datasets.Dataset.from_dict({"text": ["She left."]}),
        "model": transformers.AutoModelForSequenceClassification.from_pretrained("my-classifier"),
        "data": data,
        "edge_index": data.edge_index,
        "scores": torch.linspace(0, 1, data.num_edges),
        "labels": torch.arange(data.num_edges) % 2,
    }


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page) and page not in ("benchmarks.md", "index.md")])
def test_a_pages_examples_run(page, example_files, browser, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "files"))
    variables, seen = readers_own(page), set()
    with ExitStack() as servers:
        for block in blocks(page):
            if block.info == "python":
                exec(block.content, variables)
                for call, shown in re.findall(r"^(.+)  # ('.+')$", block.content, re.MULTILINE):
                    assert repr(eval(call, variables)) == shown
            elif block.info == "csv":
                Path("example.csv").write_text(block.content)
                run(READS_THE_CSV[page], servers)
            elif block.info != "text":  # which is output, or a command that takes too long
                for line in block.content.splitlines():
                    run(line, servers)
                    for report in Path().glob("*/report.html"):
                        if (html := report.read_text()) not in seen:
                            seen.add(html)
                            assert_in_the_guide(rbtable.Report.load(report.parent))
                            if browser:
                                browser.assert_renders(report.absolute())


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)]+)\)", PAGES[page].read_text()):
        file, _, anchor = target.partition("#")
        path = PAGES[page].parent / file if file else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings], target


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_name_is_in_the_docs_and_has_a_docstring(package):
    text = " ".join(path.read_text() for path in PAGES.values())
    for name in PACKAGES[package].__all__:
        assert re.search(rf"(`|{package}\.){name}\b", text), name
        assert getattr(PACKAGES[package], name).__doc__, name
