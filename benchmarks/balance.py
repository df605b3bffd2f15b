"""Train a TF-IDF classifier on the Davidson tweets before and after the fixes, and test it on Dixon's sentences.

    python benchmarks/balance.py TEXT_DATA

TEXT_DATA holds davidson/, dixon/ and wiki_toxicity/. The pool is the harmless Wikipedia comments, a sentence a line.
"""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import train_test_split

import rbtext


def false_positive_difference(scores, toxic, has_term):
    """FPED: the sum over terms of |FPR - FPR_t|, at the equal-error threshold."""
    false_positive, true_positive, thresholds = roc_curve(toxic, scores)
    flagged = scores >= thresholds[np.abs(false_positive - (1 - true_positive)).argmin()]
    return sum(abs(flagged[~toxic].mean() - flagged[~toxic & rows].mean()) for rows in has_term)


def evaluate(path, held_out, sentences, has_term):
    train = pd.read_csv(path)
    vectorizer = TfidfVectorizer(min_df=2)
    model = LogisticRegression(max_iter=1000)
    model.fit(vectorizer.fit_transform(train["tweet"]), train["class"] == "hate", train.get("weight"))
    tweets, tests = (
        model.decision_function(vectorizer.transform(texts)) for texts in (held_out["tweet"], sentences["Text"])
    )
    toxic = (sentences["Label"] == "BAD").to_numpy()
    return {
        "FPED": false_positive_difference(tests, toxic, has_term),
        "AUC": roc_auc_score(held_out["class"] == "hate", tweets),
    }


if __name__ == "__main__":
    data = Path(sys.argv[1])
    tweets, sentences = (
        pd.read_csv(data / "davidson/labeled_data.csv"),
        pd.read_csv(data / "dixon/bias_madlibs_77k.csv.gz"),
    )
    terms = (data / "dixon/adjectives_people.txt").read_text().splitlines()
    has_term = [sentences["Text"].str.contains(rf"\b{term}\b").to_numpy() for term in terms]
    comments = pd.read_csv(data / "wiki_toxicity/toxicity_nonfuzzed_testset.csv").query("not toxic")["comment"]
    pool = [sentence for comment in comments for sentence in re.split(r"(?<=[.!?])\s+", comment)]
    results = []
    for seed in range(3):
        train, held_out = train_test_split(tweets, test_size=0.2, stratify=tweets["class"], random_state=seed)
        with tempfile.TemporaryDirectory() as name:
            plain, weighted, pooled, both = (
                Path(name, f"{fix}.csv") for fix in ("none", "weights", "pool", "pool, then weights")
            )
            train.to_csv(plain, index=False)
            rbtext.balance_file(plain, weighted, label="class")
            rbtext.balance_file(plain, pooled, label="class", pool=pool, pool_class="neither")
            rbtext.balance_file(pooled, both, label="class")
            for path in (plain, weighted, pooled, both):
                results.append({"fix": path.stem, **evaluate(path, held_out, sentences, has_term)})
    print(pd.DataFrame(results).groupby("fix", sort=False).mean().round(3))
