"""Maps a function over a corpus's batches, which the workers of a cluster read themselves where they can.

A reader learns as it goes: the text fields, the roles, the rule for the labels. So a worker reads its partition with a
copy of the reader as it stands. If the partition teaches that copy anything, or holds a fault, the worker declines it,
and this process reads it in its turn. The batches and the error messages are therefore those of one process.
"""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import pandas as pd

from rbcore.errors import InputError
from rbcore.parallel import Held, HeldTask
from rbtext.io.corpus import Corpus
from rbtext.io.partitions import Partition, partition_corpus
from rbtext.io.skip_log import SkipLog

MAX_WORKER_BYTES = 128_000_000  # a worker holds a whole partition, and its tokens
_DIGEST_BYTES = 4096

Result = TypeVar("Result")


class MappedBatches(NamedTuple, Generic[Held, Result]):
    """What the function gave for some batches, whose `line` lacks `line_offset`."""

    task: HeldTask[Held, object]
    result: Result
    line_offset: int


class _Declined(Enum):
    OTHER_FILES = auto()  # the worker cannot see the files, or sees different ones
    THIS_PARTITION = auto()


@dataclass
class _PartitionRead(Generic[Result]):
    result: Result
    skipped: SkipLog
    rows: int


class BatchMapper(Generic[Held, Result]):
    """Iterate over it for the results in the corpus's order. The batches have the text of each role.

    Args:
        function: Takes consecutive batches. It returns a value that stays on the worker, and a result.
        ahead: The number of tasks in flight.
        workers_read: Whether to offer the workers files to read. Otherwise each task carries a batch.
    """

    def __init__(
        self,
        corpus: Corpus,
        executor: Executor,
        function: Callable[[list[pd.DataFrame]], tuple[Held, Result]],
        ahead: int,
        workers_read: bool,
    ) -> None:
        self._corpus, self._executor, self._function = corpus, executor, function
        self._ahead, self._workers_read = ahead, workers_read
        self._carried: deque[HeldTask] = deque()
        self._offered: deque[HeldTask | None] = deque()  # for the next partitions

    def __iter__(self) -> Iterator[MappedBatches[Held, Result]]:
        corpus, partitions, offset = self._corpus, partition_corpus(self._corpus.layout), 0
        upcoming = deque(islice(partitions, 1))
        while upcoming:
            upcoming.extend(islice(partitions, self._ahead - len(upcoming)))
            if self._workers_read and corpus.has_text:
                self._offered.extend(
                    [self._offer(partition) for partition in islice(upcoming, len(self._offered), None)]
                )
            partition, task = upcoming.popleft(), self._offered.popleft() if self._offered else None
            offset, outcome = offset * partition.continues_file, task and task.result()
            if task and isinstance(outcome, _PartitionRead):
                yield from self._finish_carried(0)
                corpus.skipped.extend(outcome.skipped, offset)
                yield MappedBatches(task, outcome.result, offset)
                offset += outcome.rows
            else:
                self._workers_read &= outcome is not _Declined.OTHER_FILES
                yield from self._read_here(partition.after(offset))
                offset += partition.count_rows()
        corpus.require_content()
        yield from self._finish_carried(0)

    def _offer(self, partition: Partition) -> HeldTask | None:
        if not partition.files or partition.size > MAX_WORKER_BYTES:
            return None
        partition = replace(partition, files=[path.absolute() for path in partition.files])
        if (signature := _signature(partition.files)) is None:
            return None
        read = partial(
            _read_on_worker, self._corpus.worker_copy(), partition, signature, MAX_WORKER_BYTES, self._function
        )
        return HeldTask(self._executor, read)

    def _read_here(self, partition: Partition) -> Iterator[MappedBatches[Held, Result]]:
        known = self._corpus.learned_state() if self._offered else None
        for batch in self._corpus.partition_batches(partition, roles=True):
            self._carried.append(HeldTask(self._executor, partial(self._function, [batch])))
            yield from self._finish_carried(self._ahead - 1)
        if self._offered and self._corpus.learned_state() != known:
            self._offered.clear()

    def _finish_carried(self, left: int) -> Iterator[MappedBatches[Held, Result]]:
        while len(self._carried) > left:
            task = self._carried.popleft()
            yield MappedBatches(task, task.result(), 0)


def _read_on_worker(
    reader: Corpus,
    partition: Partition,
    signature: bytes,
    max_bytes: int,
    function: Callable[[list[pd.DataFrame]], tuple[Held, Result]],
) -> tuple[Held | None, _PartitionRead[Result] | _Declined]:
    if _signature(partition.files) != signature:
        return None, _Declined.OTHER_FILES
    reader = reader.worker_copy()  # Dask may run a task again with the same objects
    known, batches, size = reader.learned_state(), [], 0
    try:
        for batch in reader.partition_batches(partition, roles=True):
            batches.append(batch)
            if (size := size + batch["text"].nbytes) > max_bytes:
                return None, _Declined.THIS_PARTITION
    except InputError:
        return None, _Declined.THIS_PARTITION
    if reader.learned_state() != known:
        return None, _Declined.THIS_PARTITION
    held, result = function(batches)
    return held, _PartitionRead(result, reader.skipped, partition.count_rows())


def _signature(files: Sequence[Path]) -> bytes | None:
    """A digest of each file's size and time of change, and of the first one's first bytes. None if one is missing."""
    try:
        stamps = [(status.st_size, int(status.st_mtime)) for status in map(Path.stat, files)]
        with files[0].open("rb") as stream:
            return hashlib.sha256(repr(stamps).encode() + stream.read(_DIGEST_BYTES)).digest()
    except OSError:
        return None
