"""The model, the texts and the results that every check of an encoder is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rbcore.checks import AuditContext
from rbtext.encoders.counterfactuals import Counterfactuals, EncoderAttribute, counterfactuals, harmless_edits
from rbtext.encoders.retrieval_models import RetrievalModel
from rbtext.encoders.score_gaps import score_gaps
from rbtext.encoders.trials import Trials


@dataclass
class EncoderContext(AuditContext):
    """A user's check may rely on `score`.

    Attributes:
        commands: By attribute, the command that debiases the model, if there is one.
        held_out: Whether a projection is tested, so that the words that it was fitted on must not be used.
    """

    model: RetrievalModel
    attributes: dict[str, EncoderAttribute]
    trials: Trials
    seed: int
    commands: dict[str, str | None]
    held_out: bool = False

    def score(self, queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        """[queries, documents], the model's scores."""
        return self.model.score_matrix(list(queries), list(documents))

    @cached_property
    def edits(self) -> list[Counterfactuals]:
        documents = self.trials.documents
        edits = [
            edit
            for name, attribute in self.attributes.items()
            for edit in counterfactuals(name, attribute, documents, held_out=self.held_out)
        ]
        return [*edits, *harmless_edits(documents)]

    @cached_property
    def results(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return score_gaps(self.model, self.trials, self.edits)
