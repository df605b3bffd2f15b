"""Parallel work, through any `concurrent.futures.Executor`, with a progress bar."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from rbcore.errors import require_range

Task = TypeVar("Task")
Result = TypeVar("Result")


def worker_count(workers: int | None) -> int:
    """The number asked for, or every core that this process may use."""
    require_range("workers", workers, 1)
    return workers or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def map_ordered(
    executor: Executor, function: Callable[[Task], Result], tasks: Iterable[Task], ahead: int
) -> Iterator[Result]:
    """Like `executor.map`, but with at most `ahead` tasks in flight, so that memory stays flat."""
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(function, task))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def progress_bar(description: str, total: int | None, shown: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar on standard error. In a log, it writes a line at each tenth instead."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not (shown and live)) as bar:
        task = bar.add_task(description, total=total)
        done = 0

        def advance(steps: int) -> None:
            nonlocal done
            bar.advance(task, steps)
            if shown and not live and total and (done + steps) * 10 // total > done * 10 // total:
                console.print(f"{description}: {done + steps:,} of {total:,}", highlight=False)
            done += steps

        yield advance
