"""The text of a Hugging Face data set card, filled in from a report."""

import json
import re
from collections.abc import Iterable
from importlib.resources import files

import jinja2
import pandas as pd

from rbcore.report.content import Finding
from rbcore.report.report import Report
from rbcore.wording import listed, percent, percent_range, printable
from rbtable.reports.count_label import CountLabel
from rbtable.reports.group_changes import SHARE_TABLES, has_groups

_QUALITY_CHECKS = ("input", "columns", "files", "duplicates", "reading")
_SIZE_METRICS = ("rows", "images", "documents", "nodes", "words")
_SIZE_CATEGORIES = ("1K", "10K", "100K", "1M", "10M", "100M", "1B", "10B")
_MAX_GROUPS, _MAX_BULLETS, _MIN_SHOWN_COUNT = 60, 20, 5
_PERCEIVED_NOTE = "Perceived attributes are a model's guesses. They describe the data set, and no person in it."
_LIMIT = "Only the attributes named here were examined. No warning is not proof that the data is fair or fit for a use."


def card_statements(report: Report) -> dict[str, list[str]]:
    """Sort what a report says into the card's lists: `quality`, `biases`, `results`, `actions` and `limits`."""
    measured = [finding for finding in report.findings if finding.check not in _QUALITY_CHECKS]
    limits = [_LIMIT, *(f"Not checked ({skip.check}): {skip.reason}" for skip in report.skipped)]
    if "audit" not in report.job.lower():
        note = f"These results are of the job {report.job}, not of an audit."
        limits.insert(0, f"{note} They do not show that the data is balanced.")
    if any("perceived" in finding.summary.lower() for finding in report.findings):
        limits.insert(0, _PERCEIVED_NOTE)
    warnings = [finding for finding in measured if finding.severity != "info"]
    return {
        "quality": _bullet_points(finding.summary for finding in report.findings if finding.check in _QUALITY_CHECKS),
        "biases": _bullet_points(map(_summary_in_context, warnings)),
        "results": _bullet_points(_summary_in_context(finding) for finding in measured if finding.severity == "info"),
        "actions": _bullet_points(finding.action for finding in warnings if finding.action),
        "limits": _bullet_points(limits),
    }


def render_card(report: Report, name: str, statements: dict[str, list[str]], label: CountLabel | None = None) -> str:
    """Return the card as Markdown, with its YAML front matter."""
    shares = _share_rows(report)
    attributes = list(dict.fromkeys(row[0] for row in shares))
    examined = f"The audit counted the groups of {listed(attributes, 30)}." if attributes else ""
    texts = {"name": name, "job": report.job, "summary": without_paths(report.summary), "attributes": examined}
    source = files("rbtable").joinpath("templates/datasheet.md").read_text("utf-8")
    template = jinja2.Template(source, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    return _front_matter(report, name) + template.render(
        **{key: list(map(escape_markdown, bullets)) for key, bullets in statements.items()},
        **{key: escape_markdown(text) for key, text in texts.items()},
        shares=[list(map(escape_markdown, row)) for row in shares[:_MAX_GROUPS]],
        unshown=max(0, len(shares) - _MAX_GROUPS),
        count_label=_count_label_text(label) if label else "",
    )


def _count_label_text(label: CountLabel) -> str:
    """Small counts are not shown, since they could identify people."""
    lines = [
        "To estimate the count of a combination, take its count below, and multiply that by the share of each of its "
        f"other groups. For a combination of all the attributes, that is off by at most {label.max_error:,.0f}. An "
        "estimate cannot show that a combination is covered.",
        "",
    ]
    if label.counts.empty:
        return f"No joint counts fit. Taking the attributes as independent is off by at most {label.max_error:,.0f}."
    shown = label.counts.astype("str").fillna("(missing)")
    shown["count"] = [
        f"{count:,}" if count >= _MIN_SHOWN_COUNT else f"under {_MIN_SHOWN_COUNT}" for count in label.counts["count"]
    ]
    header, *rows = ("| " + " | ".join(map(escape_markdown, row)) + " |" for row in (shown.columns, *shown.to_numpy()))
    return "\n".join([*lines, header, "|" + "---|" * shown.shape[1], *rows])


def _front_matter(report: Report, name: str) -> str:
    lines = [f"pretty_name: {json.dumps(_one_line(name), ensure_ascii=False)}"]
    size = next((report.metrics[metric] for metric in _SIZE_METRICS if metric in report.metrics), None)
    if size is not None:
        step = min(max(0, len(str(int(size))) - 3), len(_SIZE_CATEGORIES) - 1)
        lines += ["size_categories:", f"- {_SIZE_CATEGORIES[step - 1] + '<' if step else ''}n<{_SIZE_CATEGORIES[step]}"]
    return "\n".join(["---", *lines, "---", "", ""])


def _share_rows(report: Report) -> list[list[str]]:
    """Return a row of text for each group of a table, of faces and images, or of a corpus's mentions."""
    perceived = " ".join(finding.summary for finding in report.findings).lower()
    tables = [report.tables[name] for name in SHARE_TABLES if has_groups(report, name)]
    if "mention_share" in report.tables.get("groups", pd.DataFrame()):
        groups = report.tables["groups"].query("mentions > 0").assign(count=lambda table: table["mentions"])
        groups = groups.assign(share=groups["mention_share"], low=groups["mention_low"], high=groups["mention_high"])
        tables.append(groups.assign(attribute=lambda table: table["attribute"] + " (mentions)"))
    return [
        [
            "perceived " * (f"perceived {row['attribute']}".lower() in perceived) + str(row["attribute"]),
            str(row["group"]),
            f"{row['count']:,.0f}",
            percent(row["share"]),
            percent_range(row["low"], row["high"]),
        ]
        for table in tables
        for row in table.to_dict("records")
    ]


def _summary_in_context(finding: Finding) -> str:
    return "Of one model's predictions: " * (finding.check in ("slices", "predictions")) + finding.summary


def _bullet_points(texts: Iterable[str]) -> list[str]:
    points = list(dict.fromkeys(map(without_paths, texts)))
    more = [f"The report has {len(points) - _MAX_BULLETS:,} more."] if len(points) > _MAX_BULLETS else []
    return points[:_MAX_BULLETS] + more


def without_paths(text: str) -> str:
    """Remove the folders from paths, because a card is published and a path may hold a user's name."""
    return re.sub(r"(?<!\S)(?:[A-Za-z]:|~|\.{0,2})[/\\](?:[^\s/\\]+[/\\])+", "", text)


def escape_markdown(text: str) -> str:
    """Return text that Markdown shows literally, on one line."""
    return re.sub(r"([\\`*_\[\]<>|#&$~@]|:(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= ))", r"\\\1", _one_line(text))


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: printable(control[0]), " ".join(text.split()))
