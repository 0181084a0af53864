"""Figures as SVG text. Matplotlib holds the interpreter's lock, so only processes can share it."""

import gc
import io
import multiprocessing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from simspace.plotting.ticks import simplify_ticks
from simspace.processes import FORKS, worker_pool
from simspace.progress import unwatched

Draw = Callable[[], Figure]
Recipe = Callable[[], Any]
_PRINT_DPI = 300
_INHERITED: list[Recipe] = []
"""In a worker, the recipes that it was forked with."""


@dataclass(frozen=True)
class Picture:
    name: str
    """Of its file."""
    draw: Draw
    caption: str
    viewer: Callable[[], str] | None = None
    """Makes a page on which to explore the same map."""


def render(recipes: Sequence[Recipe], n_processes: int) -> list[Any]:
    """What each recipe returns. They may be called in other processes."""
    n_processes = min(n_processes, len(recipes))
    if n_processes < 2 or not FORKS or multiprocessing.current_process().daemon:
        return list(map(_follow, recipes))
    with worker_pool(n_processes, lambda: _INHERITED.extend(recipes)) as pool:
        with unwatched():
            made = pool.map(_follow_inherited, range(len(recipes)))
        return list(made)


def _follow_inherited(index: int) -> Any:
    return _follow(_INHERITED[index])


def _follow(recipe: Recipe) -> Any:
    made = recipe()
    gc.collect(generation=1)  # a figure refers to itself, so its images would pile up
    return made


def svg_of(figure: Figure) -> str:
    """The figure is of no further use."""
    for axes in figure.axes:
        simplify_ticks(axes)
    if engine := figure.get_layout_engine():
        # Saving would draw the whole figure once more, only to lay it out.
        engine.execute(figure)
        figure.set_layout_engine(None)
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None}, dpi=_PRINT_DPI)
    return text.getvalue()
