"""Ending a command and all that it started, at once, on Ctrl-C or a scheduler's SIGTERM.

Nothing is unwound. An exception could be taken for one step's failure, and would wait for compiled
code and for threads. Every file is written so that a command may be killed at any point.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

_WORDS = {signal.SIGINT: "Interrupted", signal.SIGTERM: "Terminated"}
SIGNAL_EXIT_BASE = 128
"""Shells report a signal as this plus its number."""
_STDERR = 2
_STOPPING = threading.RLock()
_LAST_ACTS: list[Callable[[], object]] = []


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Python handles a signal only in the main thread, between calls, so a thread listens too."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    earlier_writer = signal.set_wakeup_fd(writer)
    earlier = {number: signal.signal(number, lambda got, _: _stop(got)) for number in _WORDS}
    threading.Thread(target=_listen, args=(reader,), daemon=True).start()
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(earlier_writer)
        os.close(writer)


@contextmanager
def before_stopping(act: Callable[[], object]) -> Iterator[None]:
    """Have `act` end work that is not in a process of ours. It must be quick."""
    _LAST_ACTS.append(act)
    try:
        yield
    finally:
        _LAST_ACTS.remove(act)


def leave_stopping_to_parent() -> None:
    """Ctrl-C reaches workers too, and their parent must not see them die of it first."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)


def _listen(reader: int) -> None:
    while received := os.read(reader, 1):
        if received[0] in _WORDS:
            _stop(received[0])
    os.close(reader)


def _stop(number: int) -> NoReturn:
    with _STOPPING:
        try:
            workers = multiprocessing.active_children()
            for worker in workers:
                worker.kill()
            message = f"{_WORDS[signal.Signals(number)]}. Run the same command to go on from here."
            with suppress(OSError):  # Ctrl-C also ends a program that we are piped into
                os.write(_STDERR, f"{message}\n".encode())
            for act in _LAST_ACTS:
                act()
            for worker in workers:
                worker.join()
        finally:
            os._exit(SIGNAL_EXIT_BASE + number)
