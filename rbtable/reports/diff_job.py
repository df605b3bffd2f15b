"""The job `rbtable diff`: compares two reports of one job."""

import os
from pathlib import Path

from rbcore.errors import InputError
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbcore.report.storage import JSON_NAME
from rbtable.reports.corpus_changes import CORPUS_JOB
from rbtable.reports.corpus_findings import check_corpus_counts
from rbtable.reports.diff_findings import check_comparability, check_gaps, check_groups, check_totals, check_warnings
from rbtable.reports.group_changes import BETTER, WORSE

ReportSource = str | os.PathLike[str] | Report

_CHECKS_OF_COUNTS = ("coverage", "image_coverage", "duplicates")


def diff(old: ReportSource, new: ReportSource) -> Report:
    """Compare two reports of one job. Only what got worse, or is no longer checked, is a warning.

    Changes are tested from the two reports' confidence intervals (Newcombe 1998). Shares that one model
    predicted are compared on its raw counts, where its error largely cancels.

    Args:
        old, new: The earlier and the later report, each as a Report or as the folder that it was saved to.

    Returns:
        A Report with the metrics `worse` and `better`, which count the changes, and the tables `findings`, `metrics`
        and, if both reports have groups, `groups`; for two corpora, `counts`.

    Example:
        >>> old = rbtable.audit(pd.DataFrame({"sex": ["f"] * 500 + ["m"] * 500}))
        >>> new = rbtable.audit(pd.DataFrame({"sex": ["f"] * 100 + ["m"] * 900}))
        >>> rbtable.diff(old, new).findings[0].summary
        'Worse: sex = f goes from 50% to 10%, where 50% is expected. Also worse: m.'
    """
    before, after = open_report(old), open_report(new)
    if before.job != after.job:
        raise InputError(f"The reports are of different jobs: {before.job} and {after.job}.", "Give two of one job.")
    builder = ReportBuilder()
    compared = (check_corpus_counts if before.job == CORPUS_JOB else check_groups)(builder, before, after)
    if is_same_size := before.settings.get("sample") == after.settings.get("sample"):
        check_gaps(builder, before, after)
    else:
        builder.skip("coverage", "The audits differ in --sample, so their counts of gaps and copies do not compare.")
    check_warnings(builder, before, after, [*compared, *(() if is_same_size else _CHECKS_OF_COUNTS)])
    check_totals(builder, before, after)
    check_comparability(builder, before, after)
    paths = [Path(source) for source in (old, new) if not isinstance(source, Report)]
    return builder.build(
        "rbtable diff",
        f"Changes: {after.title}",
        f"Old: {before.summary} New: {after.summary}",
        {},
        inputs=[path / JSON_NAME if path.is_dir() else path for path in paths],
        check_order=[WORSE, "overall", BETTER],
    )


def open_report(source: ReportSource) -> Report:
    return source if isinstance(source, Report) else Report.load(source)
