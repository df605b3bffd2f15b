"""The occupations, roles, traits and themes by which a group can be portrayed, and the sentiment of words."""

import csv
from functools import cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.word_table import WordTable
from rbtext.lexicons.builtin_data import builtin_sections

_RELATIVE = "someone's relative"
NEGATIVE, POSITIVE = "negative wording", "positive wording"


class PortrayalWords:
    """What is counted near a mention. A concept is an occupation with its plural, a theme with its words, and so on.

    Attributes:
        concepts: `concept` and `kind`: `sentiment`, `theme`, `work`, `occupation`, `role` or `trait`.
        is_own_vocabulary: [concepts, attributes], whether the concept only restates the attribute.
        words, numbers: The words, and by word its row in those and in the arrays below.
            Row 0 stands for all other words.
        theme, work, single: The word's concepts of these kinds, or -1. `single` is an occupation, a role or a trait.
        valence: Its sentiment in VADER (Hutto and Gilbert 2014), from -4 to 4. Identity terms have none.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        lists = builtin_sections("portrayals.toml")
        nouns = dict.fromkeys(sorted(lexicon.roles), "role") | dict.fromkeys(sorted(lexicon.occupations), "occupation")
        lemmas = {word: _singular(word, nouns) for word in nouns}
        kinds = dict.fromkeys(lists["words"]["traits"], "trait") | {lemma: nouns[lemma] for lemma in lemmas.values()}
        kinds[_RELATIVE], kin = "role", dict.fromkeys(lists["words"]["kin"], _RELATIVE)
        rows = [
            *((name, "sentiment") for name in (NEGATIVE, POSITIVE)),
            *((name, "theme") for name in lists["themes"]),
            *((name.replace("_", " "), "work") for name in lists["work"]),
            *kinds.items(),
        ]
        self.concepts = pd.DataFrame(rows, columns=["concept", "kind"], dtype="str")
        index = {row: number for number, row in enumerate(rows)}
        theme = {word: index[name, "theme"] for name, words in lists["themes"].items() for word in words}
        work = {w: index[name.replace("_", " "), "work"] for name, words in lists["work"].items() for w in words}
        single = {word: index[lemma, kinds[lemma]] for word, lemma in ({w: w for w in kinds} | lemmas | kin).items()}
        identity = set().union(*lexicon.attribute_words.values())
        valences = {word: value for word, value in _vader_valences().items() if word not in identity}
        classes = [lists["words"][name] for name in ("negators", "linking", "oblique")]
        words = ["", *dict.fromkeys(chain(theme, single, valences, *classes))]
        self.words, self.numbers = (
            pd.Index(words, dtype="str"),
            WordTable({word: row for row, word in enumerate(words)}),
        )
        self.theme, self.single = (np.array([table.get(word, -1) for word in words]) for table in (theme, single))
        self.work = np.array([work.get(lemmas.get(word, ""), -1) for word in words])
        self.valence = np.array([valences.get(word, 0.0) for word in words])
        self.is_plural = np.array([lemmas.get(word, word) != word for word in words])
        self.is_kin = self.words.isin(kin)
        self.is_trait = np.array([kinds.get(word) == "trait" for word in words])
        self.negates, self.links, self.is_oblique = map(self.words.isin, classes)
        self.is_own_vocabulary = np.array(
            [
                self.concepts["concept"].str.replace(" ", "_").isin([*own, *lists["own_vocabulary"].get(attribute, ())])
                for attribute in lexicon.attributes
                for own in [lexicon.attribute_words[attribute]]
            ]
        ).T


def _singular(word: str, nouns: dict[str, str]) -> str:
    forms = word[:-1], word[:-2], word[:-3] + "y", word[:-3] + "fe", word[:-3] + "f"
    return next((form for form in forms if form in nouns), word) if word.endswith("s") else word


@cache
def _vader_valences() -> dict[str, float]:
    """The package is not imported, as that would import requests."""
    package = find_spec("vaderSentiment")
    assert package is not None and package.origin is not None
    lines = Path(package.origin).with_name("vader_lexicon.txt").read_text("utf-8").splitlines()
    rows = csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    return {word: float(value) for word, value, *_ in rows if word.isalpha() and len(word) > 2}
