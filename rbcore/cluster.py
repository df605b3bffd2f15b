"""A Dask cluster as a `concurrent.futures.Executor`."""

import pickle
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from functools import lru_cache
from importlib.metadata import version
from typing import Any, Generic, TypeVar

from rbcore.errors import InputError, first_line

Result = TypeVar("Result")

_CONNECT_SECONDS = _FETCH_SECONDS = 10
_FIRST_WORKER_SECONDS = 30
_REMEDY = "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."


@contextmanager
def cluster_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """Yield an executor, and how many tasks it runs at once. The tasks of a worker that dies go to the others."""
    try:
        import dask
        import distributed
    except ImportError as error:
        raise InputError("--scheduler needs Dask.", "Install repbias with its cluster extra.") from error

    # Tasks may carry their data, so that the workers need not see the files.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}), _connect(address) as client:
        slots = _require_workers(client, address)
        try:
            yield _ClusterExecutor(client), slots
        except distributed.KilledWorker as error:
            raise InputError(
                f"One task killed several workers of {address}.", "Give each worker more memory, and run it again."
            ) from error
        except (CancelledError, distributed.client.ClosedClientError, distributed.comm.CommClosedError) as error:
            raise InputError(f"The scheduler at {address} is gone.", "Start it again, then this command.") from error


class _ClusterExecutor(Executor):
    """Like `Client.get_executor`, whose futures would wait forever once the scheduler is gone."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return ClusterFuture(self._client, self._client.submit(function, *args, pure=False, **kwargs))


class ClusterFuture(Future[Any]):
    def __init__(self, client: Any, task: Any) -> None:
        super().__init__()
        self._client, self._task = client, task

    def result(self, timeout: float | None = None) -> Any:
        while self._client.status == "running":
            try:
                return self._task.result(timeout=_FETCH_SECONDS)
            except OSError:  # a timeout or a lost connection, unless it is the task's own
                if self._task.status == "error":
                    raise
        raise CancelledError

    def then(self, function: Callable[[Any], Any]) -> "ClusterFuture":
        """Apply a function to the result, without fetching it. If its worker has died, Dask computes it again."""
        return ClusterFuture(self._client, self._client.submit(function, self._task, pure=False))

    def cancel(self) -> bool:
        self._task.release()
        return True


class PickledOnce(Generic[Result]):
    """A function with large, fixed state. It is serialised once, and a worker keeps it from one task to the next."""

    def __init__(self, function: Callable[..., Result], content: bytes | None = None) -> None:
        self._function, self._content = function, content

    def __call__(self, *args: Any) -> Result:
        return self._function(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        self._content = self._content or zlib.compress(pickle.dumps(self._function), 1)
        return _load_once, (self._content,)


@lru_cache(4)
def _load_once(content: bytes) -> PickledOnce[Any]:
    return PickledOnce(pickle.loads(zlib.decompress(content)), content)


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {first_line(error)}.", _REMEDY) from error


def _require_workers(client: Any, address: str) -> int:
    """Wait for a worker, check that all have this version of repbias, and return their total number of threads."""
    try:
        client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
    except TimeoutError as error:
        raise InputError(f"The scheduler at {address} has no worker.", f"Start one: dask worker {address}") from error
    for worker, installed in client.run(version, "repbias", on_error="return").items():
        if installed != version("repbias") and not isinstance(installed, OSError):  # or it has just died
            description = f"repbias {installed}" if isinstance(installed, str) else "no repbias"
            raise InputError(
                f"The worker {worker} has {description}.", f"Install repbias {version('repbias')} on each worker."
            )
    return max(1, sum(client.nthreads().values()))
