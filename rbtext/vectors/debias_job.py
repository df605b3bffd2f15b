"""The `rbtext debias` job: writes debiased vectors, and audits them against the originals."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rbcore.checks import CheckList
from rbcore.errors import InputError, require_choice, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.io.atomic import refuse_overwriting
from rbcore.io.vector_files import format_for, write_vectors
from rbcore.lexicons.lexicon_files import table_sources
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Finding
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.wording import counted
from rbtext.io.word_vectors import VectorSource, keyed_vectors, read_vector_source, source_files
from rbtext.lexicons.attribute_words import AttributeSource, read_attributes
from rbtext.vectors.bias_subspace import attribute_subspace
from rbtext.vectors.debias_commands import debias_command
from rbtext.vectors.debias_methods import METHODS, DebiasMethod, DebiasTask, apply_projection
from rbtext.vectors.findings.vector_notes import (
    report_affixes,
    report_file,
    report_lost_subwords,
    report_missing_words,
    token_table_caveat,
)
from rbtext.vectors.projection import Projection
from rbtext.vectors.protected_words import listed_protected_rows
from rbtext.vectors.vector_audit_job import CHECKS
from rbtext.vectors.vector_context import VectorContext
from rbtext.vectors.vector_versions import AuditedAttribute, VectorVersions, measured_rows
from rbtext.vectors.vector_vocabulary import VectorLookup


@accepts_streams
def debias_file(
    vectors: VectorSource,
    output: str | os.PathLike[str],
    *,
    method: str | None = None,
    attribute: AttributeSource = "gender",
    components: int | None = None,
    learn: bool = True,
    keep_lengths: bool = False,
    projection: str | os.PathLike[str] | None = None,
    save_projection: str | os.PathLike[str] | None = None,
    allow_pickle: bool = False,
    workers: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
) -> Report:
    """Write debiased vectors, and report what was removed, what is left and what it cost.

    Args:
        vectors: `KeyedVectors`, which are not changed, or a file or name that `load_vectors` takes.
        output: `.bin` is word2vec binary, `.vec` word2vec text, `.glove` has no header; any other keeps the input's
            format where it can. `.gz` or `.zip` compresses. Words keep their prefixes and tags.
        method: `hard` (the default) neutralises and equalises (Bolukbasi et al. 2016). `schmidt` (Schmidt 2015) and
            `leace` (Belrose et al. 2023) remove the attribute from every word. `transport` does so too, and
            also hides it from most non-linear models. `sentiment` removes the sentiment
            direction from the attribute's own and neutral words (Cheng et al. 2022).
        attribute: `gender`, `race`, `religion`, or a table with a column for each group; or a list of those, which are
            removed jointly.
        components: The dimensions of each attribute's subspace; by default one fewer than it has groups.
        learn: For `hard`, also protect the words that an SVM finds to be like the listed ones.
        keep_lengths: Keep each vector's length. Otherwise all have length 1, except under `sentiment`.
        projection: A saved projection to apply instead of a method.
        save_projection: Where to save the fitted projection. For `hard` it is the one applied to neutral words.
        allow_pickle: Whether to open a file that gensim's own `save` wrote. A pickle can run any code.
        workers: The number of cores to use; all by default.
        seed: The seed of the random controls, the permutation tests and the bootstrap.
        encoding: The encoding of the words and of an attribute's table; for the words, UTF-8 by default.

    Returns:
        The Report that `audit_vectors` gives for the output and its original; for `hard`, with the table `protected`.

    Example:
        >>> report = rbtext.debias_file("vectors.bin", "fair.bin", method="leace")
    """
    if projection is not None and (method or save_projection):
        raise InputError("A saved projection takes the place of a method.", "Leave out --method and --save-projection.")
    require_choice("method", name := (method or "hard").lower(), METHODS)
    require_seed(seed)
    debiaser, runtime, builder = METHODS[name], Runtime(workers=workers), ReportBuilder()
    if save_projection and not debiaser.fit:
        raise InputError(f"The {name} method is not one linear map, so it has no projection.", "Choose another method.")
    attributes, output = read_attributes(attribute, encoding), Path(output)
    inputs = [*source_files(vectors), projection, *table_sources(attribute)]
    _require_safe_outputs(inputs, [output, *([Path(save_projection)] if save_projection else [])])
    if projection is not None:
        saved = Projection.load(projection)
        name, debiaser = "projection", DebiasMethod(apply_projection, lambda *_: saved)
    file = read_vector_source(vectors, allow_pickle, encoding, workers)
    if not isinstance(vectors, str | os.PathLike):
        file.matrix = file.matrix.astype(np.float32)
    vocabulary = VectorLookup(keyed_vectors(file.words, file.matrix))
    subspaces = [attribute_subspace(vocabulary, each, components) for each in attributes]
    protected = [listed_protected_rows(vocabulary, each) for each in attributes]
    before = vocabulary.subset(rows := measured_rows(vocabulary, attributes))

    fitted = debiaser.fit(vocabulary, attributes, components) if debiaser.fit else None
    bases = [subspace.basis for subspace in subspaces]
    task = DebiasTask(vocabulary, attributes, bases, protected, learn, keep_lengths, seed, workers, builder.tables)
    builder.findings.append(Finding("debias", "info", debiaser.apply(task, fitted)))
    layout = format_for(output, file.format)
    renamed = write_vectors(output, [str(word) for word in file.words], file.matrix, layout, workers)
    if fitted and save_projection:
        fitted.save(save_projection)
    report_file(builder, file, renamed)
    report_affixes(builder, vocabulary, is_changed=name != "sentiment")
    report_lost_subwords(builder, file)
    summary = token_table_caveat(file) + f"Wrote {counted(len(file.words), 'vector')} to {output}, as {layout}."
    versions, missing = (
        VectorVersions(before, vocabulary.subset(rows), np.flatnonzero(np.isin(rows, task.fitted_rows))),
        vocabulary.missing,
    )
    del file, vocabulary, task  # the checks need only the excerpts, and memory of their own

    audited = [
        AuditedAttribute(words, versions, subspace, np.flatnonzero(np.isin(rows, protected_rows)))
        for words, subspace, protected_rows in zip(attributes, subspaces, protected, strict=True)
    ]
    options = {"components": components, "keep_lengths": keep_lengths, "allow_pickle": allow_pickle}
    shared = {**options, "encoding": encoding, "workers": workers, "seed": seed or None}
    commands = {other: debias_command(vectors, attributes, {"method": other, **shared}) for other in METHODS}
    context = VectorContext(versions, audited, seed, runtime, method=name, method_commands=commands, builder=builder)
    CheckList(CHECKS, None, None).run(context)
    report_missing_words(builder, missing | before.missing)
    settings = {"method": name, "attributes": [each.name for each in attributes], "components": components}
    settings |= {"learn": learn, "keep_lengths": keep_lengths, "seed": seed}
    ranking = ["debias", *(f"direct_bias[{each.name}]" for each in attributes), "utility", "leftovers"]
    title = f"Debiased vectors: {output.name}"
    return builder.build("rbtext debias", title, summary, settings, [*inputs, output, save_projection], ranking)


def _require_safe_outputs(inputs: Sequence[object], outputs: Sequence[Path]) -> None:
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise InputError(f"The vectors and the projection would both be {outputs[0]}.", "Give two paths.")
    for output in outputs:
        if output.is_dir():
            raise InputError(f"{output} is a folder.", "Name a file.")
        refuse_overwriting([Path(path) for path in inputs if isinstance(path, str | os.PathLike)], output)
