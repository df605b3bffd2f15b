"""The `rbtext audit-vectors` job: measures the bias and the quality of word vectors."""

import os
from collections.abc import Sequence
from pathlib import Path

from rbcore.checks import CheckChoice, CheckList
from rbcore.errors import InputError, require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.lexicons.lexicon_files import table_sources
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.wording import counted, listed
from rbtext.io.word_vectors import VectorSource, keyed_vectors, read_vector_source, source_files
from rbtext.lexicons.attribute_words import BUILT_IN_ATTRIBUTES, AttributeSource, read_attributes
from rbtext.vectors.bias_subspace import attribute_subspace
from rbtext.vectors.debias_commands import debias_command, merge_commands
from rbtext.vectors.findings.direct_bias_check import check_direct_bias
from rbtext.vectors.findings.leftovers_check import check_leftovers
from rbtext.vectors.findings.utility_check import check_utility
from rbtext.vectors.findings.vector_notes import report_affixes, report_file, report_missing_words, token_table_caveat
from rbtext.vectors.findings.weat_check import check_weat
from rbtext.vectors.protected_words import listed_protected_rows
from rbtext.vectors.vector_context import VectorContext
from rbtext.vectors.vector_versions import AuditedAttribute, matched_versions
from rbtext.vectors.vector_vocabulary import VectorLookup

CHECKS = {"direct_bias": check_direct_bias, "weat": check_weat, "leftovers": check_leftovers, "utility": check_utility}


@accepts_streams
def audit_vectors(
    vectors: VectorSource,
    *,
    attribute: AttributeSource | None = None,
    original: VectorSource | None = None,
    components: int | None = None,
    allow_pickle: bool = False,
    workers: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    checks: CheckChoice = None,
    skip: str | Sequence[str] | None = None,
) -> Report:
    """Audit word vectors: their direct bias (Bolukbasi et al. 2016), WEAT (Caliskan et al. 2017) and quality.

    Args:
        vectors: `KeyedVectors`, or a file or name that `load_vectors` takes.
        attribute: `gender`, `race`, `religion`, a table with a column for each group, or a list of those. By default,
            each built-in one whose words are there.
        original: The vectors that these were debiased from. The report then compares the two, and tests what is left
            (Gonen and Goldberg 2019).
        components: The dimensions of each attribute's subspace; by default one fewer than it has groups.
        allow_pickle: Whether to open a file that gensim's own `save` wrote. A pickle can run any code.
        workers: The number of cores to use; all by default.
        seed: The seed of the random controls, the permutation tests and the bootstrap.
        encoding: The encoding of the words and of an attribute's table; for the words, UTF-8 by default.
        checks: The checks to run, all by default: `direct_bias`, `weat`, `leftovers`, `utility`. A function among them
            runs after the others, and returns or yields `Finding`s. It is given a context whose `vectors` and
            `original` (or None) are `KeyedVectors`, and whose `tables` and `metrics` are the report's so far.
        skip: The names of checks to leave out.

    Returns:
        A Report with the tables `leanings`, `indirect_bias`, `sentiment`, `weat`, `utility` and `missing_words`; given
        the original, also `leftovers`.

    Example:
        >>> report = rbtext.audit_vectors("vectors.bin", attribute="gender")
    """
    require_seed(seed)
    require_range("components", components, 1)
    selected, runtime, builder = CheckList(CHECKS, checks, skip), Runtime(workers=workers), ReportBuilder()
    name = os.fspath(vectors) if isinstance(vectors, str | os.PathLike) else None
    sources = table_sources(BUILT_IN_ATTRIBUTES if attribute is None else attribute)
    attributes, file = read_attributes(sources, encoding), read_vector_source(vectors, allow_pickle, encoding, workers)
    current, earlier = keyed_vectors(file.words, file.matrix), None
    if original is not None:
        original_file = read_vector_source(original, allow_pickle, encoding, workers)
        earlier = keyed_vectors(original_file.words, original_file.matrix)
    vocabulary = VectorLookup(current if earlier is None else earlier)
    versions = matched_versions(vocabulary, None if earlier is None else current, attributes)

    audited, errors = [], []
    options = {"components": components, "allow_pickle": allow_pickle, "encoding": encoding}
    options |= {"workers": workers, "seed": seed or None}
    for word_lists in attributes:
        try:
            subspace = attribute_subspace(versions.before, word_lists, components)
            command = debias_command(vectors, [word_lists], options) if original is None else None
            protected = listed_protected_rows(versions.before, word_lists)
            audited.append(AuditedAttribute(word_lists, versions, subspace, protected, command))
        except InputError as error:
            errors.append(error)
            builder.skip(f"direct_bias[{word_lists.name}]", error.cause)
    if errors and (attribute is not None or not audited):
        raise errors[0]
    selected.run(VectorContext(versions, audited, seed, runtime, current, earlier, builder=builder))
    by_name = {each.name: each.word_lists for each in audited}
    commands = {each.name: each.command for each in audited}
    merge_commands(builder, commands, lambda names: debias_command(vectors, [by_name[n] for n in names], options))
    report_file(builder, file)
    report_affixes(builder, vocabulary)
    report_missing_words(builder, versions.before.missing)
    names, title = [each.name for each in audited], f"Vector audit: {Path(name).name}" if name else "Vector audit"
    summary = f"{counted(len(file.words), 'word')} in {file.matrix.shape[1]} dimensions, audited on {listed(names)}."
    settings = {"attributes": names, "components": components, "seed": seed, **selected.options}
    return builder.build(
        "rbtext audit-vectors",
        title,
        token_table_caveat(file) + summary,
        settings,
        [*source_files(vectors, original), *sources],
    )
