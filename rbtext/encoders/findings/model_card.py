"""The model card of a debiased encoder."""

import json
from collections.abc import Sequence
from pathlib import Path

from rbcore.report.content import Finding
from rbcore.wording import listed
from rbtable.reports.dataset_card import escape_markdown
from rbtext.vectors.projection import IN_MODEL_FOLDER

_METHODS = {"hard": "hard debiasing (Liang et al. 2020)", "leace": "LEACE (Belrose et al. 2023)"}


def model_card(
    base: str,
    attributes: Sequence[str],
    method: str,
    directions: int,
    prefixes: tuple[str, str],
    findings: list[Finding],
) -> str:
    """Markdown with YAML front matter. It holds no path and none of the user's texts, as a card is published."""
    is_local = Path(base).exists()
    name = Path(base).name if is_local else base
    front = ["library_name: sentence-transformers", "pipeline_tag: sentence-similarity"]
    front += [] if is_local else [f"base_model: {json.dumps(base)}"]
    measured = [
        f"- {escape_markdown(finding.summary)}" for finding in findings if finding.check not in ("input", "reading")
    ]
    usage = f" Start queries with {prefixes[0]!r} and documents with {prefixes[1]!r}." * any(prefixes)
    lines = [
        *("---", *front, "---", ""),
        f"# {escape_markdown(name)}, debiased for {escape_markdown(listed(attributes))}",
        "",
        f"This is {escape_markdown(name)} with one more linear layer, which removes {directions} of its directions "
        f"by {_METHODS[method]}. It was made with repbias, loads with `SentenceTransformer(folder)`, and keeps the "
        f"licence of the original. {escape_markdown(usage)}".rstrip(),
        "",
        f"Its vectors do not match those of the original. `{IN_MODEL_FOLDER}` converts vectors that are in an "
        "index: apply it with `rbtext.Projection`, and scale them to length 1 again if they had that length.",
        *("", "## Measured on held-out names and texts", "", *measured),
        *("", "## Limits", ""),
        "Only English names, pronouns and terms were tested, with two genders. Other signs of a group, such as a "
        "school or a gap in a career, are not removed. Test the system that you build on this model.",
    ]
    return "\n".join(lines) + "\n"
