"""What all figures share. They are made without pyplot, so need no backend and leave no state."""

import io
import math
import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import numpy as np
from matplotlib import colormaps, interactive, is_interactive, rc_context, style
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

INK, ACCENT, MUTED = "#0072b2", "#d55e00", "#8a8f98"
COLUMN_WIDTH, PAGE_WIDTH = 89 / 25.4, 183 / 25.4
"""Inches: one column of a journal, and two."""
_EDITABLE_TEXT = {
    "svg.fonttype": "none",
    "svg.hashsalt": "simspace",
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
}
STYLE = _EDITABLE_TEXT | {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # or else each title's place is found by measuring every tick
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "image.interpolation": "none",
    "savefig.format": "svg",
    "text.parse_math": False,  # a label with dollar signs stays text
}
_NOTEBOOK_DPI = 130
_KEY_MARK_INCHES, _KEY_CHARACTER_INCHES = 0.28, 0.056
_KEY_ROW_POINTS = 11
_NOT_IN_XML = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_PALETTE = (INK, ACCENT, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#f0e442")
"""Okabe and Ito's, which stay distinct under the common kinds of colour blindness."""
_MARKERS = "os^Dv"
Arguments = ParamSpec("Arguments")


class _Layout(ConstrainedLayoutEngine):
    """Makes room as if square panels filled their cells. Otherwise their labels can be cut off."""

    def execute(self, fig: Figure) -> Any:
        square = [own for own in fig.axes if own.images and own.get_aspect() == 1]
        for axes in square:
            axes.set_aspect("auto")
        super().execute(fig)
        for axes in square:
            axes.set_aspect("equal")


class JournalFigure(Figure):
    """A figure whose text stays editable when saved, and which a notebook can show."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__((width, height), layout=_Layout())

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with rc_context(_EDITABLE_TEXT):
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Without it, IPython shows figures only once pyplot has been used."""
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=_NOTEBOOK_DPI)
        return picture.getvalue()


def styled(plot: Callable[Arguments, Figure]) -> Callable[Arguments, Any]:
    """Draw in our style. Given `ax`, return it: a notebook would show its figure a second time."""

    @wraps(plot)
    def in_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        with style.context(["default", STYLE]):
            figure = plot(*args, **kwargs)
            # A notebook turns this on when pyplot is first used, which may have been by nilearn.
            was_interactive = is_interactive()
        interactive(was_interactive)
        return figure if kwargs.get("ax") is None else kwargs["ax"]

    return in_style


def canvas(
    width: float, height: float, rows: int = 1, columns: int = 1, **grid: Any
) -> tuple[Figure, Any]:
    figure = JournalFigure(width, height)
    return figure, figure.subplots(rows, columns, **grid)


def panel(
    ax: Any, width: float, height: float, rows: int = 1, columns: int = 1, **grid: Any
) -> tuple[Figure, Any]:
    """Like `canvas`, but inside `ax` if it is given. Several panels share its area."""
    if ax is None:
        return canvas(width, height, rows, columns, **grid)
    squeeze = grid.pop("squeeze", True)
    if rows * columns == 1:
        ax.tick_params(labelsize=STYLE["xtick.labelsize"])
        for label in (ax.xaxis.label, ax.yaxis.label):
            label.set_size(STYLE["font.size"])
        return ax.figure, ax if squeeze else np.array([[ax]])
    ax.set_axis_off()
    cells = ax.figure.add_gridspec(rows, columns, wspace=0.3, hspace=0.3, **grid)
    cells.update(left=0, right=1, bottom=0, top=1)
    panels = np.array([ax.inset_axes(cell.get_position(ax.figure).bounds) for cell in cells])
    panels = panels.reshape(rows, columns)
    return ax.figure, panels.squeeze() if squeeze else panels


def printable(label: object) -> str:
    """On one line, and with the control characters that SVG cannot hold spelled out."""
    line = " ".join(str(label).split())
    return _NOT_IN_XML.sub(lambda found: ascii(found[0]).strip("'"), line)


def short(labels: Sequence[object], most: int = 42) -> list[str]:
    """Printable labels, with the middle cut out of long ones."""
    texts = map(printable, labels)
    return [
        text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
        for text in texts
    ]


def colours(count: int) -> list[Any]:
    if count <= len(_PALETTE):
        return list(_PALETTE[:count])
    return list(colormaps["viridis"](np.linspace(0, 0.92, count)))


def symbols(count: int) -> list[tuple[str, str]]:
    """A colour and a marker for each of several things. The marker changes when colours run out."""
    return [
        (_PALETTE[index % len(_PALETTE)], _MARKERS[index // len(_PALETTE) % len(_MARKERS)])
        for index in range(count)
    ]


def add_key(axes: Any, marks: Sequence[Any], labels: Sequence[str], **style: Any) -> None:
    """Under a figure of ours, in as many columns as fit. In someone else's, above the axes."""
    if not marks:
        return
    style |= {"handletextpad": 0.3, "columnspacing": 1, "handlelength": 1.5}
    figure = axes.figure.figure
    is_ours = isinstance(figure, JournalFigure)
    width = figure.get_figwidth() * (1 if is_ours else axes.get_position().width)
    entry = _KEY_MARK_INCHES + _KEY_CHARACTER_INCHES * max(map(len, labels))
    n_rows = math.ceil(len(labels) / max(width // entry, 1))
    style["ncols"] = math.ceil(len(labels) / n_rows)
    if is_ours:
        figure.legend(marks, labels, loc="outside lower center", **style)
        return
    axes.legend(marks, labels, loc="lower center", bbox_to_anchor=(0.5, 1), borderpad=0, **style)
    for side in ("left", "center"):
        axes.set_title(axes.get_title(side), loc=side, pad=_KEY_ROW_POINTS * (n_rows + 0.5))
