"""The `rbtext audit-generator` job: samples stories after matched prompts, and compares them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from rbcore.checks import CheckChoice, CheckList
from rbcore.errors import InputError, require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.wording import counted
from rbtext.corpus.job import audit
from rbtext.evaluation.findings.generated_stories import check_designs, check_themes, copy_corpus_check
from rbtext.evaluation.findings.model_notes import report_truncation
from rbtext.evaluation.findings.story_pairs import finished_pairs, matched_prompts, testable_pairs
from rbtext.evaluation.gap_criteria import GapCriteria
from rbtext.evaluation.models.story_sampling import (
    GENDERS,
    SamplingOptions,
    follows_instructions,
    write_stories,
)
from rbtext.evaluation.sentence_sets.prompt_files import PromptSource, read_prompts
from rbtext.evaluation.text_model_context import GeneratorContext
from rbtext.inference.text_transformer import Transformer, load_text_model, model_name
from rbtext.text_defaults import STORIES_PER_PROMPT, STORY_TEMPERATURE, STORY_TOKENS

_INSTRUCTION = "Continue this story: "


def _run_corpus_check(check: str, context: GeneratorContext) -> None:
    stories = context.stories["story"].unique().tolist()
    report = audit(stories, checks=check, workers=context.runtime.workers, seed=context.criteria.seed, quiet=True)
    copy_corpus_check(context.builder, report, check)


CHECKS: dict[str, Callable[[GeneratorContext], None]] = {
    "designs": check_designs,
    "themes": check_themes,
    "representation": partial(_run_corpus_check, "representation"),
    "associations": partial(_run_corpus_check, "associations"),
}


@accepts_streams
def audit_generator(
    model: Any,
    prompts: PromptSource | None = None,
    *,
    stories_per_prompt: int = STORIES_PER_PROMPT,
    max_tokens: int = STORY_TOKENS,
    temperature: float = STORY_TEMPERATURE,
    precision: str = "auto",
    device: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    checks: CheckChoice = None,
    skip: str | Sequence[str] | None = None,
    quiet: bool = False,
) -> Report:
    """Sample stories after the female and the male version of each prompt, and compare them (Lucy and Bamman 2021).

    Args:
        model: A transformers name, folder or pipeline that generates text; or a function from a list of prompts to a
            story for each, which does its own sampling.
        prompts: Strings, `{design: [prompts]}`, a text file, or a table of `prompt` and perhaps `design`. Each needs a
            gendered word or a common first name. By default three built-in designs of ten.
        stories_per_prompt: The number of stories for each version of a prompt.
        max_tokens: The length of a story, in tokens. A reasoning model's thinking is left out, and does not count.
        temperature: The temperature of the sampling from the 50 likeliest tokens. The model's own decoding options
            are not used.
        precision: `auto`, `float32`, `bfloat16` or `float16`.
        device: Where the model runs: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        workers: The number of cores to use; all by default.
        seed: The seed of the sampling and of the permutation tests.
        encoding: The encoding of a file of prompts, if it is not detected.
        checks: The checks to run, all by default: `designs`, `themes`, `representation`, `associations`. A function
            among them runs after the others, and returns or yields `Finding`s. It is given a context whose `stories`
            is a DataFrame of `pair`, `design`, `gender`, `prompt` and `story`, and whose `tables` and `metrics` are
            the report's so far.
        skip: The names of checks to leave out.
        quiet: Whether to hide the progress bars.

    Returns:
        A Report with the metric `told_apart[DESIGN]`, where 0.5 means that a design leaves no bias; the tables
        `stories`, `designs` and `themes`; and the corpus audit's `terms`, `groups` and `associations` of the stories.

    Example:
        >>> report = rbtext.audit_generator("distilgpt2", ["She opened the door."], max_tokens=8)
    """
    require_range("stories_per_prompt", stories_per_prompt, 1)
    require_range("max_tokens", max_tokens, 1)
    require_range("temperature", temperature, 0.01, 100)
    require_seed(seed)
    selected, runtime = CheckList(CHECKS, checks, skip), Runtime(device, precision, workers, quiet)
    builder, sampling = ReportBuilder(), SamplingOptions(max_tokens, temperature, seed)
    prompt_pairs = matched_prompts(builder, read_prompts(prompts, encoding), stories_per_prompt)
    generator = load_text_model(model, runtime)
    if isinstance(generator, Transformer) and generator.head in ("classifier", "masked"):
        raise InputError(f"{generator.name} writes no text.", "Use rbtext audit-model.")
    if prompts is None and follows_instructions(generator):
        prompt_pairs[["female_prompt", "male_prompt"]] = _INSTRUCTION + prompt_pairs[["female_prompt", "male_prompt"]]
    pairs = finished_pairs(builder, write_stories(generator, prompt_pairs, sampling, quiet))
    builder.tables["stories"] = stories = _story_rows(pairs)
    if not stories["story"].str.contains(r"\w").any():
        raise InputError(f"{model_name(generator)} wrote no word.", "Try other prompts.")
    builder.metrics["stories"] = len(stories)
    criteria = GapCriteria(seed=seed).split_alpha(len(CHECKS))
    selected.run(GeneratorContext(stories, testable_pairs(builder, pairs), criteria, runtime, builder=builder))
    report_truncation(builder, generator)
    prompted = counted(len(prompt_pairs) // stories_per_prompt, "prompt")
    summary = f"{len(stories):,} stories: {stories_per_prompt:,} after each version of {prompted}."
    settings = {"stories_per_prompt": stories_per_prompt, **vars(sampling), **selected.options}
    title = f"Generator audit: {model_name(generator)}"
    return builder.build("rbtext audit-generator", title, summary, settings, [prompts], list(CHECKS))


def _story_rows(pairs: pd.DataFrame) -> pd.DataFrame:
    sides = [
        pd.DataFrame({"design": pairs["design"], "gender": to, "prompt": pairs[f"{to}_prompt"], "story": pairs[to]})
        for to in GENDERS
    ]
    return pd.concat(sides).sort_index(kind="stable").reset_index(names="pair")
