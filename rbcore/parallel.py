"""Parallel work, on threads or on a cluster, with a progress bar."""

import functools
import operator
import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Generic, TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import ThreadpoolController, threadpool_limits

from rbcore.cluster import ClusterFuture, cluster_executor
from rbcore.errors import require_range

Task = TypeVar("Task")
Result = TypeVar("Result")
Held = TypeVar("Held")
Later = TypeVar("Later")

_BAR_SECONDS, _LOG_SECONDS = 0.1, 10
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def worker_count(workers: int | None) -> int:
    """Return `workers`, or by default every core that this process may use, given its affinity and CPU quota."""
    from joblib import cpu_count

    require_range("workers", workers, 1)
    return workers or cpu_count()


@contextmanager
def threads_within_quota() -> Iterator[None]:
    """Hold BLAS, OpenMP, torch and Arrow to a container's CPU quota, unless the user has set their threads.

    By themselves they start a thread for each of the host's cores.
    """
    cores = worker_count(None)
    if cores >= (os.cpu_count() or 1) or any(map(os.environ.get, _THREAD_VARIABLES)):
        yield
        return
    names = {*_THREAD_VARIABLES, "RAYON_NUM_THREADS"} - os.environ.keys()  # Rayon runs the tokenizers
    os.environ.update(dict.fromkeys(names, str(cores)))
    try:
        with threadpool_limits(cores):  # the variables reach only the libraries that are loaded from now on
            yield
    finally:
        for name in names:
            del os.environ[name]


@contextmanager
def open_executor(threads: int, scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """Yield an executor of local threads or of the Dask cluster at `scheduler`, and how many tasks it runs at once."""
    if scheduler is None:
        with ThreadPoolExecutor(threads) as pool:
            yield pool, threads
    else:
        with cluster_executor(scheduler) as cluster:
            yield cluster


def map_ordered(
    executor: Executor, function: Callable[[Task], Result], tasks: Iterable[Task], ahead: int
) -> Iterator[Result]:
    """Like `executor.map`, but with at most `ahead` tasks in flight, so that memory stays flat."""
    # Dask would search bare arguments.
    return results_in_order((executor.submit(functools.partial(function, task)) for task in tasks), ahead)


def results_in_order(futures: Iterable[Future[Result]], ahead: int) -> Iterator[Result]:
    """The results of futures that are submitted as they are drawn, with at most `ahead` in flight."""
    pending: deque[Future[Result]] = deque()
    try:
        for future in futures:
            pending.append(future)
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


class HeldTask(Generic[Held, Result]):
    """A task that returns a pair: a large value, which stays on its worker for a later task, and a result."""

    def __init__(self, executor: Executor, function: Callable[[], tuple[Held, Result]]) -> None:
        self._executor, self._pair = executor, executor.submit(function)
        self._result = self._pair.then(operator.itemgetter(1)) if isinstance(self._pair, ClusterFuture) else None

    def result(self) -> Result:
        return self._result.result() if self._result else self._pair.result()[1]

    def then(self, function: Callable[[Held], Later]) -> Future[Later]:
        """Submit a function of the held value."""
        if isinstance(self._pair, ClusterFuture):
            return self._pair.then(functools.partial(_apply_to_first, function))
        return self._executor.submit(function, self._pair.result()[0])


def _apply_to_first(function: Callable[[Held], Later], pair: tuple[Held, object]) -> Later:
    return function(pair[0])


def thread_map(function: Callable[[Task], Result], tasks: Iterable[Task], threads: int) -> Iterator[Result]:
    """Map over local threads, yielding the results in order with few tasks in flight at a time."""
    if threads == 1:
        yield from map(function, tasks)
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield from map_ordered(pool, function, tasks, threads + 1)


@contextmanager
def single_threaded_fit(pools: ThreadpoolController | None = None) -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread and hide convergence warnings, for fits too small to gain from threads.

    Args:
        pools: The thread pools to limit. Finding them is slow, so code that makes many fits finds them once.
    """
    pools = pools or ThreadpoolController()
    with pools.limit(limits=1), warnings.catch_warnings(action="ignore", category=UserWarning):
        yield


def fit_in_parallel(fits: Sequence[Callable[[], Result]], threads: int) -> list[Result]:
    """Run small model fits on a thread each, and return their results in order."""
    with single_threaded_fit():  # process-wide, so it is set once and not by each thread
        return list(thread_map(operator.call, fits, threads))


@contextmanager
def progress_bar(description: str, total: int | None, shown: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar on standard error. In a log, it writes a line now and then instead."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not (shown and live)) as bar:
        task = bar.add_task(description, total=total)
        done, lock, start = 0, threading.Lock(), time.monotonic()
        next_update = start + (0 if live else _LOG_SECONDS)

        def advance(steps: int) -> None:
            nonlocal done, next_update
            with lock:
                done += steps
                if not shown or (now := time.monotonic()) < next_update:
                    return
                next_update = now + (_BAR_SECONDS if live else max(_LOG_SECONDS, (now - start) / 5))
                bar.update(task, completed=done)
                if not live:
                    console.print(f"{description}: {done:,}{f' of {total:,}' if total else ''}", highlight=False)

        yield advance
