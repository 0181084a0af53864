"""Figures as SVG text. Matplotlib holds the interpreter's lock, so only processes can share it."""

import io
import multiprocessing
from collections.abc import Callable
from typing import Any

from simspace.processes import FORKS, worker_pool

_INHERITED: list[Callable[[], Any]] = []
"""In a worker, the figures that it was forked with."""


def render(figures: list[Callable[[], Any]], n_processes: int) -> list[str]:
    n_processes = min(n_processes, len(figures))
    if n_processes < 2 or not FORKS or multiprocessing.current_process().daemon:
        return list(map(_svg, figures))
    with worker_pool(n_processes, lambda: _INHERITED.extend(figures)) as pool:
        return list(pool.map(_inherited_svg, range(len(figures))))


def _inherited_svg(index: int) -> str:
    return _svg(_INHERITED[index])


def _svg(draw: Callable[[], Any]) -> str:
    figure = draw()
    # Saving would draw the whole figure once more, only to lay it out.
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine(None)
    text = io.StringIO()
    figure.savefig(text, metadata={"Date": None}, dpi=300)
    return text.getvalue()
