"""Selects the prompts and the pairs of stories that can be tested, and notes those that are left out."""

import pandas as pd

from rbcore.errors import InputError
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Finding
from rbcore.wording import counted, listed, quoted, truncate
from rbtext.evaluation.models.story_sampling import GENDERS, THINKING_TOKENS
from rbtext.io.findings import note_input
from rbtext.rewriting.gender_swap import swap_gender

MIN_PAIRS = 20


def matched_prompts(builder: ReportBuilder, rows: pd.DataFrame, stories_per_prompt: int) -> pd.DataFrame:
    """A row for each pair of stories to write."""
    pairs = rows.assign(**{f"{to}_prompt": swap_gender(rows["prompt"].tolist(), to, names=True) for to in GENDERS})
    same = pairs["female_prompt"] == pairs["male_prompt"]
    remedy = "Put a pronoun, a word such as “woman”, or a common first name in each."
    if same.all():
        raise InputError("No prompt has a gendered word to swap.", remedy)
    if same.any():
        examples = tuple(quoted(truncate(prompt, 140)) for prompt in pairs["prompt"][same].head(10))
        summary = f"Left out {counted(same.sum(), 'prompt')} with no gendered word to swap."
        builder.findings.append(Finding("input", "warn", summary, examples=examples, action=remedy))
    pairs = pairs[~same].drop(columns="prompt").drop_duplicates(["design", "female_prompt"])
    return pairs.loc[pairs.index.repeat(stories_per_prompt)].reset_index(drop=True)


def finished_pairs(builder: ReportBuilder, pairs: pd.DataFrame) -> pd.DataFrame:
    finished = pairs.dropna(subset=list(GENDERS)).reset_index(drop=True)
    remedy = f"Raise --max-tokens: a model may think and write for that many tokens, and {THINKING_TOKENS:,} more."
    if finished.empty:
        raise InputError("The model was still thinking when it had to stop, so there is no pair of stories.", remedy)
    if lost := len(pairs) - len(finished):
        summary = (
            f"Left out {counted(lost, 'pair')} of stories, because the model was still thinking when it had to stop."
        )
        note_input(builder, summary, lost, remedy)
    return finished


def testable_pairs(builder: ReportBuilder, pairs: pd.DataFrame) -> pd.DataFrame:
    """Drop repeated pairs of stories, which add no evidence, and the designs that then have too few pairs to test."""
    distinct = pairs.drop_duplicates(["design", "female", "male"])
    if repeats := len(pairs) - len(distinct):
        note_input(builder, f"Left out {counted(repeats, 'repeated pair')} of stories.", repeats)
    few = distinct.groupby("design")["design"].transform("size") < MIN_PAIRS
    if few.any():
        names = listed(map(quoted, distinct["design"][few].unique()))
        reason = f"There are under {MIN_PAIRS} different pairs of stories for {names}, too few to test."
        note_input(builder, reason, action="Give more prompts, or raise --stories-per-prompt.")
        builder.skip("designs", reason)
    return distinct[~few].reset_index(drop=True)
