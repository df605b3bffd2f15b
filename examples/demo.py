"""Audit, fix and measure again on each kind of data, and write a page that links the reports. `make demo` runs this.

    python examples/demo.py FOLDER [--images MY_PHOTOS]

Every figure on the page is read from a report.
"""

import argparse
import shlex
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from demo_data import DARK_SHARE, NEIGHBOURS, write_inputs

from rbtable import Finding, Report

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass
class Job:
    """One section of the page.

    Attributes:
        data: What the input is, and whether its bias is planted.
        found: The audit's findings that the fix is for.
        figures: Rows of a measure, its value before and its value after.
        left: The warnings that remain after the fix.
        links: The folder of each report, by its link's text.
    """

    folder: Path
    title: str
    data: str
    fix: str = ""
    found: list[Finding] = field(default_factory=list)
    figures: list[tuple[str, str, str]] = field(default_factory=list)
    left: list[Finding] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)

    def run(self, *words):
        self.commands.append(shlex.join(map(str, words)))
        print(f"\n$ {self.commands[-1]}", flush=True)
        run_command(*map(str, words))

    def report(self, link, out, *words):
        """Run a command with `--out FOLDER/out`, and return its report."""
        self.run(*words, "--out", self.folder / out)
        self.links[link] = out
        return Report.load(self.folder / out)

    def compare(self, measure, before, after, spec="z.2f"):
        self.figures.append((measure, format(before, spec), format(after, spec)))

    def new_folder(self, name):
        """A command refuses a folder that holds files, so an earlier demo's output is removed first."""
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name


def run_command(program, *words):
    if status := subprocess.run([Path(sysconfig.get_path("scripts"), program), *words]).returncode:
        raise SystemExit(status)  # the command has said why


def warnings(report):
    return [finding for finding in report.findings if finding.severity != "info"]


def fix_images(folder, own_images=None):
    planted = " and ".join(f"{share:.0%} of the {digit}s" for digit, share in DARK_SHARE.items())
    data = f"Handwritten digits from scikit-learn, drawn on paper. The bias is planted: the demo darkens {planted}."
    job = Job(folder, "Images", f"Your images in {own_images}." if own_images else data)
    photos = own_images or folder / "digits"
    job.found = warnings(job.report("Audit", "image-audit", "rbvision", "audit", photos))
    shortcut = next((one for one in job.found if one.check == "shortcuts" and one.command), None)
    if shortcut is None:
        job.fix = "None was run, as the audit found no shortcut that a selection can remove. Its report has the advice."
        return job
    suggested, kept = shlex.split(shortcut.command), job.new_folder("kept")
    options = "--against", "shortcuts", "--keep", suggested[suggested.index("--keep") + 1], "--output", kept
    repair = job.report("Selection", "image-repair", "rbvision", "repair", photos, *options)
    if not repair.metrics["written"]:
        job.fix, job.left = repair.summary, warnings(repair)
        return job
    job.fix = "REPAIR keeps the images that break the pattern, and drops enough of those that follow it."
    for after in repair.findings:
        if (after.check, after.subject) == ("shortcuts", shortcut.subject):
            before, after = (f"{one.observed:.0%} against {one.expected:.0%}" for one in (shortcut, after))
            job.figures.append(("Images with the shortcut, in its class and in the rest", before, after))
            break
    bias = repair.metrics["bias_before"], repair.metrics["bias_after"]
    job.compare("How much the shortcut gives the class away (0 is not at all)", *bias)
    job.compare("The cost: images left to train on", len(repair.tables["weights"]), repair.metrics["selected"], ",")
    job.left = warnings(job.report("Second audit", "image-audit-after", "rbvision", "audit", kept))
    return job


def fix_corpus(folder):
    job = Job(folder, "A corpus", "The Lee corpus of Australian news stories, which gensim ships. Nothing is planted.")
    news, swapped = folder / "news.txt", folder / "news-swapped.txt"
    before = job.report("Audit", "corpus-audit", "rbtext", "audit", news)
    job.run("rbtext", "swap", news, swapped, "--augment", "--names")
    after = job.report("Second audit", "corpus-audit-after", "rbtext", "audit", swapped)
    job.report("Changes", "corpus-changes", "rbtable", "diff", folder / "corpus-audit", folder / "corpus-audit-after")
    job.found, job.left = warnings(before), warnings(after)
    job.fix = "Stories get a copy with the genders swapped. The copies are for training: they are not true."
    for measure, metric, spec in (
        ("Women's share of the mentions of a gender", "mention_share[gender=female]", ".0%"),
        ("Stories that mention a woman", "documents[gender=female]", ","),
        ("The cost: stories to train on", "documents", ","),
    ):
        job.compare(measure, before.metrics[metric], after.metrics[metric], spec)
    return job


def fix_word_vectors(folder):
    data = (
        f"The token table of {MODEL}: one fixed vector for each word or part of a word, used here as word2vec's "
        "vectors would be. Nothing is planted. Debiasing the table does not debias the encoder; the next job does."
    )
    job = Job(folder, "Word vectors", data, "Hard debiasing removes the gender direction from the neutral words.")
    audit = job.report("Audit", "vector-audit", "rbtext", "audit-vectors", MODEL, "--attribute", "gender")
    report = job.report("Before and after", "debiasing", "rbtext", "debias", MODEL, folder / "debiased.bin")
    job.found, job.left = warnings(audit), warnings(report)
    for measure, metric, spec in (
        ("How far job words lean to a gender (direct bias; 0 is not at all)", "direct_bias_{}[gender]", ".3f"),
        ("How often a classifier still tells the most biased words apart (50% is chance)", "rbf_{}[gender]", ".0%"),
        ("The cost: analogies answered correctly", "analogies_{}", ".1%"),
    ):
        job.compare(measure, *(report.metrics[metric.format(stage)] for stage in ("before", "after")), spec)
    return job


def fix_encoder(folder, model=MODEL):
    data = f"{model} itself, which ranks the built-in, model-written CVs for job adverts. Nothing is planted."
    job = Job(folder, "A sentence encoder", data, "A new last layer removes the gender direction from its vectors.")
    output = job.new_folder("fair-encoder")
    report = job.report("Before and after", "encoder-debiasing", "rbtext", "debias-encoder", model, output)
    job.left = warnings(report)
    for row in report.tables["gaps"].query("measure == 'stereotype'").itertuples():
        measure = f"How often a CV scores higher with the {row.cue} of the job's usual gender (50% is even)"
        job.compare(measure, row.win_rate, row.win_rate_after, ".0%")
    quality = report.metrics["ndcg_before"], report.metrics["ndcg_after"]
    job.compare("The cost: the quality of ordinary searches (NDCG@10; 1 is best)", *quality, ".3f")
    return job


def fix_graph(folder):
    data = (
        f"The diabetes patients that scikit-learn ships, each linked to the {NEIGHBOURS} most similar. The demo builds "
        "this graph from all their columns, sex included, which is how the bias gets in."
    )
    job = Job(
        folder, "Node embeddings", data, "The embedding leaves sex out. Before is the same model without fairness."
    )
    graph = folder / "edges.csv", "--nodes", folder / "nodes.csv", "--attribute", "sex"
    audit = job.report("Audit", "graph-audit", "rbgraph", "audit", *graph)
    report = job.report("Before and after", "node-embeddings", "rbgraph", "embed", *graph)
    job.found, job.left = warnings(audit), warnings(report)
    best_probe = report.tables["probes"].groupby("subject")["auc"].max()
    measure = "How well the best classifier reads sex from the vectors (AUC; 0.5 is chance)"
    job.compare(measure, best_probe["without fairness"], best_probe["these vectors"])
    links = report.metrics["unfair_link_auc"], report.metrics["link_auc"]
    job.compare("The cost: how well held-out links are predicted (AUC; 1 is best)", *links)
    return job


def run_demo(folder, own_images=None):
    """Run every job, and return the path of the page."""
    if own_images and Path(own_images).resolve().is_relative_to((folder / "kept").resolve()):
        raise SystemExit(f"The demo replaces {folder / 'kept'}. Copy those images elsewhere, or use rbvision audit.")
    write_inputs(folder)
    jobs = [
        fix_images(folder, own_images),
        *(fix(folder) for fix in (fix_corpus, fix_word_vectors, fix_encoder, fix_graph)),
    ]
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = folder / "index.html"
    page.write_text(templates.get_template("demo_page.html").render(jobs=jobs), encoding="utf-8")
    return page


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the inputs, the reports and index.html go")
    parser.add_argument("--images", help="your own photos, to audit instead of the demo's")
    arguments = parser.parse_args()
    print(f"\nThe demo is done. Open {run_demo(arguments.folder, arguments.images)}")
