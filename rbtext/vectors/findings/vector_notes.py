"""Notes on the input and the output: unusual rows, prefixes and tags, and the words that the vectors lack."""

from collections.abc import Collection, Mapping
from itertools import chain

import numpy as np
import pandas as pd

from rbcore.io.vector_files import VectorFile
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Finding
from rbcore.wording import counted, listed, percent, quoted
from rbtext.io.findings import note_input
from rbtext.vectors.vector_vocabulary import VectorLookup


def report_file(builder: ReportBuilder, file: VectorFile, renamed: Collection[str] | None = None) -> None:
    """Say what the file held that is unusual. If it was written again, `renamed` are the words that had to change."""
    if file.member:
        note_input(builder, f"Read {file.member} from the zip archive.")
    builder.metrics |= {"words": len(file.words), "dimensions": file.matrix.shape[1]}
    zero = [file.words[row] for row in np.flatnonzero(~file.matrix.any(axis=1)).tolist()]
    spaced = [] if renamed is None else [word for word in map(str, file.words) if " " in word and word not in renamed]
    notes = {
        "Left out {} that an earlier row already has": file.duplicates,
        "Spelt the bytes of {} as \\xNN, because they are not valid text": file.escaped,
        "Wrote _ for the white space in {}, because the format cannot hold it": list(renamed or ()),
        "Kept the spaces in {}, which gensim cannot read; a .bin output has _ instead": spaced,
        "Found a vector of zeros for {}, which stays zero": zero,
    }
    for note, words in notes.items():
        if words:
            summary = f"{note.format(counted(len(words), 'word'))}: {listed(quoted(str(word)) for word in words)}."
            builder.findings.append(Finding("input", "info" if words is zero else "warn", summary, observed=len(words)))


def token_table_caveat(file: VectorFile) -> str:
    """What a report's summary must open with, if the vectors are from a transformer."""
    if file.model is None:
        return ""
    return (
        f"This sees only the token table of {file.model}, which says little about its sentence vectors or rankings. "
        "For those, use rbtext audit-encoder and rbtext debias-encoder. "
    )


def report_lost_subwords(builder: ReportBuilder, file: VectorFile) -> None:
    if file.has_subwords:
        summary = "The output has the model's words but not its character n-grams, so unknown words have no vector."
        action = "To keep them, load the model with gensim, call rbtext.hard_debias(model, inplace=True), and save it."
        builder.findings.append(Finding("input", "info", summary, action=action))


def report_affixes(builder: ReportBuilder, vocabulary: VectorLookup, is_changed: bool = False) -> None:
    """Say how a vocabulary with prefixes or tags was read."""
    tagged = (row for row, token in enumerate(vocabulary.tokens) if token.tags and token.word.isalpha())
    if (row := next(chain(vocabulary.rows_in_any_case("woman"), tagged), None)) is None or not vocabulary.tokens:
        return
    token = str(vocabulary.vectors.index_to_key[row])
    summary = f"Tokens are read without their prefix or tag, as {quoted(vocabulary.word(row))} for {quoted(token)}."
    if foreign := sum(not token.word for token in vocabulary.tokens):
        summary += f" Only English is measured, which leaves out {counted(foreign, 'token')} of other languages."
        summary += " The method was applied to those too, and the lists name none of their words." * is_changed
    note_input(builder, summary, foreign or None)


def report_missing_words(builder: ReportBuilder, missing: Mapping[str, list[str]]) -> None:
    rows = [(name, word) for name, words in missing.items() for word in words]
    builder.tables["missing_words"] = pd.DataFrame(rows, columns=["list", "word"], dtype="str")
    builder.metrics["missing_words"] = len(rows)
    if rows:
        defining = [word for name, word in rows if "define" in name]
        summary = f"The vectors lack {counted(len(rows), 'word')} that the tests would use. See missing_words.csv."
        summary += f" Pairs with these words could not help to find a direction: {listed(defining, 12)}." * bool(
            defining
        )
        builder.findings.append(Finding("missing_words", "info", summary, observed=len(rows)))


def report_training(builder: ReportBuilder, signs: np.ndarray, sides: np.ndarray, command: str | None) -> None:
    """`signs` are those of GN-GloVe's last dimension, and `sides` are the intended ones, or 0 for a neutral word."""
    right, count = float(np.mean((signs == sides)[sides != 0])), int(np.count_nonzero(sides))
    summary = f"The last dimension gives the right gender for {percent(right)} of {counted(count, 'gendered word')}."
    action = "Drop that dimension to get neutral vectors, and measure what is left."
    builder.findings.append(Finding("training", "info", summary, observed=right, action=action, command=command))
