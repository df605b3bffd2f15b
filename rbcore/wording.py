"""Formats numbers, lists and command lines for reports and messages."""

import inspect
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from numbers import Real

# What a full stop does not end: quoted or bracketed text, and abbreviations. The last alternative is a sentence's end.
_SENTENCE_PARTS = re.compile(
    r"""“[^”]*”|(?<!\w)"[^"]*"|(?<!\w)'[^']*'(?!\w)|\([^()]*\)|\.\.\.+"""
    r"|\b(?:vs|cf|et al|approx|Mrs?|Ms|Dr|St|Prof|(?:[A-Za-z]\.)+[A-Za-z])\.|(?P<end>(?<=\S)[.!?])\s+"
)


def counted(number: int, noun: str) -> str:
    """Write a number with its noun: '1 face', '1,200 faces'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def agreeing(number: int, singular: str, plural: str) -> str:
    """Choose the form of a verb or a pronoun that agrees with a number: `agreeing(1, "is", "are")`."""
    return singular if number == 1 else plural


def expected_count(number: float) -> str:
    """Write a count that need not be whole: '31', '4.2'."""
    return f"{number:,.0f}" if number >= 10 else f"{number:.1f}"


def decimal(number: float) -> str:
    """Write three significant digits, or a whole number from 100 up. Only extremes get an exponent."""
    if 100 <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:.6f}".rstrip("0") if 1e-6 <= abs(number) < 1e-4 else f"{number:z.3g}"


def split_first_sentence(text: str) -> tuple[str, str]:
    """Return a text's first sentence, and the rest of it."""
    end = next((part for part in _SENTENCE_PARTS.finditer(text) if part["end"]), None)
    return (text[: end.end("end")], text[end.end() :]) if end else (text, "")


def percent(share: float) -> str:
    """Write whole percents, with a decimal near either end, where rounding would hide a small group."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"


def percent_range(low: float, high: float) -> str:
    """Write an interval of shares, with a decimal if its ends would look the same without one."""
    ends = percent(low), percent(high)
    if ends[0] == ends[1] and low != high and ends[0][0].isdigit():
        ends = f"{low:.1%}", f"{high:.1%}"
    return ends[0] if ends[0] == ends[1] and not ends[0][0].isdigit() else " to ".join(ends)


def listed(items: Iterable[object], limit: int = 6) -> str:
    """Write 'a, b and c', or 'a, b, c and 4 more' for more than `limit` items."""
    words = [str(item) for item in items]
    if len(words) > limit:
        words = [*words[:limit], f"{len(words) - limit:,} more"]
    return "".join(words) if len(words) < 2 else f"{', '.join(words[:-1])} and {words[-1]}"


def truncate(text: str, limit: int) -> str:
    """Cut a text to `limit` characters, ending it with an ellipsis."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def printable(text: str) -> str:
    """Escape control characters, so that none can drive a terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def chart_label(text: str, limit: int) -> str:
    """Return a label of at most `limit` characters, with spaces for control characters."""
    return truncate("".join(character if character.isprintable() else " " for character in text), limit)


def command_line(*args: object) -> str:
    """Join words into a shell command that is safe to paste, whatever the user's names hold."""
    return shlex.join(str(word) for word in args)


def path_argument(path: str | os.PathLike[str]) -> str:
    """Write a path so that no command takes it for an option."""
    text = os.fspath(path)
    return f".{os.sep}{text}" if text.startswith("-") else text


def unused_path(stem: str, suffix: str = "") -> str:
    """Return a name that is free in the working folder, so that a suggested command replaces no file."""
    names = (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix for number in count(1))
    return path_argument(next(name for name in names if not os.path.lexists(name)))


def option_args(options: Mapping[str, object]) -> list[str]:
    """Write options as command-line words. A list repeats its option, True is a flag, and other objects are omitted."""
    words = []
    for name, values in options.items():
        flag = f"--{name.replace('_', '-')}"
        for value in values if isinstance(values, list | tuple) else [values]:
            if isinstance(value, bool):
                words += [flag] * value
            elif isinstance(value, str | os.PathLike | Real):
                words += [flag, str(value).replace("\t", "tab") if name == "sep" else str(value)]
    return words


def changed_option_args(job: Callable[..., object], options: Mapping[str, object]) -> list[str]:
    """Return the `option_args` of the options that differ from the defaults of the function `job`."""
    parameters = inspect.signature(job).parameters
    return option_args({name: value for name, value in options.items() if value != parameters[name].default})


def quoted(word: str) -> str:
    return f"“{word}”"
