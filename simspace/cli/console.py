"""What every command does around its work: printing, and errors as messages with exit codes."""

import io
import os
import signal
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from simspace.errors import explained
from simspace.processes import set_up_process
from simspace.progress import LOG
from simspace.stopping import SIGNAL_EXIT_BASE, stopping_on_signals

if TYPE_CHECKING:
    from simspace.io.publications import Publication


def run_command(work: Callable[[], int]) -> int:
    set_up_process()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with stopping_on_signals():
            code = work()
            sys.stdout.flush()
            return code
    except BrokenPipeError:  # whoever read our output, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return SIGNAL_EXIT_BASE + signal.SIGPIPE
    except Exception as error:
        if not (failure := explained(error)):
            raise
        LOG.error("Error: %s", failure)
        return failure.exit_code


def print_answers(publications: Iterable["Publication"]) -> None:
    for publication in publications:
        print("", *publication.manifest()["answer"], f"Report: {publication.page}", sep="\n")
