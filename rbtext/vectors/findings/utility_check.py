"""The `utility` check: the vectors' quality, and how much of it debiasing cost."""

import pandas as pd

from rbcore.report.content import Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import listed
from rbtext.vectors.vector_context import VectorContext
from rbtext.vectors.vector_quality import ANALOGY_CANDIDATES, bootstrap_interval, quality_scores

_MIN_ITEMS = 30
_TOLERATED_LOSS = 0.01
_NAMES = {"wordsim353": "WordSim-353", "simlex999": "SimLex-999", "analogies": "analogies"}


def check_utility(context: VectorContext) -> None:
    builder, versions, rows = context.builder, context.versions, []
    for name, (items, samples) in quality_scores(versions, context.seed).items():
        if items < _MIN_ITEMS:
            builder.skip("utility", f"The vectors have the words of only {items} items of {_NAMES[name]}.")
            continue
        scores = {f"score{suffix}": values[0] for (suffix, _), values in zip(versions.items(), samples, strict=True)}
        builder.metrics |= {column.replace("score", name): score for column, score in scores.items()}
        (low, high), prefix = bootstrap_interval(samples), "change_" * bool(versions.after)
        rows.append({"set": _NAMES[name], "items": items, **scores, f"{prefix}low": low, f"{prefix}high": high})
    if not rows:
        return
    builder.tables["utility"] = table = pd.DataFrame(rows)
    if versions.after:
        harmed = bool((table["change_high"] < -_TOLERATED_LOSS).any())
        rows_of = table.itertuples()
        changes = listed(f"{row.set} went from {row.score_before:.3f} to {row.score_after:.3f}" for row in rows_of)
        verdict = "made the vectors worse at" if harmed else "did no clear harm to"
        summary = (
            f"Debiasing {verdict} ordinary word tasks. A loss counts if it is surely above {_TOLERATED_LOSS}. Where 1 "
            f"is best, {changes}."
        )
        action = "Remove fewer attributes or components, or use --method hard." if harmed else None
        builder.findings.append(Finding("utility", "warn" if harmed else "info", summary, action=action))
    method = (
        "WordSim-353 and SimLex-999 score how well the similarity of two vectors agrees with people's ratings "
        "(Spearman's correlation). The analogies are Mikolov et al.'s, without those on "
        f"family, answered among the first {ANALOGY_CANDIDATES:,} words. Low and high bound a 95% bootstrap interval."
    )
    builder.sections.append(Section("Quality", [Text(method), table_preview("Scores", table, "utility")], ("utility",)))
