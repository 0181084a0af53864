"""Long work is never silent."""

import io
import logging
import threading
from types import SimpleNamespace

import pytest

from simspace import progress
from simspace.progress import LOG, Console, Step, unwatched


class Screen(io.StringIO):
    def __init__(self, is_terminal, awaited):
        super().__init__()
        self.is_terminal, self.awaited, self.seen = is_terminal, awaited, threading.Event()

    def isatty(self):
        return self.is_terminal

    def write(self, text):
        if self.awaited in text:
            self.seen.set()
        return super().write(text)


@pytest.mark.parametrize(
    ("is_terminal", "done", "shown"),
    [(False, 0, "sums: at work for"), (False, 1, "sums: 25%, about"), (True, 1, "sums:  25%|")],
)
def test_a_step_shows_itself_without_being_called(monkeypatch, caplog, is_terminal, done, shown):
    screen = Screen(is_terminal, shown)
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(LOG, "handlers", [Console()])
    monkeypatch.setattr("multiprocessing.parent_process", lambda: None)
    for name in ("_LONGEST_SILENCE", "_SECONDS_BETWEEN_LOOKS", "_SECONDS_BEFORE_A_BAR"):
        monkeypatch.setattr(progress, name, 0.01)
    with caplog.at_level(logging.INFO, "simspace"), Step("sums") as step:
        step(done, 4)
        assert screen.seen.wait(20)


def test_a_short_step_breaks_the_silence_that_began_before_it(monkeypatch, caplog):
    screen, now = Screen(is_terminal=False, awaited="second: at work"), [0.0]
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(LOG, "handlers", [Console()])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOOKS", 0.01)
    monkeypatch.setattr(Console, "last_line", 0.0)
    with caplog.at_level(logging.INFO, "simspace"), Step("all"):
        with Step("first"):
            now[0] = 5.0
        with Step("second"):
            now[0] = 10.0
            assert screen.seen.wait(20)


def test_no_watcher_is_left_during_a_fork_or_after_its_step():
    before = threading.active_count()
    with Step("sums"):
        with unwatched():
            assert threading.active_count() == before
        assert threading.active_count() == before + 1
    assert threading.active_count() == before
