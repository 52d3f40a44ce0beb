"""Where the steps of a replay run: in this process, on local cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from monitor.engine.site import load_usual_kernels, warm_up
from monitor.errors import UserError

# Starting a process costs about as much as replaying this many rows.
ROWS_WORTH_A_PROCESS = 300_000
# Each process holds its own copy of the compiled engine; more than this would pass 1 GB in all.
MOST_PROCESSES_BY_DEFAULT = 3
CLUSTER_TIMEOUT_S = 30

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Workers:
    executor: Executor
    # How many sites to have under way at once. Each holds a block in memory here.
    width: int


class _InThisProcess(Executor):
    def submit(
        self,
        job: Callable[_Arguments, _Result],
        /,
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> Future[_Result]:
        future: Future[_Result] = Future()
        future.set_result(job(*args, **kwargs))
        return future


def processes_that_pay(site_rows: list[int], cores: int) -> int:
    """The largest site cannot be split, so only the others' rows gain from more processes.

    >>> processes_that_pay([10**7, 1000], cores=8), processes_that_pay([10**6] * 4, cores=2)
    (1, 2)
    """
    worth = 1 + (sum(site_rows) - max(site_rows)) // ROWS_WORTH_A_PROCESS
    return min(worth, len(site_rows), cores, MOST_PROCESSES_BY_DEFAULT)


def local_workers(site_rows: list[int], jobs: int | None) -> AbstractContextManager[Workers]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = min(jobs, len(site_rows)) if jobs else processes_that_pay(site_rows, cores or 1)
    if count > 1:
        return _pool(count)
    load_usual_kernels()
    return nullcontext(Workers(_InThisProcess(), 1))


@contextmanager
def _pool(count: int) -> Iterator[Workers]:
    # A fork would copy the progress bar's thread in an unknown state.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(count, context, _start_process) as pool:
        try:
            # If the engine must be compiled, one process does it for all.
            pool.submit(warm_up).result()
            yield Workers(pool, count)
        except BrokenExecutor:
            raise UserError(
                "a replay process was killed; if memory ran out, lower --jobs"
            ) from None


def _start_process() -> None:
    # Ctrl-C reaches the whole process group, and is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    try:
        import dask
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError:
        raise UserError("--scheduler needs Dask; install vanewatch with its `dask` extra") from None

    try:
        client = Client(address, timeout=CLUSTER_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    # Each task carries its data on purpose, so that workers need no shared files.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "10GB"}):
        try:
            client.wait_for_workers(1, timeout=CLUSTER_TIMEOUT_S)
        except TimeoutError:
            raise UserError(f"the Dask scheduler at {address} has no workers") from None
        try:
            yield Workers(client.get_executor(pure=False), 2 * sum(client.nthreads().values()))
        except (KilledWorker, FutureCancelledError, CancelledError) as error:
            raise UserError(f"the Dask cluster at {address} lost the work: {error}") from None
        except (ImportError, RuntimeError) as error:
            raise UserError(
                f"the Dask cluster at {address} could not run the work ({str(error).strip()!r}); "
                "its scheduler and workers need this version of vanewatch"
            ) from None
