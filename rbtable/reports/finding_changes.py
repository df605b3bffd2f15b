"""Matches the findings of two reports, and decides which warnings got worse or better."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbcore.report.content import SEVERITIES, Finding
from rbcore.report.report import Report
from rbcore.stats.hypothesis_tests import difference_p
from rbcore.stats.intervals import ALPHA
from rbcore.wording import listed, percent, split_first_sentence
from rbtable.reports.group_changes import BETTER, SAME, WORSE

_PREFIXES = ("", "image_")
_NAMED = re.compile(r"“[^”]*”|\S+ = [^\s,:]*[^\s,:.]")
# These checks ran only where the report has their table: an option turns them on, or an earlier release lacked them.
_TABLE_OF_CHECK = {"shortcuts": "shortcut_tests", "parts": "parts", "ranking": "ranking", "captions": "caption_rates"}


class FindingChange(NamedTuple):
    """A check and subject with a warning in either report, its finding in each of them, and the verdict."""

    verdict: str
    check: str
    subject: str | None
    old: Finding | None
    new: Finding | None


def compare_findings(old: Report, new: Report, excluded: Collection[str]) -> Iterator[FindingChange]:
    """Yield the change of each warning, but of the `excluded` checks and subjects. One not run has not changed."""
    before, after = _by_subject(old), _by_subject(new)
    warned = [key for side in (after, before) for key, finding in side.items() if finding.severity != "info"]
    keys = [key for key in dict.fromkeys(warned) if key[0] not in excluded and key[1] not in excluded]
    not_run = {skip.check for skip in new.skipped} - {check for check, _ in after}
    not_run |= {
        check for check, table in _TABLE_OF_CHECK.items() if _lacks(old, check, table) or _lacks(new, check, table)
    }
    before, after = (_rarest_cells(one) | _largest_gaps(one) | own for one, own in ((old, before), (new, after)))
    for key in keys:
        pair = before.get(key), after.get(key)
        is_untested = key[0] in not_run or (key not in before and _is_untested_pair(key, old, new))
        yield FindingChange(SAME if is_untested else _verdict(*pair, ALPHA / len(keys)), *key, *pair)


def _rarest_cells(report: Report) -> dict[tuple[str, str | None], Finding]:
    """A finding for each pair of attributes, so that a warning which only just passed its test is not new."""
    findings = [
        Finding(
            f"{prefix}coverage",
            "info",
            f"The rarest combination of the two has a count of {row.count:,.0f}, against {row.expected:,.0f} expected.",
            listed([row.attribute, row.other_attribute]),
            row.count,
            row.expected,
            (row.low, row.high),
        )
        for prefix in _PREFIXES
        for row in report.tables.get(f"{prefix}attribute_pairs", pd.DataFrame()).itertuples()
    ]
    return {(finding.check, finding.subject): finding for finding in findings}


def _lacks(report: Report, check: str, table: str) -> bool:
    """The corpus audit has a check named `shortcuts` too."""
    return table not in report.tables and (check == "parts" or report.job == "rbvision audit")


def _largest_gaps(report: Report) -> dict[tuple[str, str | None], Finding]:
    """Likewise, a finding for each attribute that was tested as a shortcut."""
    if (table := report.tables.get("shortcut_tests")) is None:
        return {}
    largest = (
        table.assign(gap=table["rate"] - table["rest"]).sort_values("gap").drop_duplicates("attribute", keep="last")
    )
    return {
        ("shortcuts", row.attribute): Finding(
            "shortcuts",
            "info",
            f"There is no warning of a shortcut in {row.attribute}. Its largest gap between classes is for "
            f"{row.concept}: {percent(row.rate)} against {percent(row.rest)}.",
            row.attribute,
            row.rate,
            row.rest,
            (row.low, row.high),
        )
        for row in largest.itertuples()
    }


def _is_untested_pair(key: tuple[str, str | None], old: Report, new: Report) -> bool:
    """Whether it is a pair of attributes that the old report could not test, or is from a release that did not.

    More gaps than before show that the pair got worse all the same.
    """
    prefix = key[0].removesuffix("coverage")
    if prefix not in _PREFIXES or key not in _rarest_cells(new):
        return False
    before, after = (report.metrics.get(f"{prefix}uncovered_patterns", 0) for report in (old, new))
    return f"{prefix}attribute_pairs" in old.tables or after <= before


def _by_subject(report: Report) -> dict[tuple[str, str | None], Finding]:
    """The most severe finding of each check and subject."""
    return {(finding.check, finding.subject): finding for finding in reversed(report.findings)}


def _verdict(old: Finding | None, new: Finding | None, alpha: float) -> str:
    """Compare two findings. If both have intervals, a warning that came or went with the sample size is no change."""
    worsening = SEVERITIES.index(new.severity if new else "info") - SEVERITIES.index(old.severity if old else "info")
    if old and new and (first := _deviation(old)) is not None and (second := _deviation(new)) is not None:
        if difference_p(first, second) > alpha:
            return SAME
        if not worsening and _are_about_the_same(old, new):
            worsening = int(np.sign(abs(second[0]) - abs(first[0])))
    return WORSE if worsening > 0 else BETTER if worsening < 0 else SAME


def _deviation(finding: Finding) -> np.ndarray | None:
    """Return (observed, low, high) minus the expected value. A count grows with the data, so it becomes a ratio."""
    if finding.observed is None or finding.expected is None or finding.interval is None:
        return None
    return (np.array([finding.observed, *finding.interval]) - finding.expected) / max(1.0, finding.expected)


def _are_about_the_same(old: Finding, new: Finding) -> bool:
    """Findings of one subject may be about different groups or words. Releases word the same finding differently."""
    texts = [re.sub(r"[-<>]?\d[\d.,]*%?", "", finding.summary) for finding in (old, new)]
    named = [set(_NAMED.findall(split_first_sentence(finding.summary)[0])) for finding in (old, new)]
    return texts[0] == texts[1] or (bool(named[0]) and named[0] == named[1])
