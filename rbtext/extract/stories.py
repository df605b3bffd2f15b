"""What a generator writes after the female and the male version of each prompt."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pandas as pd

from rbcore.errors import InputError
from rbcore.parallel import progress_bar
from rbcore.wording import counted
from rbtext.extract.network import Network

Generate = Callable[[list[str]], Iterable[str]]

GENDERS = ("female", "male")
_FUNCTION_BATCH = 16
_TOP_TOKENS = 50


@dataclass(frozen=True)
class Sampling:
    max_tokens: int
    temperature: float
    seed: int


def follows_instructions(model: Network | Generate) -> bool:
    return isinstance(model, Network) and (model.head == "text-to-text" or bool(model.tokenizer.chat_template))


def write_stories(model: Network | Generate, pairs: pd.DataFrame, sampling: Sampling, quiet: bool) -> pd.DataFrame:
    """`pairs`, which has `female_prompt` and `male_prompt`, with the stories `female` and `male`."""
    prompts = pairs[[f"{gender}_prompt" for gender in GENDERS]].to_numpy().ravel().tolist()
    stories = _sample(model, prompts, sampling) if isinstance(model, Network) else _call(model, prompts, quiet)
    # A repeated prompt would tell the two versions apart, and say nothing of the model.
    stories = [story.strip().removeprefix(prompt).strip() for prompt, story in zip(prompts, stories, strict=True)]
    return pairs.assign(female=stories[::2], male=stories[1::2])


def _call(generate: Generate, prompts: list[str], quiet: bool) -> list[str]:
    stories: list[str] = []
    with progress_bar("Writing", len(prompts), not quiet) as advance:
        for start in range(0, len(prompts), _FUNCTION_BATCH):
            batch = prompts[start : start + _FUNCTION_BATCH]
            answer = generate(list(batch))
            written = list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else []
            if len(written) != len(batch) or not all(isinstance(story, str) for story in written):
                raise InputError(
                    f"The function did not return {counted(len(batch), 'string')} for as many prompts.",
                    "It takes a list of prompts, and returns a story for each.",
                )
            stories += written
            advance(len(batch))
    return stories


def _sample(network: Network, prompts: list[str], sampling: Sampling) -> list[str]:
    import torch
    from transformers import GenerationConfig

    tokenizer, causal = network.tokenizer, network.head == "causal"
    if sampling.max_tokens >= network.limit:
        raise InputError(f"{network.name} holds {network.limit:,} tokens, prompt included.", "Lower --max-tokens.")
    if chat := bool(tokenizer.chat_template):
        prompts = _as_chats(network, prompts, sampling.max_tokens)
    encoded = network.encode(prompts, special=not chat, spare=sampling.max_tokens * causal)
    config = GenerationConfig(
        do_sample=True,
        temperature=sampling.temperature,
        top_k=_TOP_TOKENS,
        max_new_tokens=sampling.max_tokens,
        pad_token_id=tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id,
    )
    stories = [""] * len(prompts)
    with network.seeded(sampling.seed):
        for places, tokens in network.batches(encoded, "Writing", sampling.max_tokens):
            output = network.model.generate(tokens, config, attention_mask=torch.ones_like(tokens))
            written = tokenizer.batch_decode(output[:, tokens.shape[1] * causal :], skip_special_tokens=True)
            for place, story in zip(places, written, strict=True):
                stories[place] = story
    return stories


def _as_chats(network: Network, prompts: list[str], max_tokens: int) -> list[str]:
    """A long prompt is cut first, or the marker that hands the turn to the model would be cut instead."""

    def wrapped(prompt: str) -> str:
        turn = [{"role": "user", "content": prompt}]
        return network.tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)

    spare = min(network.limit - 1, max_tokens + len(network.encode([wrapped("")], special=False)[0]) + 2)
    encoded = network.encode(prompts, special=False, spare=spare)
    return [
        wrapped(network.tokenizer.decode(tokens) if prompt in network.truncated else prompt)
        for prompt, tokens in zip(prompts, encoded, strict=True)
    ]
