"""Setting up our own processes, and workers that never outlive their parent."""

import atexit
import ctypes
import gc
import logging
import multiprocessing
import os
import platform
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from simspace.progress import LOG, Console, unwatched
from simspace.stopping import leave_stopping_to_parent

FORKS = sys.platform == "linux"
"""Forked workers inherit what is loaded, which takes seconds off each."""

_CONTEXT: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
_SECONDS_BETWEEN_LOOKS_AT_PARENT = 0.2
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# From glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def set_up_process() -> None:
    """For the commands and their workers. A library must not do this to its host."""
    os.environ["NIPYPE_NO_ET"] = "1"
    # Our own threads share the work, so idle BLAS threads would only cost memory and time.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # Libraries make millions of lasting objects. Searching them is slow, at exit too.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    _return_large_blocks()
    LOG.handlers = [Console()]
    LOG.propagate = False
    LOG.setLevel(logging.INFO)


def worker_pool(
    n_processes: int, prepare: Callable[[], object] | None = None
) -> ProcessPoolExecutor:
    """Each worker calls `prepare` before its first task."""
    return ProcessPoolExecutor(
        n_processes, _CONTEXT, initializer=_become_worker, initargs=(os.getpid(), prepare)
    )


def start_worker(serve: Callable[[Connection], object]) -> tuple[BaseProcess, Connection]:
    """A process that calls `serve` with its end of a pipe, and our end."""
    ours, theirs = _CONTEXT.Pipe()
    process = _CONTEXT.Process(target=_work, args=(os.getpid(), serve, theirs))
    with theirs, unwatched():
        process.start()
    return process, ours


def _work(parent: int, serve: Callable[[Connection], object], pipe: Connection) -> None:
    _become_worker(parent, None)
    serve(pipe)


def _become_worker(parent: int, prepare: Callable[[], object] | None) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS_AT_PARENT)
        os._exit(1)

    leave_stopping_to_parent()
    if prepare:
        prepare()
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _return_large_blocks() -> None:
    """Have glibc hand large arrays back to the system when they are freed, and keep small ones.

    Those are soon needed again, and fresh pages would cost a sixth of a large match's time.
    """
    if platform.libc_ver()[0] == "glibc":
        configure = ctypes.CDLL(None).mallopt
        configure(_M_MMAP_THRESHOLD, 8 * 2**20)
        configure(_M_TRIM_THRESHOLD, 64 * 2**20)
