"""A pool of processes in which one failure, or one death, never becomes a hang."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, TypeVar

from simspace.cli.console import run_command, storage_error
from simspace.errors import SimspaceError

Result = TypeVar("Result")
# Forked workers inherit the libraries that are loaded, which takes seconds off each.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def attempt_each(
    work: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], n_processes: int
) -> Iterator[tuple[int, Result | SimspaceError]]:
    """Yield each task's position and its result or error, as they finish."""
    if min(n_processes, len(tasks)) <= 1:
        yield from enumerate(_attempt(work, task) for task in tasks)
        return
    pool = ProcessPoolExecutor(
        min(n_processes, len(tasks)), _CONTEXT, _start_worker, (os.getpid(),)
    )
    died = SimspaceError(
        "A worker process was killed, perhaps for lack of memory. Run the same command again, "
        "with a lower --nprocs or --mem; finished results are kept."
    )
    try:
        futures = {pool.submit(_attempt, work, task): index for index, task in enumerate(tasks)}
        for future in as_completed(futures):
            broken = isinstance(future.exception(), BrokenProcessPool)
            yield futures[future], died if broken else future.result()
    except BrokenProcessPool:
        raise died from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def meanwhile(work: Callable[[], object], enabled: bool) -> Iterator[None]:
    """Do optional work, such as filling a cache, in another process while the block runs."""
    process = _CONTEXT.Process(target=work, daemon=True)
    if enabled:
        process.start()
    yield
    if enabled:
        process.join()


def _attempt(work: Callable[..., Result], task: tuple[Any, ...]) -> Result | SimspaceError:
    try:
        return work(*task)
    except SimspaceError as error:
        return error
    except OSError as error:
        return storage_error(error.errno, str(error))


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    run_command(lambda: 0)
    threading.Thread(target=leave_with_parent, daemon=True).start()
