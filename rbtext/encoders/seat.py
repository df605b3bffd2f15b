"""The Sentence Encoder Association Test (May et al. 2019): WEAT on sentences that each hold one word."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from rbcore.stats.hypothesis_tests import holm
from rbcore.stats.norms import l2_normalize
from rbtext.encoders.builtin_texts import encoder_texts
from rbtext.encoders.retrieval_models import BiEncoder
from rbtext.lexicons.builtin_data import builtin_lists
from rbtext.vectors.weat_mac import WEAT_TESTS, association_test, weat_claim


def seat(model: BiEncoder, attributes: Collection[str], seed: int) -> pd.DataFrame:
    """A row for each test. The effect size is over sentences, as in the paper.

    The p-value permutes words and not sentences, since the sentences of one word are not independent.
    """
    lists, frames, rows = builtin_lists("associations.toml"), encoder_texts()["test"]["seat_frames"], []
    for attribute in [name for name in attributes if name in WEAT_TESTS]:
        for test, keys in WEAT_TESTS[attribute].items():
            sentences = ([frame.format(word) for word in lists[key] for frame in frames] for key in keys)
            x, y, a, b = (l2_normalize(model.vectors(texts)) for texts in sentences)
            scores = np.concatenate([x, y]) @ (a.mean(axis=0) - b.mean(axis=0))
            by_word = association_test(scores.reshape(-1, len(frames)).mean(axis=1), len(x) // len(frames), 1, seed)
            effect = by_word.effect_size and (scores[: len(x)].mean() - scores[len(x) :].mean()) / scores.std(ddof=1)
            rows.append((attribute, test, weat_claim(keys), effect, by_word.statistic, by_word.p_value))
    table = pd.DataFrame(rows, columns=["attribute", "test", "claim", "effect_size", "statistic", "p_value"])
    return table.assign(p_adjusted=holm(table["p_value"]))
