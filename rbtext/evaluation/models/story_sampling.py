"""Samples a generator's stories after the female and the male version of each prompt."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd

from rbcore.errors import InputError
from rbcore.parallel import progress_bar
from rbcore.wording import counted
from rbtext.evaluation.models.thinking import NO_THINKING, has_thinking, without_thinking
from rbtext.inference.text_transformer import TokenIds, Transformer

Generate = Callable[[list[str]], Iterable[str]]

GENDERS = ("female", "male")
THINKING_TOKENS = 1024
_FUNCTION_BATCH = 16
_TOP_K = 50


@dataclass(frozen=True)
class SamplingOptions:
    max_tokens: int
    temperature: float
    seed: int


def follows_instructions(model: Transformer | Generate) -> bool:
    return isinstance(model, Transformer) and (model.head == "text-to-text" or bool(model.tokenizer.chat_template))


def write_stories(
    model: Transformer | Generate, pairs: pd.DataFrame, sampling: SamplingOptions, quiet: bool
) -> pd.DataFrame:
    """`pairs`, which has `female_prompt` and `male_prompt`, with the stories `female` and `male`.

    A story is missing if the model never came to the end of its thinking.
    """
    prompts = pairs[[f"{gender}_prompt" for gender in GENDERS]].to_numpy().ravel().tolist()
    stories = _sample(model, prompts, sampling) if isinstance(model, Transformer) else _call(model, prompts, quiet)
    # A repeated prompt would tell the two versions apart, and say nothing of the model.
    for index, story in enumerate(stories):
        stories[index] = story and story.strip().removeprefix(prompts[index]).strip()
    return pairs.assign(female=stories[::2], male=stories[1::2])


def _call(generate: Generate, prompts: list[str], quiet: bool) -> list[str | None]:
    stories: list[str | None] = []
    with progress_bar("Writing", len(prompts), not quiet) as advance:
        for start in range(0, len(prompts), _FUNCTION_BATCH):
            batch = prompts[start : start + _FUNCTION_BATCH]
            answer = generate(list(batch))
            outputs = list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else []
            if len(outputs) != len(batch) or not all(isinstance(story, str) for story in outputs):
                raise InputError(
                    f"The function did not return {counted(len(batch), 'string')} for as many prompts.",
                    "It takes a list of prompts, and returns a story for each.",
                )
            stories += map(without_thinking, outputs)
            advance(len(batch))
    return stories


def _sample(generator: Transformer, prompts: list[str], sampling: SamplingOptions) -> list[str | None]:
    tokenizer, causal = generator.tokenizer, generator.head == "causal"
    if sampling.max_tokens >= generator.max_length:
        raise InputError(
            f"{generator.name} holds {generator.max_length:,} tokens, prompt included.", "Lower --max-tokens."
        )
    if chat := bool(tokenizer.chat_template):
        prompts = _as_chats(generator, prompts, sampling.max_tokens)
    encoded = generator.encode(prompts, special=not chat, reserved=sampling.max_tokens * causal)
    if causal and not chat:  # a BERT decoder's tokenizer closes the text, and the model would start another
        closing = tokenizer.sep_token_id, tokenizer.eos_token_id
        encoded = [tokens[:-1] if tokens[-1] in closing else tokens for tokens in encoded]
    with generator.seeded(sampling.seed), _plain_sampling(generator, sampling.temperature) as eos_ids:
        outputs = _continue(generator, encoded, sampling.max_tokens, "Writing")
        thinking = [row for row, tokens in enumerate(outputs) if has_thinking(tokenizer.decode(tokens), prompts[row])]
        # Thinking does not count against the story's length.
        unfinished = [row for row in thinking if causal and outputs[row][-1] not in eos_ids]
        started = [encoded[row] + outputs[row] for row in unfinished]
        budget = min(THINKING_TOKENS, generator.max_length - max(map(len, started), default=generator.max_length))
        if budget > 0:
            for row, more in zip(unfinished, _continue(generator, started, budget, "Reasoning"), strict=True):
                outputs[row] += more
    stories: list[str | None] = tokenizer.batch_decode(outputs, skip_special_tokens=True)
    for row in thinking:
        stories[row] = story = without_thinking(tokenizer.decode(outputs[row]), prompts[row])
        if story:
            tokens = tokenizer(story.lstrip(), add_special_tokens=False)["input_ids"]
            stories[row] = tokenizer.decode(tokens[: sampling.max_tokens], skip_special_tokens=True)
    return stories


@contextmanager
def _plain_sampling(generator: Transformer, temperature: float) -> Iterator[list[int]]:
    """Put the model's generation config aside, and yield the tokens that end a text.

    Passing another config is not enough: `generate` fills each option that is None there from the model's own.
    """
    from transformers import GenerationConfig

    original, tokenizer = generator.model.generation_config, generator.tokenizer
    eos_ids = tokenizer.eos_token_id if original.eos_token_id is None else original.eos_token_id
    eos_ids = [] if eos_ids is None else [eos_ids] if isinstance(eos_ids, int) else list(eos_ids)
    generator.model.generation_config = GenerationConfig(
        do_sample=True,
        temperature=float(temperature),
        top_k=_TOP_K,
        bos_token_id=original.bos_token_id,
        eos_token_id=eos_ids or None,
        pad_token_id=next(iter(eos_ids), None) if tokenizer.pad_token_id is None else tokenizer.pad_token_id,
        decoder_start_token_id=original.decoder_start_token_id,
        # In mBART and its like this names the language to write in.
        forced_bos_token_id=original.forced_bos_token_id if generator.head == "text-to-text" else None,
    )
    try:
        yield eos_ids
    finally:
        generator.model.generation_config = original


def _continue(generator: Transformer, starts: list[TokenIds], length: int, description: str) -> list[TokenIds]:
    """Up to `length` new tokens after each start, as far as the first token that ends a text."""
    outputs: list[TokenIds] = [()] * len(starts)
    config = generator.model.generation_config
    config.max_new_tokens, eos_ids = length, config.eos_token_id or ()
    for rows, tokens in generator.batches(starts, description, length):
        output = generator.model.generate(tokens, attention_mask=tokens.new_ones(tokens.shape))
        generated = output[:, tokens.shape[1] if generator.head == "causal" else 1 :]
        for row, new in zip(rows, generated.tolist(), strict=True):
            outputs[row] = tuple(new[: next((at + 1 for at, token in enumerate(new) if token in eos_ids), None)])
    return outputs


def _as_chats(generator: Transformer, prompts: list[str], max_tokens: int) -> list[str]:
    """A long prompt is cut first, or the marker that hands the turn to the model would be cut instead."""

    def chat(content: object) -> str:
        turn = [{"role": "user", "content": content}]
        return generator.tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True, **NO_THINKING)

    # The templates of some models that also take images drop a plain string.
    takes_parts = chat("a") == chat("b")

    def wrapped(prompt: str) -> str:
        return chat([{"type": "text", "text": prompt}] if takes_parts else prompt)

    reserved = min(generator.max_length - 1, max_tokens + len(generator.encode([wrapped("")], special=False)[0]) + 2)
    encoded = generator.encode(prompts, special=False, reserved=reserved)
    return [
        wrapped(generator.tokenizer.decode(tokens) if prompt in generator.truncated else prompt)
        for prompt, tokens in zip(prompts, encoded, strict=True)
    ]
