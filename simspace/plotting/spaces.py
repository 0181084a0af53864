"""Similarity spaces as conditions in a plane."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.methods.similarity.mds import plane_coordinates
from simspace.plotting.charts import without_diagonal
from simspace.plotting.conditions import Conditions
from simspace.plotting.matrices import add_colour_bar, colour_range, draw_by_class, square_of
from simspace.plotting.style import (
    COLUMN_WIDTH,
    PAGE_WIDTH,
    canvas,
    panel,
    printable,
    short,
    styled,
)
from simspace.plotting.tags import FEW, MOST_NAMED, add_tags
from simspace.values import Similarities, Stack

_MOST_IN_A_COLUMN, _SHORT_NAME = 12, 16
_MOST_IN_A_PANEL = 12
"""Conditions that are named in one of several small panels."""
_COLUMNS = 3


@styled
def plot_mds(
    matrix: Any,
    *,
    conditions: Sequence[object] | None = None,
    classes: Mapping[Any, Any] | None = None,
    thumbnails: Mapping[Any, NDArray] | None = None,
    title: str | None = None,
    ax: Any = None,
) -> Figure:
    """Lay one matrix's conditions out in a plane, by classical multidimensional scaling.

    Parameters
    ----------
    matrix : DataFrame or array-like of shape (n_conditions, n_conditions)
        Dissimilarities that are like squared distances, such as ``1 - r`` or crossnobis.
    conditions : sequence, optional
        The names, if the matrix has none.
    classes : mapping, optional
        Each condition's class, which gives its colour.
    thumbnails : mapping, optional
        A picture for any of the conditions, as an array that ``imshow`` takes.
    title : str, optional
        Shown above.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.figure.Figure, or `ax` if it was given
    """
    values, names = square_of(matrix, conditions)
    if not np.isfinite(values).all():
        raise DataError("The matrix has missing values. Leave out the conditions that lack any.")
    shown = Conditions.of(names, classes)
    figure, axes = panel(ax, *plane_size(shown))
    draw_space(axes, plane_coordinates(values), shown, thumbnails)
    axes.set(xlabel="axis 1", ylabel="axis 2", title=printable(title or ""))
    shown.add_key(axes)
    return figure


def plane(points: NDArray) -> NDArray:
    """The first two axes, padded if there is only one."""
    padding = [(0, 0)] * (points.ndim - 1) + [(0, max(0, 2 - points.shape[-1]))]
    return np.nan_to_num(np.pad(points, padding)[..., :2])


def plane_size(conditions: Conditions) -> tuple[float, float]:
    """In inches, with room for the names."""
    is_brief = max(map(len, conditions.names)) <= _SHORT_NAME
    if len(conditions) > MOST_NAMED or (len(conditions) <= _MOST_IN_A_COLUMN and is_brief):
        return COLUMN_WIDTH, 3.3
    return PAGE_WIDTH, 4.4 if len(conditions) <= FEW else 6.2


def draw_space(
    axes: Any,
    points: NDArray,
    conditions: Conditions,
    thumbnails: Mapping[Any, NDArray] | None = None,
    *,
    most_named: int = MOST_NAMED,
    font_size: float = 7,
) -> None:
    """Conditions as named points, on one scale along both axes."""
    size = 5 if len(points) <= FEW else 4 if len(points) <= MOST_NAMED else 2.2
    conditions.scatter(axes, points, size)
    # A margin would not do: keeping the scales equal may take it away again.
    room = np.ptp(points, axis=0).max() * (0.1 if len(points) <= FEW else 0.04)
    axes.update_datalim([points.min(axis=0) - room, points.max(axis=0) + room])
    axes.set_aspect("equal", "datalim")
    axes.locator_params(nbins=5)
    if len(points) <= most_named:
        font_size = font_size if len(points) <= FEW else 5.5
        add_tags(axes, points, conditions, thumbnails, size, font_size)


def small_spaces(spaces: Mapping[str, NDArray], conditions: Conditions) -> Figure:
    """A titled panel for each of several conditions x 2 coordinates."""
    columns = 2 if len(spaces) == 4 else min(_COLUMNS, len(spaces))
    rows = math.ceil(len(spaces) / columns)
    width = PAGE_WIDTH if columns > 1 else COLUMN_WIDTH
    figure, grid = canvas(width, 2.3 * rows + 0.25, rows, columns, squeeze=False)
    most_named = _MOST_IN_A_PANEL if conditions.key else FEW
    for axes, (name, points) in zip(grid.ravel(), spaces.items()):
        draw_space(axes, plane(points), conditions, most_named=most_named, font_size=6)
        axes.set(xticks=[], yticks=[], title=short([name], 34)[0])
    for axes in grid.ravel()[len(spaces) :]:
        axes.remove()
    conditions.add_key(grid[0, 0])
    return figure


@styled
def matrix_and_layout(spaces: Similarities, region: str) -> Figure:
    """One participant's distances, beside their classical MDS."""
    distances = 1 - spaces.matrices[spaces.regions.index(region)]
    conditions = Conditions.of(spaces.conditions, spaces.classes)
    entries = without_diagonal(distances)
    figure, (left, right) = canvas(PAGE_WIDTH, 3.3, 1, 2)
    image = draw_by_class(left, entries, conditions, FEW, **colour_range([entries]))
    add_colour_bar(left, image, f"{spaces.distance} distance")
    draw_space(right, plane_coordinates(distances), conditions, most_named=FEW, font_size=6.5)
    right.set(xticks=[], yticks=[], title="MDS")
    conditions.add_key(right)
    return figure


@styled
def own_spaces(stack: Stack, region: str, participants: Sequence[int]) -> Figure:
    """The classical MDS of the participants at these positions, turned to face the same way."""
    at = stack.regions.index(region)

    def matrix_of(person: int) -> NDArray:
        return stack.squared(stack.dissimilarities[[person], at])[0]

    like = plane_coordinates(np.divide(sum(map(matrix_of, participants)), len(participants)))
    spaces = {
        stack.participants[own]: plane_coordinates(matrix_of(own), like) for own in participants
    }
    return small_spaces(spaces, Conditions.of(stack.shared_conditions, stack.classes))
