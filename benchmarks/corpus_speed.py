"""Time the corpus audit beside scikit-learn's CountVectorizer.

    python benchmarks/corpus_speed.py TEXT_DATA [--megabytes 200]

The corpora repeat TEXT_DATA's books and tweets. Each text gets a made-up word, so that the vocabulary keeps growing as
a real one does. Repeated paragraphs are near duplicates, which the audit counts once, so the other paragraphs are
put together from random sentences. The audit is a whole process that reads the file and writes its report. Of
CountVectorizer only the counting is timed, on texts that are already in memory.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import pandas as pd
from processes import measure

COUNT = """
import json, sys, time, pandas
from sklearn.feature_extraction.text import CountVectorizer
path = sys.argv[1]
if path.endswith(".csv"):
    texts = pandas.read_csv(path)["text"]
else:
    texts = open(path, encoding="utf-8")
    texts = (json.loads(line)["text"] for line in texts) if path.endswith(".jsonl") else texts
texts, start = list(texts), time.perf_counter()
CountVectorizer().fit_transform(texts)
print(time.perf_counter() - start)
"""
FORMATS = {
    ".txt": lambda text, label: f"{text}\n",
    ".jsonl": lambda text, label: json.dumps({"text": text, "label": label}) + "\n",
    ".csv": lambda text, label: '{},"{}"\n'.format(label, text.replace('"', '""')),
}


def book_paragraphs(data):
    books = "\n\n".join(path.read_text("utf-8") for path in sorted(data.glob("books/*_*.txt")))
    return [(" ".join(part.split()), "book") for part in books.split("\n\n") if part.strip()]


def new_paragraphs(paragraphs):
    """Endless paragraphs of random sentences, about as long as the books' own."""
    sentences = [sentence for text, _ in paragraphs for sentence in re.split(r"(?<=[.!?]) ", text)]
    rng = random.Random(0)
    while True:
        yield " ".join(rng.choices(sentences, k=rng.randint(2, 6))), "book"


def write_corpus(path, rows, megabytes):
    with path.open("w", encoding="utf-8") as stream:
        stream.write("label,text\n" * (path.suffix == ".csv"))
        for number, (text, label) in enumerate(cycle(rows) if isinstance(rows, list) else rows):
            stream.write(FORMATS[path.suffix](f"{text} w{number:x}", label))
            if number % 1000 == 0 and stream.tell() > megabytes * 1e6:
                break


def audit(path, *options):
    return measure(
        Path(sys.executable).with_name("rbtext"), "audit", path, "--out", path.parent / "out", "--quiet", *options
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--megabytes", type=float, default=200)
    options = parser.parse_args()
    paragraphs = book_paragraphs(options.data)
    tweets = list(pd.read_csv(options.data / "davidson/labeled_data.csv")[["tweet", "class"]].itertuples(index=False))
    with tempfile.TemporaryDirectory() as name:
        write_corpus(Path(name, "warm.txt"), paragraphs[:99], 0.01)
        audit(Path(name, "warm.txt"))  # compiles the tokeniser, which is then cached
        for file, rows in (
            ("repeated-paragraphs.txt", paragraphs),
            ("repeated-paragraphs.jsonl", paragraphs),
            ("distinct-paragraphs.txt", new_paragraphs(paragraphs)),
            ("distinct-paragraphs.jsonl", new_paragraphs(paragraphs)),
            ("tweets.csv", tweets),
        ):
            write_corpus(path := Path(name, file), rows, options.megabytes)
            ours = audit(path, *["--label", "label"] * (rows is tweets))
            peer = float(subprocess.check_output([sys.executable, "-c", COUNT, path]))
            print(f"{file}: audit {ours}; CountVectorizer {peer:.1f} s; {peer / ours.seconds:.1f} times as fast")
            path.unlink()
