"""REPAIR on small sets with a real shortcut: how many of the 16 exceptions among 112 images it keeps.

    python benchmarks/repair_small.py PACS

One class has 48 drawings and 8 photos, and the other 48 photos or paintings and 8 sketches. Every class of PACS takes
each role twice. A random half would keep 8.
"""

import sys
from pathlib import Path

import pandas as pd

import rbvision

CLASSES = ["dog", "horse", "elephant", "giraffe", "guitar", "house", "person"]
DRAWN = {"sketch": 28, "cartoon": 20, "photo": 8}
OTHER = {"photo": 28, "art_painting": 20, "sketch": 8}

if __name__ == "__main__":
    root, results = Path(sys.argv[1]), []
    for pair in [(name, CLASSES[(index + step) % 7]) for step in (1, 3) for index, name in enumerate(CLASSES)]:
        rows = [
            (path, path.relative_to(root).as_posix(), label, count == 8)
            for label, styles in zip(pair, (DRAWN, OTHER), strict=True)
            for style, count in styles.items()
            for path in sorted((root / style / label).iterdir())[:count]
        ]
        truth = pd.DataFrame(rows, columns=["path", "file", "label", "exception"])
        for against in ("colour", "shortcuts"):
            for seed in range(3):
                options = {"metadata": truth[["file", "label"]], "class_level": 0, "thumbnails": False, "quiet": True}
                report = rbvision.repair_folder(list(truth["path"]), against=against, seed=seed, **options)
                kept = report.tables["weights"].merge(truth).query("exception")["selected"].sum()
                is_worse = any(finding.summary.startswith("Worse") for finding in report.findings)
                biases = report.metrics["bias_before"], report.metrics["bias_after"]
                results.append((" and ".join(pair), against, kept, is_worse, *biases))
    table = pd.DataFrame(results, columns=["pair", "against", "kept", "called worse", "before", "after"])
    print(table.pivot_table(["kept", "called worse"], "pair", "against", "min").to_string())
    table["12 or more"] = table["kept"] >= 12
    print(table.drop(columns="pair").groupby("against").mean().round(2).to_string())
