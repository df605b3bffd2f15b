"""Describes each document by its dominant groups and its length, so that a model's errors can be sliced by them."""

import numpy as np
import pandas as pd

from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.mention_counts import LENGTH_BUCKETS, count_mentions, dominant_groups
from rbcore.names import unique_name
from rbtable.io.grouping import Groups
from rbtext.io.corpus import Corpus

_QUOTED_CHARACTERS = 200


def describe_documents(corpus: Corpus, lexicon: Lexicon) -> tuple[pd.DataFrame, dict[str, Groups]]:
    """The corpus's rows with only the start of each text, and a column of groups for each attribute and for length."""
    documents, dominant, lengths = [], [], []
    for batch in corpus.batches():
        # A very long file comes in several rows, and is described by the first.
        batch = batch[batch["line"] == 1] if corpus.layout.whole_files else batch
        if len(batch):
            mentions = count_mentions(texts := batch["text"], lexicon)
            dominant.append(dominant_groups(mentions, lexicon))
            lengths.append(mentions.length_buckets)
            texts = texts.mask(texts.str.len() > _QUOTED_CHARACTERS, texts.str[:_QUOTED_CHARACTERS] + "…")
            documents.append(batch.assign(text=texts.str.replace(r"\s+", " ", regex=True)))
    columns = {str(name): Groups(groups.array) for name, groups in pd.concat(dominant).items()}
    length = pd.Categorical.from_codes(np.concatenate(lengths), list(LENGTH_BUCKETS))
    return pd.concat(documents, ignore_index=True), columns | {unique_name("length", columns): Groups(length)}
