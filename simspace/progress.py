"""Showing that long work goes on: a bar on a terminal, and otherwise a line now and then."""

import logging
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

LOG = logging.getLogger("simspace")
_LONGEST_SILENCE = 8.0
_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_BEFORE_A_BAR = 1.0
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
_CLOCK = "{desc}: {elapsed}"
_OPEN: list["Step"] = []
os.register_at_fork(after_in_child=_OPEN.clear)


class Console(logging.StreamHandler):
    """The commands' log, on standard error, with its lines above any bars."""

    last_line = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        Console.last_line = time.monotonic()
        for step in _OPEN:
            if step.bar is not None:
                step.bar.clear()
        super().emit(record)


class Step:
    """A piece of work, as a context. It may be called with the parts done and the parts in all."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.bar: Any = None
        self._share = 0.0
        self._started = self._counted_from = self._reported = time.monotonic()

    def named(self, what: str) -> Self:
        self.what = what
        return self

    def __call__(self, done: int, total: int) -> None:
        self._share = done / total
        if done == total:  # another pass may follow
            self._share, self._counted_from = 0.0, time.monotonic()

    def __enter__(self) -> Self:
        if _OPEN:  # or a series of short steps would be one long silence
            self._reported = _OPEN[-1]._reported
        _OPEN.append(self)
        self.start_watching()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_watching()
        _OPEN.remove(self)
        if self.bar is not None:
            self.bar.close()

    def start_watching(self) -> None:
        self._stop = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def stop_watching(self) -> None:
        self._stop.set()
        self._watcher.join()

    def _watch(self) -> None:
        on_terminal = any(isinstance(h, Console) for h in LOG.handlers) and sys.stderr.isatty()
        has_bars = not multiprocessing.parent_process()  # workers' would overwrite each other
        while not self._stop.wait(_SECONDS_BETWEEN_LOOKS):
            now = time.monotonic()
            if not on_terminal:
                is_innermost = _OPEN[-1] is self
                if is_innermost and now - max(self._reported, Console.last_line) > _LONGEST_SILENCE:
                    self._write_line(now)
            elif has_bars and now - self._started > _SECONDS_BEFORE_A_BAR:
                self._draw_bar(now)

    def _left(self, now: float, share: float) -> str:
        return f"about {clock((now - self._counted_from) * (1 - share) / share)} left"

    def _write_line(self, now: float) -> None:
        self._reported = now
        if share := self._share:
            LOG.info("  %s: %d%%, %s", self.what, 100 * share, self._left(now, share))
        else:
            LOG.info("  %s: at work for %s", self.what, clock(now - self._started))

    def _draw_bar(self, now: float) -> None:
        if self.bar is None:
            from tqdm import tqdm

            # Neither a thread nor a lock of its own, which would have to cross a fork.
            tqdm.monitor_interval = 0
            tqdm.set_lock(threading.RLock())
            self.bar = tqdm(total=1, leave=False, dynamic_ncols=True, bar_format=_CLOCK)
        share = self.bar.n = self._share
        self.bar.bar_format = _BAR if share else _CLOCK
        self.bar.set_postfix_str(self._left(now, share) if share else "", refresh=False)
        self.bar.set_description_str(self.what)


@contextmanager
def unwatched() -> Iterator[None]:
    """For forking, which is safe only without other threads."""
    for step in _OPEN:
        step.stop_watching()
    try:
        yield
    finally:
        for step in _OPEN:
            step.start_watching()


def clock(seconds: float) -> str:
    """
    >>> clock(7), clock(754), clock(7384)
    ('0:07', '12:34', '2:03:04')
    """
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02d}:{second:02d}" if hours else f"{minute}:{second:02d}"
