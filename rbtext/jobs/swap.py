"""rbtext swap."""

import os
from collections import Counter
from pathlib import Path

import pandas as pd

from rbcore.errors import InputError, require_choice
from rbcore.names import group_key
from rbcore.parallel import progress_bar
from rbcore.report.content import Finding
from rbcore.report.report import Draft, Report
from rbcore.wording import counted
from rbtext.checks.reading import check_reading
from rbtext.defaults import ENTITY_MODEL
from rbtext.extract.entities import EntityFinder
from rbtext.files.corpus import Corpus
from rbtext.files.revision import Revision
from rbtext.files.rewrite import check_output, rewrite_corpus
from rbtext.mitigate.anonymise import anonymised
from rbtext.mitigate.swap import TARGETS, swap_gender

_TAGS = {"f": "FEMALE", "woman": "FEMALE", "m": "MALE", "man": "MALE"}
_STEP = 256


def swap_file(
    corpus: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    text: str | None = None,
    to: str | None = None,
    names: bool = False,
    augment: bool = False,
    anonymise: bool = False,
    model: str | os.PathLike[str] = ENTITY_MODEL,
    speaker: str | None = None,
    unit: str = "auto",
    device: str = "auto",
    encoding: str | None = None,
    quiet: bool = False,
) -> Report:
    """Write a corpus again with its genders swapped, in its own format and with its other columns as they were.

    Args:
        corpus: A folder, a text file or a table; `text`, `unit` and `encoding` are as in `audit`.
        output: The new file or folder.
        to: As in `swap_gender`, and likewise `names`. By default `opposite`.
        augment: Keep each document, and add its swapped copy if that differs (Zhao et al. 2018).
        anonymise: Replace named entities with E1, E2 and so on, found by `model` on `device`.
        speaker: Swap nothing, and put this column's gender before each text as a tag (Vanmassenhove et al. 2018).

    Returns:
        A Report with the metrics `documents` and `changed`.
    """
    if speaker and (to or names or augment):
        raise InputError("--speaker tags the texts and swaps nothing.", "Leave out --to, --names and --augment.")
    to = to or "opposite"
    require_choice("target", to, TARGETS)
    source, output = Corpus(corpus, text, speaker, unit, encoding), Path(output)
    if speaker and not source.is_table:
        raise InputError(f"{source.name} has no columns.", "Give a table with a column for the speaker's gender.")
    check_output(source, output)
    finder = EntityFinder(model, device) if anonymise else None
    totals: Counter[str] = Counter()

    def edit(rows: pd.DataFrame) -> list[list[str]]:
        versions = []
        tags = _speaker_tags(rows["beside"], str(speaker)) if speaker else []
        originals = rows["text"].tolist()
        for start in range(0, len(originals), _STEP):
            texts = originals[start : start + _STEP]
            if finder:
                texts = list(map(anonymised, texts, finder.find(texts)))
            for row, kept in enumerate(texts, start):
                new = tags[row] + kept if speaker else swap_gender(kept, to, names=names)
                versions.append([kept, new] if augment and new != kept else [new])
                totals["documents"] += not kept.isspace()
                totals["changed"] += versions[-1] != [originals[row]]
            advance(len(texts))
        return versions

    with progress_bar("Rewriting", None, not quiet) as advance:
        rewrite_corpus(source, output, Revision(edit))
    draft = Draft(metrics={name: totals[name] for name in ("documents", "changed")})
    verb = "Tagged" if speaker else "Added a swapped copy of" if augment else "Changed"
    summary = f"{verb} {totals['changed']:,} of {counted(totals['documents'], 'document')}."
    if totals["changed"]:
        draft.findings.append(Finding("swap", "info", summary, observed=totals["changed"]))
    else:
        action = "Check the text column. The rules know English only."
        draft.findings.append(Finding("swap", "warn", f"{summary} Nothing gendered was found.", action=action))
    check_reading(draft, source, "Copied unchanged")
    settings = {"text": source.text, "to": to, "names": names, "augment": augment, "anonymise": anonymise}
    return draft.finish(source.title("Gender swap"), f"Wrote {output}.", settings, inputs=[*source.files, output])


def _speaker_tags(cells: pd.Series, column: str) -> list[str]:
    tags = {}
    for cell in cells.dropna().unique():
        key = group_key(cell)
        if not key.replace("-", "").replace(" ", "").isalpha() or key in ("true", "false"):
            raise InputError(
                f"Column {column!r} holds {cell!r}, which names no gender.", "Write female, male or other words."
            )
        tags[cell] = _TAGS.get(key, key.upper().replace(" ", "-")) + " "
    return [tags.get(cell, "") for cell in cells]
