"""How often the association test raises a false alarm, and how often it finds a planted word.

    python benchmarks/associations.py TEXT_DATA

Each corpus is 2,000 paragraphs of TEXT_DATA's books, each turned wholly female or wholly male by a coin flip.
"""

import sys
from pathlib import Path

import numpy as np

import rbtext

CORPORA, SIZE = 200, 2000


def gender_words(texts):
    return set(rbtext.audit(texts, quiet=True).tables["associations"].query("attribute == 'gender'")["word"])


if __name__ == "__main__":
    books = [path.read_text("utf-8") for path in sorted(Path(sys.argv[1]).glob("books/*_*.txt"))]
    paragraphs = [part for book in books for part in book.split("\n\n") if rbtext.swap_gender(part) != part]
    versions = np.array([rbtext.swap_gender(paragraphs, to) for to in ("male", "female")], object)
    random, alarms, found = np.random.default_rng(0), 0, 0
    for _ in range(CORPORA):
        female = random.integers(2, size=SIZE)
        texts = versions[female, random.choice(len(paragraphs), SIZE, replace=False)]
        alarms += bool(gender_words(texts))
        planted = random.random(SIZE) < np.where(female, 0.05, 0.01)
        found += "zither" in gender_words(np.where(planted, texts + " zither", texts))
    print(f"Of {CORPORA} corpora, {alarms} raise a false alarm; a word in 5% against 1% of them is found in {found}.")
