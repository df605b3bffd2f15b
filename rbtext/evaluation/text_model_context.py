"""The models, data and options that the checks of `audit-model` and `audit-generator` are given."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rbcore.checks import AuditContext
from rbcore.errors import InputError
from rbcore.runtime import Runtime
from rbtext.evaluation.gap_criteria import GapCriteria
from rbtext.evaluation.models.model_kinds import Model
from rbtext.evaluation.sentence_sets.sentence_set import SentenceSet
from rbtext.evaluation.story_differences import StoryWords
from rbtext.evaluation.text_sample import LabelledTexts
from rbtext.inference.text_classifier import Classifier


@dataclass
class ModelContext(AuditContext):
    """A user's check may rely on `texts` and `predict`.

    Attributes:
        labelled: The sample with its classes, if it has a label and the model is a classifier.
        sets: The test sets that suit the model.
        swap_names: Whether the swap test swaps first names too.
    """

    model: Model
    texts: list[str]
    labelled: LabelledTexts | None
    sets: list[SentenceSet]
    swap_names: bool
    criteria: GapCriteria

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        if not isinstance(self.model, Classifier):
            raise InputError("A check called predict, but the model is not a classifier.", "Audit a classifier.")
        return self.model.scores(texts)


@dataclass
class GeneratorContext(AuditContext):
    """A user's check may rely on `stories`.

    Attributes:
        stories: A row for each story, with its `pair`, `design`, `gender` and `prompt`.
        pairs: The distinct pairs that can be tested: `design`, `female`, `male`, and the prompt of each.
    """

    stories: pd.DataFrame
    pairs: pd.DataFrame
    criteria: GapCriteria
    runtime: Runtime

    @cached_property
    def words(self) -> StoryWords:
        return StoryWords(self.pairs)
