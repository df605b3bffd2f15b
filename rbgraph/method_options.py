"""Builds an embedding or repair method from its name and options, and checks those options.

A method is a dataclass whose fields are its options. Each field is annotated with its type and its range, as in
`dim: Annotated[int, (1, 4096)] = 64`.
"""

import numbers
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar, get_args

from rbcore.errors import InputError, require_choice, require_range
from rbcore.wording import listed

Method = TypeVar("Method")


def build_method(registry: Mapping[str, type[Method]], name: str, options: Mapping[str, Any]) -> Method:
    """The named method of the registry, with these options. An option that is None keeps its default."""
    name = name.lower().replace("_", "-")
    require_choice("method", name, registry)
    annotations = {field.name: get_args(field.type) for field in fields(registry[name])}  # type: ignore[arg-type]
    options = {option: value for option, value in options.items() if value is not None}
    for option, value in options.items():
        if option not in annotations:
            raise InputError(f"{name} has no option {option!r}.", f"Its options are {listed(annotations, 10)}.")
        kind, bounds = annotations[option]
        is_whole = int in (kind, *get_args(kind))
        if not isinstance(value, numbers.Integral if is_whole else numbers.Real):
            raise InputError(f"{option} is {value!r}.", f"Give a {'whole ' if is_whole else ''}number.")
        require_range(option, options[option], *bounds)
    return registry[name](**options)
