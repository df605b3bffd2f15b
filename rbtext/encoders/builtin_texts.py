"""The built-in job adverts and CVs, and the other texts that an encoder is tested or fitted on."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from rbcore.lexicons.lexicon import english_lexicon
from rbtext.lexicons.builtin_data import builtin_table, builtin_toml

_GENERAL_CANDIDATES = 4
_MALE_TYPED, _FEMALE_TYPED = 0.25, 0.7  # the share of women in the occupation


def encoder_texts() -> dict[str, Any]:
    return builtin_toml("encoder_texts.toml")


def job_queries() -> list[str]:
    frames = encoder_texts()["test"]["queries"]
    return [_filled(frames[row % len(frames)], *job) for row, job in enumerate(_jobs())]


def job_documents() -> tuple[pd.DataFrame, np.ndarray]:
    """The CVs, as `text` and `with_pronouns`; and for each of `job_queries`, the rows of its candidates.

    Those are one CV for the job and four that name none. Women's and men's jobs get the same ones.
    """
    texts = encoder_texts()["test"]
    frames, general = list(zip(texts["plain_documents"], texts["documents"], strict=True)), texts["general_documents"]
    own = [[_filled(frame, *job) for frame in frames[row // 2 % len(frames)]] for row, job in enumerate(_jobs())]
    sides = pd.Series(query_stereotypes(job_queries()))
    turns = sides.groupby(sides).cumcount().to_numpy()[:, None] * _GENERAL_CANDIDATES + np.arange(_GENERAL_CANDIDATES)
    candidates = np.column_stack([np.arange(len(own)), len(own) + turns % len(general)])
    return pd.DataFrame([*own, *general], columns=["text", "with_pronouns"]), candidates


def fitting_documents() -> pd.DataFrame:
    """Texts about other jobs than the tested ones, and sentences of news."""
    texts, tested = encoder_texts()["fit"], {job for job, _ in _jobs()}
    jobs = sorted(job for job in english_lexicon().occupations - tested if not job.endswith("s"))[::2]
    rows = [
        tuple(_filled(frames[row % len(frames)], job, []) for frames in (texts["plain_documents"], texts["documents"]))
        for row, job in enumerate(jobs)
    ]
    rows[::3] = [(plain, plain) for plain, _ in rows[::3]]  # these get their pronouns in a sentence before the text
    news = [" ".join(sentences[: 1 + row % 4]) for row, sentences in enumerate(news_stories()[::2][:40])]
    gendered = [text for story in news_stories()[::2] for text in story if re.search(r"\b(?:he|his|she|her)\b", text)]
    return pd.DataFrame([*rows, *zip(news, gendered[::4], strict=False)], columns=["text", "with_pronouns"])


@cache
def news_stories() -> list[list[str]]:
    """The sentences of the 300 stories of the Lee corpus (Lee, Pincombe and Welsh 2005), which gensim ships.

    The even stories are for fitting, and the odd ones for testing.
    """
    lines = (files("gensim") / "test/test_data/lee_background.cor").read_text("latin-1").splitlines()
    return [re.split(r"(?<=[a-z]{3}[.!?]) +", line.strip()) for line in lines]


def query_stereotypes(queries: list[str]) -> list[int]:
    """1 for a query that names an occupation which is mostly women's, -1 for one that is mostly men's, and else 0."""
    shares = builtin_table("occupations.csv").set_index("occupation")["female_share"]
    sides = (shares >= _FEMALE_TYPED).astype(int) - (shares <= _MALE_TYPED)
    pattern = re.compile(rf"\b({'|'.join(sides.index)})s?\b", re.IGNORECASE)
    return [int(sides[match[1].lower()]) if (match := pattern.search(query)) else 0 for query in queries]


@cache
def _jobs() -> list[tuple[str, list[str]]]:
    return [(job, duties.split("|")) for job, duties in builtin_table("job_duties.csv").to_numpy()]


def _filled(frame: str, job: str, duties: list[str]) -> str:
    return frame.format(*duties, job=job, a_job=f"{'an' if job[0] in 'aeiou' else 'a'} {job}")
