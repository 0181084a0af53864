"""Groups side by side."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.errors import DataError
from simspace.plotting.charts import without_diagonal
from simspace.plotting.conditions import Conditions
from simspace.plotting.matrices import colour_range, draw_by_class, square_of
from simspace.plotting.spaces import small_spaces
from simspace.plotting.style import COLUMN_WIDTH, PAGE_WIDTH, panel, printable, short, styled

_LIFTED_TITLES: dict[Any, Any] = {"axes.titley": None}
"""Matplotlib then puts a title above the colour bar. Axes read it when made, and when titled."""
_COLUMNS = 3
_MOST_TICKS = 24
_TITLE_CHARACTERS = 30
_MOST_VECTOR_MARKS = 2000
"""More are saved as pixels, or they would take megabytes."""
_MARK_SHARE = 60
"""A mark's width in points, times the number of conditions."""


@styled
def plot_groups(
    matrices: Mapping[Any, Any],
    difference: Any = None,
    *,
    marked: Any = None,
    conditions: Sequence[object] | None = None,
    classes: Mapping[Any, Any] | None = None,
    difference_title: str | None = None,
    difference_label: str | None = None,
    ax: Any = None,
) -> Figure:
    """Draw groups' matrices side by side on one scale, and their difference.

    Parameters
    ----------
    matrices : mapping
        Each group's matrix of dissimilarities, by its name. DataFrames are aligned by label.
    difference : DataFrame or array-like of shape (n_conditions, n_conditions), optional
        A change of shape, as in the table ``pairdifferences``. By default, of two groups, the
        second's matrix less the first's.
    marked : DataFrame or array-like of bool, optional
        The entries of the difference that get a dot.
    conditions : sequence, optional
        The names, if the matrices have none.
    classes : mapping, optional
        Each condition's class.
    difference_title, difference_label : str, optional
        For the difference's panel, and for its colour bar.
    ax : matplotlib.axes.Axes, optional
        The area that the panels share.

    Returns
    -------
    matplotlib.figure.Figure, or `ax` if it was given
    """
    if not isinstance(matrices, Mapping) or (not matrices and difference is None):
        raise DataError("Give a dictionary with each group's matrix under its name.")
    first = next(iter(matrices.values()), difference)
    names = square_of(first, conditions)[1]

    def aligned(matrix: Any) -> NDArray:
        if isinstance(matrix, DataFrame) and isinstance(first, DataFrame):
            if set(matrix.index) != set(first.index):
                raise DataError("The groups' matrices must have the same conditions.")
            matrix = matrix.loc[first.index]
        return without_diagonal(square_of(matrix, names)[0])

    groups = {str(name): aligned(matrix) for name, matrix in matrices.items()}
    change, label = None, "change of shape (SD of entries)"
    if difference is not None:
        change = aligned(difference)
    elif len(groups) == 2:
        (before, old), (after, new) = groups.items()
        change, label = new - old, "difference"
        difference_title = difference_title or f"{after} minus {before}"
    shown = Conditions.of(names, classes)
    figure, panels = _panels(ax, len(groups) + (0 if change is None else 1))
    if groups:
        scale = colour_range(list(groups.values()))
        for axes, (name, matrix) in zip(panels, groups.items()):
            _draw(axes, matrix, shown, name, "mean dissimilarity", **scale)
    if change is not None:
        reach = colour_range([np.abs(change)])["vmax"] or 1
        title, label = difference_title or "difference", difference_label or label
        _draw(panels[-1], change, shown, title, label, cmap="RdBu_r", vmin=-reach, vmax=reach)
        if marked is not None:
            rows, columns = np.nonzero(aligned(marked)[np.ix_(shown.order, shown.order)] > 0)
            size = min(4, _MARK_SHARE / len(shown))
            (dots,) = panels[-1].plot(columns, rows, "o", ms=size, mfc="black", mec="white")
            dots.set(mew=size / 8, rasterized=len(rows) > _MOST_VECTOR_MARKS)
    if ax is None and len(shown) <= _MOST_TICKS:
        shown.add_key(panels[0], marker="s")
    return figure


@styled
def group_spaces(
    spaces: Mapping[str, NDArray], conditions: Sequence[str], classes: dict[str, str]
) -> Figure:
    """Each group's conditions x 2 coordinates."""
    return small_spaces(spaces, Conditions.of(conditions, classes))


def _panels(ax: Any, count: int) -> tuple[Figure, list[Any]]:
    columns = 2 if count == 4 else min(count, _COLUMNS)
    rows = math.ceil(count / columns)
    width = PAGE_WIDTH if columns > 1 else COLUMN_WIDTH
    with rc_context(_LIFTED_TITLES):
        figure, grid = panel(
            ax, width, (width / columns + 0.8) * rows + 0.3, rows, columns, squeeze=False
        )
    for axes in grid.ravel()[count:]:
        axes.remove()
    for axes in grid[:, 1:].ravel():
        axes.tick_params(labelleft=False)
    return figure, list(grid.ravel()[:count])


def _draw(
    axes: Any, matrix: NDArray, conditions: Conditions, title: str, label: str, **style: Any
) -> None:
    """With a colour bar above it, as the names take up the room beneath."""
    image = draw_by_class(axes, matrix, conditions, _MOST_TICKS, **style)
    above = axes.inset_axes((0.15, 1.03, 0.7, 0.035))
    bar = axes.figure.colorbar(image, cax=above, location="top")
    bar.set_label(printable(label), size=6.5, labelpad=2)
    bar.outline.set_visible(False)
    above.locator_params(nbins=4)
    above.tick_params(labelsize=6, length=2, pad=1)
    lines = textwrap.fill(short([title], 2 * _TITLE_CHARACTERS)[0], _TITLE_CHARACTERS)
    with rc_context(_LIFTED_TITLES):
        axes.set_title(lines, weight="bold")
