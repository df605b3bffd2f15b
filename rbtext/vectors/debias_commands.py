"""Builds the debiasing commands that a report suggests."""

import os
from collections.abc import Callable, Mapping, Sequence

from msgspec import structs

from rbcore.report.builder import ReportBuilder
from rbcore.wording import command_line, option_args, path_argument, unused_path
from rbtext.lexicons.attribute_words import AttributeWords


def debias_command(vectors: object, attributes: Sequence[AttributeWords], options: Mapping[str, object]) -> str | None:
    """The `rbtext debias` command, or None if the vectors or an attribute are in memory only."""
    if not (isinstance(vectors, str | os.PathLike) and all(each.source for each in attributes)):
        return None
    stem = "-".join(map(str, filter(None, ["debiased", *(each.name for each in attributes), options.get("method")])))
    args = option_args({"attribute": [each.source for each in attributes], **options, "out": unused_path(stem)})
    return command_line("rbtext", "debias", path_argument(vectors), unused_path(stem, ".bin"), *args)


def merge_commands(
    builder: ReportBuilder, by_attribute: Mapping[str, str | None], joint: Callable[[list[str]], str | None]
) -> None:
    """Give the findings on several attributes one `joint` command, because each one's own leaves the others' bias."""
    suggested = {finding.command for finding in builder.findings if finding.command} & set(by_attribute.values())
    if len(suggested) > 1:
        command = joint([name for name, own in by_attribute.items() if own in suggested])
        builder.findings[:] = [
            structs.replace(finding, command=command) if finding.command in suggested else finding
            for finding in builder.findings
        ]
