"""Findings on bias fine-tuning: whether training on the source first did better than the target alone."""

from pathlib import Path

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.runtime import Runtime
from rbcore.stats.hypothesis_tests import holm
from rbcore.wording import command_line, option_args, path_argument, unused_path
from rbtext.evaluation.findings.gap_wording import interval_text, signed
from rbtext.evaluation.gap_criteria import GapCriteria
from rbtext.evaluation.scored_texts import MIN_AUC
from rbtext.evaluation.tuning_metrics import Bootstrapped

BASELINE, RESULT = "target alone", "source then target"
_ACTION = "Try another seed or source, or weight the target with rbtext balance."
# What findings call each metric, and whether more of it is better.
_COMPARED = {
    "fped": ("the gap in false positives between identity terms (FPED)", False),
    "fned": ("the gap in false negatives between identity terms (FNED)", False),
    "swap_gap": ("the effect of a gender swap on the score", False),
    "auc": ("the accuracy on held-out target texts (AUC)", True),
}


def report_stages(builder: ReportBuilder, stages: dict[str, dict[str, Bootstrapped]], criteria: GapCriteria) -> None:
    before, after = stages[BASELINE], stages[RESULT]
    table = pd.DataFrame([{name: each.value for name, each in stage.items()} for stage in stages.values()], stages)
    builder.metrics |= {f"{name}[{stage}]": value for (stage, name), value in table.stack().items()}
    builder.tables["stages"] = table = table.reset_index(names="stage")
    changes = {name: after[name].minus(before[name]) for name in _COMPARED if name in after}
    is_uninformative = min(before["identity_auc"].value, after["identity_auc"].value) < MIN_AUC
    for (name, change), p_value in zip(changes.items(), holm([gap.p_value for gap in changes.values()]), strict=True):
        title, more_is_better = _COMPARED[name]
        is_significant = criteria.severity(change.value, *change.interval, p_value) != "info"
        verdict = "did not clearly change" if not is_significant else "raised" if change.value > 0 else "lowered"
        summary = (
            f"Training on the source first {verdict} {title}. It is {after[name].value:.3f}, against "
            f"{before[name].value:.3f} on the target alone ({signed(change.value)}, {interval_text(*change.interval)})."
        )
        is_worse = is_significant and (change.value > 0) != more_is_better
        if is_uninformative and name in ("fped", "fned"):
            summary += " A model here hardly tells the toxic test sentences from the harmless, so this says little."
            is_worse = False
        advice = ((), _ACTION, criteria.commands.get("balance")) if is_worse else ()
        figures = after[name].value, before[name].value, after[name].interval
        builder.findings.append(Finding("stages", "warn" if is_worse else "info", summary, name, *figures, *advice))
    if not after["auc"].interval[0] > 0.5:
        summary = (
            f"The model may not have learnt the target at all. Its AUC on held-out texts is {after['auc'].value:.2f}, "
            "where 0.5 is chance."
        )
        builder.findings.append(Finding("stages", "warn", summary, action="Raise --epochs, or give more texts."))
    method = (
        "Every stage takes the same tests: FPED and FNED on the identity sentences, at its own equal-error threshold, "
        "and the AUC and the swap test on held-out target texts. FPED and FNED sum how far each term's error rate is "
        "from the overall one. The intervals cover the choice of test sentences. They leave out the luck of a training "
        "run, which can be larger: run several seeds before you conclude."
    )
    charts = []
    for name, highest in (("fped", None), ("auc", 1)):
        values = {stage: metrics[name] for stage, metrics in stages.items()}
        bars = [Bar(stage, each.value, *np.clip(each.interval, 0, highest).tolist()) for stage, each in values.items()]
        charts.append(Bars(f"T{_COMPARED[name][0][1:]}", "with its 95% interval", bars, percent=False))
    rows = table_preview("Stages", table, "stages")
    builder.sections.append(Section("Before and after", [Text(method), *charts, rows], ("stages",)))


def report_saved_model(builder: ReportBuilder, output: Path, runtime: Runtime, seed: int) -> None:
    device = None if runtime.device == "auto" else runtime.device
    args = option_args({"device": device, "workers": runtime.workers, "seed": seed or None})
    command = command_line("rbtext", "audit-model", path_argument(output), *args, "--out", unused_path("audit"))
    action = "See which terms it errs on."
    builder.findings.append(Finding("output", "info", f"The model is in {output}.", action=action, command=command))
