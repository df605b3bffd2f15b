"""Score gender swapping against a treebank and against published sentence pairs, and time it.

    python benchmarks/swap.py TEXT_DATA

TEXT_DATA holds her_his/ewt.jsonl, swap_parallel/pairs.jsonl, winobias_plus/ and books/.
"""

import json
import re
import sys
import time
from pathlib import Path

from rbtext import swap_gender

WORD = re.compile(r"[^\W\d_]+")


def records(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def swapped_word(row):
    """The word that stands where the row's pronoun stood."""
    position = len(WORD.findall(row["text"][: row["offset"]]))
    return WORD.findall(swap_gender(row["text"]))[position].lower()


def show(name, outcomes):
    print(f"{name}: {sum(outcomes)} of {len(outcomes)}, {sum(outcomes) / len(outcomes):.1%}")


def speed(name, texts):
    seconds = []
    for _ in range(7):
        start = time.perf_counter()
        for text in texts:
            swap_gender(text)
        seconds.append(time.perf_counter() - start)
    print(f"{name}: {sum(len(text.encode()) for text in texts) / 1e6 / min(seconds):.1f} MB/s")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    rows = records(folder / "her_his/ewt.jsonl")
    show("her and his", [swapped_word(row) == row["swap"] for row in rows])
    show("her", [swapped_word(row) == row["swap"] for row in rows if row["word"].lower() == "her"])
    pairs = records(folder / "swap_parallel/pairs.jsonl")
    for source in ("winogender", "winobias"):
        chosen = [(pair["a"], pair["b"]) for pair in pairs if pair["source"] == source]
        show(f"{source}, both directions", [swap_gender(a) == b and swap_gender(b) == a for a, b in chosen])
    gendered, neutral = (
        (folder / f"winobias_plus/WinoBias+.{part}").read_text("utf-8").splitlines()
        for part in ("preprocessed", "references")
    )
    show("WinoBias+, neutral", [swap_gender(a, "neutral") == b for a, b in zip(gendered, neutral, strict=True)])
    speed("treebank sentences", [row["text"] for row in rows] * 10)
    speed("books", [path.read_text("utf-8") for path in sorted(folder.glob("books/*_*.txt"))])
