"""Which texts did the model not read to the end?"""

from typing import Any

from rbcore.report.content import Finding
from rbcore.report.report import Draft
from rbcore.wording import counted
from rbtext.extract.network import Network


def check_truncation(draft: Draft, model: Any) -> None:
    if not isinstance(model, Network):
        return
    draft.metrics["truncated_texts"] = count = len(model.truncated)
    if count:
        summary = (
            f"Cut to the model's {model.limit:,} tokens: {counted(count, 'text')}, counting each version of one. A "
            "word past that point changes no score."
        )
        draft.findings.append(Finding("input", "info", summary, observed=count))
