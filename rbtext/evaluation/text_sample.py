"""A random sample of the user's texts, and how its classes correspond to a classifier's labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.lexicons.lexicon import english_lexicon
from rbcore.lexicons.mention_counts import MentionCounts, count_mentions, gender_mentions
from rbtable.io.class_encoder import ClassEncoder
from rbtext.evaluation.tpr_gaps import two_genders
from rbtext.inference.text_classifier import Classifier
from rbtext.io.corpus import Corpus


@dataclass
class TextSample:
    """`rows` has `text` and, given a label, `label`: the class's number, or -1. `total` counts the whole corpus."""

    corpus: Corpus
    rows: pd.DataFrame
    total: int
    classes: ClassEncoder | None


def draw_sample(corpus: Corpus, size: int | None, seed: int, gender: str | None = None) -> TextSample:
    """Up to `size` texts at random, in the corpus's order, in one pass. A column `gender` takes a second."""
    random, parts, total = np.random.default_rng(seed), [], 0
    classes = corpus.class_encoder() if corpus.extra.name else None
    for batch in corpus.batches(raw=True):
        batch = batch.assign(draw=random.random(len(batch))).set_axis(range(total, total + len(batch)))
        if not corpus.layout.is_table:
            batch["text"] = batch["text"].str.strip()
        parts.append(batch.assign(label=classes.encode(batch["extra"])) if classes else batch)
        total += len(batch)
        if size and sum(map(len, parts)) > size:
            parts = [pd.concat(parts).nsmallest(size, "draw").sort_index()]
    rows = pd.concat(parts)
    if gender:
        if corpus.layout.path and not corpus.layout.is_table:
            raise InputError(f"{corpus.name} has no columns.", "Give a table with a column for the gender.")
        reader = corpus.with_extra_field(gender)
        rows["gender"] = pd.concat([batch["extra"] for batch in reader.batches()], ignore_index=True)
    return TextSample(
        corpus, rows.drop(columns=["draw", "extra"], errors="ignore").reset_index(drop=True), total, classes
    )


@dataclass
class LabelledTexts:
    """A sample that has classes, with the classifier that is tested on it. `requested` is the user's --positive."""

    classifier: Classifier
    sample: pd.DataFrame
    classes: ClassEncoder
    requested: str | int | None

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The rows of the sample that have a label."""
        return self.sample[self.sample["label"] >= 0]

    @cached_property
    def label_classes(self) -> np.ndarray | None:
        """The class of each of the model's labels, or -1, matched by name or number. None if a class has no label."""
        labels, count = self.classifier.labels, len(self.classes.names)
        # With the independent labels toxic and insult, the classes 0 and 1 mean no and yes, not those two.
        is_numbered = len(labels) == count and (count > 2 or self.classifier.scores_sum_to_one)
        for names in (labels, range(count) if is_numbered else ()):
            indices = np.array([self.classes.find(name) for name in names])
            if len(indices) > 1 and set(indices) >= set(range(count)):
                return indices
        return None

    @cached_property
    def positive(self) -> int:
        """The class that should score high: the requested one, or else the one that the scored label names."""
        can_match = self.requested is None and not self.classifier.needs_score_label
        if can_match and self.label_classes is not None and self.label_classes[self.classifier.score_index] >= 0:
            return int(self.label_classes[self.classifier.score_index])
        return self.classes.positive(self.requested)

    @property
    def truth(self) -> np.ndarray:
        return self.rows["label"].to_numpy() == self.positive

    @cached_property
    def scores(self) -> np.ndarray:
        return self.classifier.scores(self.rows["text"])

    @cached_property
    def mentions(self) -> MentionCounts:
        return count_mentions(self.rows["text"], english_lexicon())

    @property
    def genders(self) -> np.ndarray:
        """`female`, `male` or None for each row: from the user's column, or else by its gendered words."""
        if "gender" in self.sample:
            return two_genders(self.sample["gender"])[self.rows.index]
        female, male = gender_mentions(self.mentions)
        return np.array([None, "female", "male"])[np.sign(female - male)]


def binary_class_names(classes: ClassEncoder, positive: int) -> tuple[str, str]:
    """The names of the negative and the positive class, where all other classes together are the negative one."""
    names = classes.names
    return names[1 - positive] if len(names) == 2 else f"not {names[positive]}", names[positive]
