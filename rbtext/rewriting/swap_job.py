"""The `rbtext swap` job: writes a corpus again with its genders swapped."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rbcore.errors import InputError, require_choice
from rbcore.input_streams import accepts_streams
from rbcore.names import group_key
from rbcore.parallel import progress_bar
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbtext.io.corpus import Corpus
from rbtext.io.corpus_edit import CorpusEdit
from rbtext.io.corpus_options import CorpusOptions
from rbtext.io.corpus_writer import require_output_fits, rewrite_corpus
from rbtext.io.escapes import edit_leaf, unescaped_in_place
from rbtext.io.findings import report_reading
from rbtext.io.nested_values import Leaf
from rbtext.io.text_fields import Segment
from rbtext.rewriting.anonymisation import EntityFinder, anonymise_documents
from rbtext.rewriting.findings import next_step, report_left_alone, report_swap, report_unswapped_fields
from rbtext.rewriting.gender_swap import TARGETS, gender_swapper, is_foreign
from rbtext.text_defaults import ENTITY_MODEL

_TAGS = {"f": "FEMALE", "woman": "FEMALE", "m": "MALE", "man": "MALE"}
_DOCUMENTS_PER_STEP = 256


@accepts_streams
def swap_file(
    corpus: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    text: str | Sequence[str] | None = None,
    to: str | None = None,
    names: bool = False,
    augment: bool = False,
    keep_clashes: bool = False,
    anonymise: bool = False,
    model: str | os.PathLike[str] = ENTITY_MODEL,
    speaker: str | None = None,
    unit: str = "auto",
    device: str = "auto",
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    quiet: bool = False,
) -> Report:
    """Write a corpus again with its genders swapped, in its own format and with its other columns unchanged.

    Args:
        corpus: A folder, a text file or a table.
        output: The new file or folder.
        text: The fields that hold the text, such as `title,body`; detected by default. They are swapped together.
        to: `opposite` (the default), `female`, `male`, `neutral` for they and them, or `blank` for `_`.
        names: Whether to swap common first names too.
        augment: Keep each document, and add its swapped copy if that differs (Zhao et al. 2018). In a folder, the
            copy of a file that is one document is a file of its own. A document gets no copy if a name that stays
            would clash with it, as in "John said that she".
        keep_clashes: Add those copies too.
        anonymise: Replace named entities with E1, E2 and so on.
        model: The transformers name or folder of the model that finds the entities.
        speaker: Swap nothing, and put this column's gender before each text as a tag (Vanmassenhove et al. 2018).
        unit: Whether a `line` or a `file` of plain text is a document. `auto` is a file in a folder or for a book.
        device: Where the entity model runs: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        encoding: The encoding of the text files, if it is not detected.
        sep: The separator of a table's cells, if it is not detected: a character, `tab` or `space`.
        header_row: The line of a table's header, from 1, if it is not detected; 0 if there is none.
        quiet: Whether to hide the progress bar.

    Returns:
        A Report with the metrics `documents`, `changed`, `clashing` and `not_english`.

    Example:
        >>> report = rbtext.swap_file("comments.csv", "both.csv", augment=True)
    """
    if speaker and (to or names or augment):
        raise InputError("--speaker tags the texts and swaps nothing.", "Leave out --to, --names and --augment.")
    if keep_clashes and not augment:
        raise InputError("--keep-clashes is about the copies of --augment.", "Give --augment too.")
    to = to or "opposite"
    require_choice("target", to, TARGETS)
    options = CorpusOptions(text, unit, encoding, sep, header_row)
    source, output = Corpus(corpus, options, speaker, is_label=False), Path(output)
    if speaker and not source.layout.is_table:
        raise InputError(f"{source.name} has no columns.", "Give a table with a column for the speaker's gender.")
    require_output_fits(source.layout, output)
    finder = EntityFinder(model, device) if anonymise else None
    swapper, left = gender_swapper(to, names), Counter[str]()
    swap, checks_names = swapper.swap, augment and not keep_clashes and to not in ("neutral", "blank")

    def edit(documents: list[list[Segment]], speakers: pd.Series | None) -> list[list[list[Leaf]]]:
        originals = [[segment.value for segment in document] for document in documents]
        if (finder or speaker) and any(isinstance(value, list) for values in originals for value in values):
            cause = "--anonymise and --speaker would change the length of a list of tokens."
            raise InputError(cause, "Name other fields with --text.")
        tags = [] if speakers is None else _speaker_tags(speakers, str(speaker))
        bare = source.has_bare_backslashes(segment.text for document in documents for segment in document)
        versions = []
        for start in range(0, len(originals), _DOCUMENTS_PER_STEP):
            step = originals[start : start + _DOCUMENTS_PER_STEP]
            for row, old in enumerate(anonymise_documents(step, finder, bare) if finder else step, start):
                new = [f"{tags[row]}{old[0]}", *old[1:]] if speaker else [edit_leaf(leaf, swap, bare) for leaf in old]
                texts = (unescaped_in_place(leaf, bare) if isinstance(leaf, str) else " ".join(leaf) for leaf in old)
                if new == old:
                    left["foreign"] += is_foreign(" ".join(texts))
                elif checks_names and swapper.clashes(list(texts)):
                    left["clashing"], new = left["clashing"] + 1, old
                versions.append([old, new] if augment and new != old else [new])
            advance(len(step))
        return versions

    revision = CorpusEdit(edit)
    with progress_bar("Rewriting", None, not quiet) as advance:
        rewrite_corpus(source, output, revision)
    builder = ReportBuilder()
    report_swap(builder, source, revision, is_tagged=bool(speaker), is_augmented=augment, left=left)
    report_left_alone(builder, left, names)
    if not speaker:
        report_unswapped_fields(builder, source, swap)
    report_reading(builder, source, "Copied unchanged")
    settings = {"text": source.text_option, "to": to, "names": names, "augment": augment, "anonymise": anonymise}
    title, inputs = source.layout.title("Gender swap"), [*source.layout.files, output]
    summary = f"Wrote {output}." + f" {next_step()}" * (augment and revision.changed > 0)
    return builder.build("rbtext swap", title, summary, settings, inputs)


def _speaker_tags(cells: pd.Series, column: str) -> list[str]:
    tags = {}
    for cell in cells.dropna().unique():
        key = group_key(cell)
        if not key.replace("-", "").replace(" ", "").isalpha() or key in ("true", "false"):
            remedy = "Write female, male or other words."
            raise InputError(f"Column {column!r} holds {cell!r}, which names no gender.", remedy)
        tags[cell] = _TAGS.get(key, key.upper().replace(" ", "-")) + " "
    return [tags.get(cell, "") for cell in cells]
