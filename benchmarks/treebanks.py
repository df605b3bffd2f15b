"""Check the gender terms of the built-in lexicons against Universal Dependencies treebanks.

    python benchmarks/treebanks.py FILE.conllu ...

Each sentence is audited as a document, so the language is detected as a user's would be. A group's precision is the
share of its counted sentences in which the treebank has a word of that gender, which is one of the group's terms and,
if a pronoun, singular and not impersonal. Chinese has no gender feature: there the term must be a word of the
treebank's segmentation, or the start or end of a noun. Recall is that of the third-person singular subject pronouns.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd

import rbtext

GENDERS = {"female": "Fem", "male": "Masc"}
PRONOUNS = {"female": {"sie", "ella", "ela", "elle", "她"}, "male": {"er", "él", "ele", "il", "他"}}


def sentences(path):
    for block in path.read_text("utf-8").split("\n\n"):
        rows = [line.split("\t") for line in block.splitlines() if line[:1].isdigit()]
        text = next((line[9:] for line in block.splitlines() if line.startswith("# text = ")), None)
        if text:
            yield text, [(row[1].lower().lstrip("-").removeprefix("t-"), row[3], row[5], row[7]) for row in rows]


def agrees(word, terms, group, is_chinese):
    form, tag, features, relation = word
    if is_chinese:
        return form in terms or (tag in ("NOUN", "PROPN") and any(len(term) > 1 and term in form for term in terms))
    is_other_gender = "Gender=" in features and f"Gender={GENDERS[group]}" not in features
    if form in PRONOUNS[group]:
        return not (is_other_gender or "Number=Plur" in features or "Polite" in features or "expl" in relation)
    return form in terms and not (is_other_gender and tag == "NOUN" and form != "mädchen")


def counted_groups(texts):
    """The audit of all the sentences, its gender terms, and by group the sentences that count for it."""
    report = rbtext.audit(texts, checks="lexicon", quiet=True)
    terms = report.tables["terms"].query("attribute == 'gender' and counted > 0")
    pattern, rows = "|".join(term if term > "\u3000" else rf"\b{term}\b" for term in terms["term"]), defaultdict(set)
    for row in [row for row, text in enumerate(texts) if re.search(pattern, text.lower())]:
        found = rbtext.audit([texts[row]], checks="duplicates", quiet=True, workers=1).tables["terms"]
        for group in found.query("attribute == 'gender' and counted > 0")["group"]:
            rows[group].add(row)
    return report, terms, rows


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        texts, words = zip(*sentences(path), strict=True)
        report, terms, rows = counted_groups(list(texts))
        language = report.tables["languages"].iloc[0]
        figures = []
        for group in GENDERS:
            own = set(terms.query("group == @group")["term"])
            right = pd.Series(
                [any(agrees(w, own, group, path.name[:2] == "zh") for w in words[r]) for r in rows[group]]
            )
            subjects = [
                row
                for row, sentence in enumerate(words)
                if any(w[0] in PRONOUNS[group] and "nsubj" in w[3] and agrees(w, own, group, False) for w in sentence)
            ]
            found = sum(row in rows[group] for row in subjects)
            figures.append(f"{group}: precision {right.sum()} of {len(right)}, recall {found} of {len(subjects)}")
        print(f"{path.name}: {language['share']:.0%} called {language['language']}; {'; '.join(figures)}")
