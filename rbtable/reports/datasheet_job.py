"""The job `rbtable datasheet`: describes a data set from its report, as a card and as Croissant metadata."""

import json
import os
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rbcore.io.atomic import atomic_path, back_up, locked_folder, refuse_overwriting, require_writable
from rbcore.io.output_streams import is_stream
from rbcore.io.table_reader import TableSource, read_table
from rbcore.report.report import Report
from rbcore.report.storage import JSON_NAME
from rbtable.io.attributes import DEFAULT_BINS, extract_attributes, require_attributes
from rbtable.reports.count_label import count_label
from rbtable.reports.croissant import croissant_record
from rbtable.reports.dataset_card import card_statements, render_card, without_paths
from rbtable.reports.diff_job import ReportSource, open_report

_MAX_LABEL_SIZE = 100


@dataclass(frozen=True)
class Datasheet:
    """A data set's description, as `datasheet` returns it: what a report measured, and open questions for the owner.

    Attributes:
        markdown: A Hugging Face data set card with the topics of Gebru et al. (2021).
        croissant: A Croissant 1.0 description with the `rai:` fields. It lists no files or records.

    Example:
        >>> report = rbtable.audit(pd.DataFrame({"sex": ["female"] * 10 + ["male"] * 90}))
        >>> rbtable.datasheet(report, name="Hiring").croissant["name"]
        'Hiring'
    """

    markdown: str
    croissant: dict[str, Any]
    _inputs: tuple[Path, ...] = field(default=(), repr=False, compare=False)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write `datasheet.md` and `croissant.json`. An existing file that differs is first kept under another name.

        Args:
            folder: The folder to write to. It is made if necessary.

        Returns:
            The path of `datasheet.md`.

        Example:
            >>> report = rbtable.audit(pd.DataFrame({"sex": ["female"] * 10 + ["male"] * 90}))
            >>> rbtable.datasheet(report).save("card").name
            'datasheet.md'
        """
        folder = Path(folder)
        require_writable(folder)
        texts = {"datasheet.md": self.markdown, "croissant.json": json.dumps(self.croissant, indent=1) + "\n"}
        for name in texts:
            refuse_overwriting(self._inputs, folder / name)
        with locked_folder(folder), ExitStack() as outputs:
            scratch = {folder / name: outputs.enter_context(atomic_path(folder / name)) for name in texts}
            for new, text in zip(scratch.values(), texts.values(), strict=True):
                new.write_text(text, "utf-8", errors="backslashreplace")
            for path, new in scratch.items():
                if path.exists() and not is_stream(path) and (path.is_dir() or path.read_bytes() != new.read_bytes()):
                    back_up(path)
        return folder / "datasheet.md"

    def _repr_markdown_(self) -> str:
        return self.markdown.split("\n---\n", 1)[1]


def datasheet(report: ReportSource, *, name: str | None = None, counts: TableSource | None = None) -> Datasheet:
    """Describe a data set from any report of it, under the topics of "Datasheets for Datasets" (Gebru et al. 2021).

    Examples, pictures and the paths of folders are left out.

    Args:
        report: A Report, or the folder that it was saved to.
        name: The data set's name. By default, the name of the report's input.
        counts: The audited table. The card then has a pattern-count label (Moskovitch and Jagadish 2021): up to 100
            joint counts, from which any combination's count can be estimated.

    Returns:
        A Datasheet, which holds a Markdown card and a Croissant description.

    Example:
        >>> report = rbtable.audit(pd.DataFrame({"sex": ["female"] * 10 + ["male"] * 90}))
        >>> "female is under-represented" in rbtable.datasheet(report).markdown
        True
    """
    inputs = [] if isinstance(report, Report) else [Path(report).absolute(), Path(report, JSON_NAME).absolute()]
    report = open_report(report)
    name = name or report.title.partition(": ")[2] or "this data set"
    statements = card_statements(report)
    croissant = croissant_record(name, without_paths(report.summary), statements)
    label = None
    if counts is not None:
        table = read_table(counts)
        attributes = extract_attributes(
            table, report.settings.get("columns"), bins=report.settings.get("bins", DEFAULT_BINS)
        )
        require_attributes(attributes, table)
        label, inputs = count_label(attributes.frame, _MAX_LABEL_SIZE), [*inputs, *filter(None, [table.path])]
    return Datasheet(render_card(report, name, statements, label), croissant, (*inputs, *report._inputs))
