"""The data and options that every check of word vectors is given."""

from dataclasses import dataclass, field

from gensim.models import KeyedVectors

from rbcore.checks import AuditContext
from rbcore.runtime import Runtime
from rbtext.vectors.vector_versions import AuditedAttribute, VectorVersions


@dataclass
class VectorContext(AuditContext):
    """A user's check may rely on `vectors` and `original`. The built-in ones use the excerpts in `versions`.

    Attributes:
        method: The method that the vectors were just debiased with, if any.
        method_commands: By method, the command that debiases the original vectors with it instead.
    """

    versions: VectorVersions
    attributes: list[AuditedAttribute]
    seed: int
    runtime: Runtime
    vectors: KeyedVectors | None = None
    original: KeyedVectors | None = None
    method: str | None = None
    method_commands: dict[str, str | None] = field(default_factory=dict)
