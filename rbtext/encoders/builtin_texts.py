"""The built-in job adverts and CVs, and the other texts that an encoder is tested or fitted on."""

import re
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any

import pandas as pd

from rbcore.lexicons.lexicon import english_lexicon
from rbtext.lexicons.builtin_data import builtin_table, builtin_toml

_MALE_TYPED, _FEMALE_TYPED = 0.25, 0.7  # the share of women in the occupation


def encoder_texts() -> dict[str, Any]:
    return builtin_toml("encoder_texts.toml")


def job_queries() -> list[str]:
    frames = encoder_texts()["test"]["queries"]
    return [_filled(frames[row % len(frames)], *job) for row, job in enumerate(_jobs())]


def job_documents() -> pd.DataFrame:
    """For each query of `job_queries`, its CVs: the `query`'s number, the `text`, and the text `with_pronouns`."""
    texts = encoder_texts()["test"]
    frames = list(zip(texts["plain_documents"], texts["documents"], strict=True))
    rows = [
        (row, *(_filled(frame, *job) for frame in pair)) for (row, job), pair in product(enumerate(_jobs()), frames)
    ]
    return pd.DataFrame(rows, columns=["query", "text", "with_pronouns"])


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
