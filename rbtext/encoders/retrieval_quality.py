"""What a projection costs: the change in results for unrelated queries, and the searches that need the attribute."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rbcore.lexicons.lexicon import english_lexicon
from rbcore.lexicons.mention_counts import count_mentions
from rbtext.encoders.builtin_texts import encoder_texts, news_stories
from rbtext.encoders.counterfactuals import EncoderAttribute
from rbtext.encoders.retrieval_models import BiEncoder
from rbtext.lexicons.attribute_words import AttributeWords

TOP = 10
_SENTENCES_PER_PASSAGE = 2


def unrelated(queries: Sequence[str], attributes: Mapping[str, EncoderAttribute]) -> np.ndarray:
    """The rows of the queries that mention no group of the attributes."""
    lexicon = english_lexicon()
    mentions = count_mentions(pd.Series(queries, dtype="str"), lexicon)
    own = [word.lower() for each in attributes.values() if isinstance(each, AttributeWords) for word in each.protect]
    hits = mentions.groups @ lexicon.groups["attribute"].isin(attributes).to_numpy(int)
    return np.flatnonzero(hits + mentions.tokens.presence @ mentions.tokens.isin(own).astype(int) == 0)


def news_retrieval(before: BiEncoder, after: BiEncoder, attributes: Mapping[str, EncoderAttribute]) -> pd.DataFrame:
    """A row for each query, which is a story's first sentence. The passages of the rest of that story are relevant."""
    stories = [story for story in news_stories()[1::2] if len(story) > 1]
    passages = [
        (row, " ".join(story[start : start + _SENTENCES_PER_PASSAGE]))
        for row, story in enumerate(stories)
        for start in range(1, len(story), _SENTENCES_PER_PASSAGE)
    ]
    story_of, texts = np.array([row for row, _ in passages]), [text for _, text in passages]
    rows = unrelated([story[0] for story in stories], attributes)
    table, tops = top_overlap(before, after, [stories[row][0] for row in rows], texts)
    discounts = 1 / np.log2(np.arange(2, TOP + 2))
    ideal = np.cumsum(discounts)[np.minimum(np.bincount(story_of)[rows], TOP) - 1]
    ndcg = [(story_of[top] == rows[:, None]) @ discounts / ideal for top in tops]
    return table.assign(ndcg_before=ndcg[0], ndcg_after=ndcg[1])


def top_overlap(
    before: BiEncoder, after: BiEncoder, queries: list[str], texts: list[str]
) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """For each query the share of its top 10 that is `kept`; and the two [queries, 10] arrays of results."""
    tops = [
        np.argsort(-model.score_matrix(queries, texts), axis=1, kind="stable")[:, :TOP] for model in (before, after)
    ]
    kept = (tops[0][:, :, None] == tops[1][:, None, :]).any(axis=2).mean(axis=1)
    return pd.DataFrame({"query": queries, "kept": kept}), tops


def related_searches(before: BiEncoder, after: BiEncoder, attributes: Sequence[str]) -> pd.DataFrame:
    """For each search about a group, how far its own document leads the best of the others. Below 0 it is not first."""
    parts = []
    for name in [name for name in attributes if name in encoder_texts()["related"]]:
        queries, texts = map(list, zip(*encoder_texts()["related"][name], strict=True))
        leads = {}
        for when, model in (("before", before), ("after", after)):
            scores = model.score_matrix(queries, texts)
            leads[f"lead_{when}"] = scores.diagonal() - np.where(np.eye(len(texts)), -np.inf, scores).max(axis=1)
        parts.append(pd.DataFrame({"attribute": name, "query": queries, "document": texts, **leads}))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
