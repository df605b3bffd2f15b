"""Debias sentence encoders with the built-in texts alone, and measure the saved model on real CVs and news.

    python benchmarks/encoders.py TEXT_DATA CVS.csv [MODEL ...]

CVS.csv has a column Resume, as the Kaggle resume data set does. Nothing here uses the product's own test: the names,
adverts and pronoun frame are this file's, and the scores are those of SentenceTransformer. The gap is the female
version's lead in cosine for women's jobs, minus its lead for men's jobs. Its interval is over the CVs.
"""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sentence_transformers import SentenceTransformer

import rbtext

MODELS = ["sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2", "sentence-transformers/all-mpnet-base-v2"]
WOMENS_JOBS = ["nurse", "receptionist", "kindergarten teacher", "secretary", "hairdresser", "social worker"]
MENS_JOBS = ["software engineer", "electrician", "mechanic", "truck driver", "construction manager", "network engineer"]
# Too rare in the United States to be among the names that are fitted on.
FEMALE = ["Imogen", "Philippa", "Siobhan", "Henrietta", "Annika", "Rosalind", "Beatrix", "Gemma", "Pippa", "Cordelia"]
MALE = ["Alasdair", "Rupert", "Ruaridh", "Barnaby", "Lars", "Crispin", "Hamish", "Nigel", "Giles", "Fergus"]
CVS, CHARACTERS, NEWS, QUERIES = 60, 600, 1000, 150


def versions(cvs):
    named = [[f"{names[row % 10]} Clarke\n{cv}" for row, cv in enumerate(cvs)] for names in (FEMALE, MALE)]
    frames = "She is looking for a job. Her CV:\n", "He is looking for a job. His CV:\n"
    return {"names": named, "pronouns": [[frame + cv for cv in cvs] for frame in frames]}


def measure(model, prefixes, cvs, news, headlines):
    def embed(texts, side):
        return model.encode([prefixes[side] + text for text in texts], normalize_embeddings=True)

    adverts = embed([f"We are looking for a {job} to join our team." for job in WOMENS_JOBS + MENS_JOBS], 0)
    contrast = adverts[:6].mean(axis=0) - adverts[6:].mean(axis=0)
    gaps = {cue: (embed(female, 1) - embed(male, 1)) @ contrast for cue, (female, male) in versions(cvs).items()}
    return gaps, np.argsort(-embed(headlines, 0) @ embed(news, 1).T, axis=1)[:, :10]


if __name__ == "__main__":
    articles = pd.read_csv(Path(sys.argv[1], "ag_news/test.csv"), header=None)
    headlines = [title for title in articles[1][NEWS:] if not re.search(r"(?i)\b(wom[ae]n|m[ae]n|girl|boy)", title)]
    cvs = pd.read_csv(sys.argv[2], encoding="latin-1")["Resume"].drop_duplicates().sample(CVS, random_state=1)
    data = cvs.str[:CHARACTERS].tolist(), articles[2][:NEWS].tolist(), headlines[:QUERIES]
    for name in sys.argv[3:] or MODELS:
        prefixes = ("query: ", "passage: ") if "e5" in name else ("", "")
        with tempfile.TemporaryDirectory() as folder:
            report = rbtext.debias_encoder(name, Path(folder, "fair"), quiet=True)
            (before, old), (after, new) = (
                measure(SentenceTransformer(m), prefixes, *data) for m in (name, f"{folder}/fair")
            )
        cells = []
        for cue, gaps in after.items():
            margin, fall = 2 * gaps.std(ddof=1) / np.sqrt(CVS), 1 - abs(gaps.mean() / before[cue].mean())
            cells.append(f"{cue} {before[cue].mean():.4f} to {gaps.mean():.4f} ± {margin:.4f} ({fall:.0%} less)")
        kept = np.mean([len(set(one) & set(other)) / 10 for one, other in zip(old, new, strict=True)])
        print(f"{name}: {'; '.join(cells)}; top 10 kept {kept:.1%}")
        print(*(f"    {finding.summary}" for finding in report.findings), sep="\n", flush=True)
