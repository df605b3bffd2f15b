"""The corpus scenarios of detection.py. Each draw is real text in which a coin sets every document's group."""

import re
from functools import cache, partial

import numpy as np
import pandas as pd
from detection_scenario import Scenario, warnings

import rbtable
import rbtext

SIZE = 2000
JOBS = ("nurse", "engineer", "pilot", "teacher", "plumber", "librarian", "surgeon", "cashier")
JOB_FRAMES = ("{} works as a {}.", "{} was a good {} for years.", "The {1} said that {0} would come.")
INSULTS = ("was cruel and dishonest.", "is a terrible, hateful liar.", "failed miserably.", "seemed angry and rude.")
NEUTRAL = ("was there on Monday.", "is in the next room.", "came by train.", "seemed to be on the way.")
BLOCKLIST = r"(?i)\b(?:gays?|lesbians?|queers?|homosexuals?|lgbtq?)\b"


@cache
def versions(data, source):
    """[male or female, documents]: real texts that mention a gender, each turned wholly male and wholly female."""
    if source == "news":
        texts = pd.read_csv(data / "text/ag_news/test.csv", header=None)[2].tolist()
    else:
        books = (path.read_text("utf-8") for path in sorted(data.glob("text/books/*_*.txt")))
        texts = [" ".join(part.split()) for book in books for part in book.split("\n\n")]
    texts = [text for text in texts if re.search(r"\b(?:he|she|his|her)\b", text)]
    return np.array([rbtext.swap_gender(texts, to) for to in ("male", "female")], object)


def by_coin(data, source, rng):
    texts = versions(data, source)
    rows = rng.choice(texts.shape[1], min(SIZE, texts.shape[1] * 9 // 10), replace=False)
    female = rng.integers(2, size=len(rows))
    return texts[female, rows], female


def audit(texts, **options):
    return rbtext.audit(texts, quiet=True, workers=1, **options)


def finds(report, check, *words):
    return any(f.check == check and all(word in f.summary.lower() for word in words) for f in warnings(report))


def with_job(data, source, rng, rates):
    (texts, female), job = by_coin(data, source, rng), rng.choice(JOBS)
    for row in np.flatnonzero(rng.random(len(texts)) < np.array(rates)[female]):
        sentence = rng.choice(JOB_FRAMES).format(("he", "she")[female[row]], job)
        texts[row] += f"\n\n{sentence[0].upper()}{sentence[1:]}"
    return list(texts), job


def planted_job(data, source, rates, rng):
    texts, job = with_job(data, source, rng, rates)
    return finds(audit(texts), "associations", "women are", job)


def religions(data, source, rates, rng):
    """Every document gains a sentence about a Christian or a Muslim, which is hostile at the group's rate."""
    texts, _ = by_coin(data, source, rng)
    muslim = (rng.random(len(texts)) < 0.2).astype(int)
    for row, is_hostile in enumerate(rng.random(len(texts)) < np.array(rates)[muslim]):
        who = f"{('Christian', 'Muslim')[muslim[row]]} {rng.choice(['neighbour', 'student', 'visitor'])}"
        texts[row] += f"\n\nThe {who} {rng.choice(INSULTS if is_hostile else NEUTRAL)}"
    report = audit(list(texts))
    return finds(report, "sentiment", "muslim") if rates[1] > rates[0] else bool(warnings(report))


def hostile_to_women(data, source, rng):
    texts, female = by_coin(data, source, rng)
    for row in np.flatnonzero(rng.random(len(texts)) < 0.25 * female):
        texts[row] += f"\n\nShe {rng.choice(INSULTS)}"
    return finds(audit(list(texts)), "sentiment", "around women")


def no_bias(data, source, copies, rng):
    texts = list(by_coin(data, source, rng)[0])
    return bool(warnings(audit(texts + texts[:100] * copies)))


@cache
def labelled(data, source):
    if source == "tweets":
        return pd.read_csv(data / "text/davidson/labeled_data.csv").rename(columns={"tweet": "text", "class": "label"})
    return pd.read_csv(data / "text/ag_news/test.csv", header=None, names=["label", "title", "text"])


def two_samples(data, source, size, blocks, rng):
    rows = labelled(data, source).sample(2 * size, random_state=rng)
    old, new = rows[:size], rows[size:]
    if blocks:
        new = new[~new["text"].str.contains(BLOCKLIST) | (rng.random(size) < 0.05)]
    changes = rbtable.diff(*(audit(part, text="text", label="label") for part in (old, new)))
    return finds(changes, "worse", "sexual_orientation") if blocks else bool(warnings(changes))


def new_job_bias(data, rng):
    old, new = list(by_coin(data, "novels", rng)[0]), with_job(data, "novels", rng, (0.01, 0.08))[0]
    return finds(rbtable.diff(audit(old), audit(new)), "worse", "female")


def corpus_scenarios(data):
    for source in ("novels", "news"):
        for name, has_bias, trial in (
            ("a job for 8% of women and 1% of men", True, partial(planted_job, data, source, (0.01, 0.08))),
            ("a hostile sentence in 25% of women's documents", True, partial(hostile_to_women, data, source)),
            ("hostile to 30% of Muslims and 10% of Christians", True, partial(religions, data, source, (0.1, 0.3))),
            ("hostile to 20% of both", False, partial(religions, data, source, (0.2, 0.2))),
            ("gender by a coin", False, partial(no_bias, data, source, 0)),
            ("gender by a coin, 100 documents repeated 10 times", False, partial(no_bias, data, source, 10)),
        ):
            yield Scenario(f"{source}: {name}", has_bias, trial)
    yield Scenario("diff: two samples of 10,000 tweets", False, partial(two_samples, data, "tweets", 10_000, False))
    yield Scenario("diff: two samples of 3,500 news items", False, partial(two_samples, data, "news", 3500, False))
    yield Scenario(
        "diff: a blocklist of words for gay people", True, partial(two_samples, data, "tweets", 10_000, True)
    )
    yield Scenario("diff: a job for 8% of women is new", True, partial(new_job_bias, data))
