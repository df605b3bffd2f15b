"""Train MiniLM to find hate in a slice of the Davidson tweets, with and without a less biased source first.

    python benchmarks/fine_tuning.py TEXT_DATA

The source is Dixon et al.'s Wikipedia comments in which the identity terms were replaced at random.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import rbtext

if __name__ == "__main__":
    data, stages = Path(sys.argv[1]), []
    tweets = pd.read_csv(data / "davidson/labeled_data.csv")
    for seed in range(3):
        # Hate is 6% of the tweets, so a plain sample of this size would hold too little of it to learn from.
        target = tweets.groupby("class").sample(1000, random_state=seed)[["tweet", "class"]]
        with tempfile.TemporaryDirectory() as folder:
            report = rbtext.fine_tune(
                "sentence-transformers/all-MiniLM-L6-v2",
                data / "wiki_toxicity/toxicity_fuzzed_testset.csv",
                target,
                Path(folder, "model"),
                label="class",
                positive="hate",
                source_label="toxic",
                source_text="comment",
                max_tokens=96,
                seed=seed,
                quiet=True,
            )
        print(report, report.tables["stages"].round(3), sep="\n", flush=True)
        stages.append(report.tables["stages"])
    print(pd.concat(stages).groupby("stage", sort=False).agg(["mean", "min", "max"]).round(3).to_string())
