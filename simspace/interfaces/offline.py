"""Keeping Nipype from contacting its telemetry server, without changing the host's settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def offline() -> Iterator[None]:
    """Nipype looks at this variable when it is imported, and whenever an interface is made."""
    was_set = "NIPYPE_NO_ET" in os.environ
    os.environ.setdefault("NIPYPE_NO_ET", "1")
    try:
        yield
    finally:
        if not was_set:
            del os.environ["NIPYPE_NO_ET"]


with offline():
    from nipype.interfaces import base, utility
    from nipype.pipeline import engine

__all__ = ["base", "engine", "offline", "utility"]
