"""Worker processes that never outlive their parent."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

FORKS = sys.platform == "linux"
"""Forked workers inherit what is loaded, which takes seconds off each."""
CONTEXT: Any = multiprocessing.get_context("fork" if FORKS else "spawn")


def worker_pool(n_processes: int, prepare: Callable[[], object]) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(n_processes, CONTEXT, _start_worker, (os.getpid(), prepare))


def _start_worker(parent: int, prepare: Callable[[], object]) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    prepare()
    threading.Thread(target=leave_with_parent, daemon=True).start()
