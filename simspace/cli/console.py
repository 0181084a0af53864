"""What every command does around its work: logging, and errors as messages with exit codes."""

import atexit
import errno
import gc
import io
import logging
import os
import sys
from collections.abc import Callable

from simspace.errors import CannotCreateError, SimspaceError, StorageError
from simspace.resources import return_large_blocks

LOG = logging.getLogger("simspace")


def run_command(work: Callable[[], int]) -> int:
    os.environ["NIPYPE_NO_ET"] = "1"
    # Our own threads share the work, so idle BLAS threads would only cost memory and time.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # Libraries make millions of lasting objects. Searching them is slow, at exit too.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    return_large_blocks()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    LOG.handlers, LOG.propagate = [logging.StreamHandler(sys.stderr)], False
    LOG.setLevel(logging.INFO)
    try:
        return work()
    except KeyboardInterrupt:
        LOG.error("Interrupted. Run the same command to go on from here.")
        return 130
    except (SimspaceError, OSError) as error:
        failure = (
            error if isinstance(error, SimspaceError) else storage_error(error.errno, str(error))
        )
        LOG.error("Error: %s", failure)
        return failure.exit_code


def storage_error(number: int | None, detail: str) -> SimspaceError:
    if number in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
        return CannotCreateError(f"{detail}. Check the folder's permissions, or choose another.")
    return StorageError(
        f"Reading or writing failed: {detail}. Check the disk and its free space, then run the "
        "same command again; finished results are kept."
    )
