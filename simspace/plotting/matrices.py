"""Conditions x conditions matrices, ordered and marked by class."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.errors import DataError
from simspace.functions.inputs.matrices import one_matrix
from simspace.methods.demoss import Decoding
from simspace.plotting.charts import without_diagonal
from simspace.plotting.conditions import MOST_CLASSES_IN_KEY, Conditions, names_along
from simspace.plotting.rows import checked_table, chosen_region, rows_in
from simspace.plotting.style import (
    COLUMN_WIDTH,
    PAGE_WIDTH,
    panel,
    printable,
    short,
    styled,
)
from simspace.plotting.ticks import name_ticks, tick_step

_MOST_IN_A_COLUMN, _MOST_ON_A_PAGE = 24, 72
"""Names that fit along a matrix."""
_SHORT_NAME, _LONG_NAME = 14, 30
_CHARACTER_INCHES = 0.055
_BAR_INCHES, _KEY_INCHES = 0.8, 0.3
_STRIP = 0.025
"""The thickness of the classes' strips, as a share of the matrix."""
_ROBUST_PERCENTILES = (0.5, 99.5)
_ROBUST_FROM = 25
"""Conditions. Among so many entries, a few extremes would take up the colour scale."""


@styled
def plot_matrix(
    matrix: Any,
    *,
    conditions: Sequence[object] | None = None,
    classes: Mapping[Any, Any] | None = None,
    label: str = "dissimilarity",
    title: str | None = None,
    ax: Any = None,
) -> Figure:
    """Draw a matrix, ordered and marked by class. The diagonal is left blank.

    Parameters
    ----------
    matrix : DataFrame or array-like of shape (n_conditions, n_conditions)
        Such as ``simspace.load(...).distances(region)``, or the pairs as ``pdist`` gives them.
    conditions : sequence, optional
        The names, if the matrix has none.
    classes : mapping, optional
        Each condition's class.
    label : str
        For the colour bar.
    title : str, optional
        Shown above.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.figure.Figure, or `ax` if it was given

    Examples
    --------
    >>> figure = plot_matrix([[0, 1], [1, 0]], conditions=["face", "house"])
    """
    values, names = square_of(matrix, conditions)
    values, shown = without_diagonal(values), Conditions.of(names, classes)
    return _one_matrix(values, shown, label, title, ax, **colour_range([values]))[0]


@styled
def plot_confusions(
    result: Any,
    *,
    region: str | None = None,
    conditions: Sequence[object] | None = None,
    classes: Mapping[Any, Any] | None = None,
    label: str | None = None,
    title: str | None = None,
    ax: Any = None,
) -> Figure:
    """Draw how often each condition was given each label, as shares of its row.

    Parameters
    ----------
    result : Decoding, DataFrame or array-like
        The result of `demoss`, the table ``confusions`` or ``predictions``, or a square matrix of
        counts with the truth in its rows.
    region : str, optional
        Whose rows of a table to draw.
    conditions : sequence, optional
        The names, if the result has none; for a table, their order.
    classes : mapping, optional
        Each condition's class.
    label : str, optional
        For the colour bar.
    title : str, optional
        Shown above.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.figure.Figure, or `ax` if it was given
    """
    answer = "predicted" if isinstance(result, DataFrame) and "predicted" in result else "decoded"
    if isinstance(result, Decoding):
        counts = _counts_of(result.assignments)
        names = names_along(len(counts), conditions, result.labels.conditions)
    elif isinstance(result, DataFrame) and "count" in result and answer in result:
        counts, names = _counts_in(result, answer, region, conditions)
    else:
        counts, names = square_of(result, conditions)
    totals = counts.sum(axis=1, keepdims=True)
    shares, shown = counts / np.where(totals > 0, totals, np.nan), Conditions.of(names, classes)
    label = label or "share of answers"
    figure, axes = _one_matrix(shares, shown, label, title, ax, cmap="Blues", vmin=0)
    axes.set(xlabel=answer, ylabel="true")
    return figure


def square_of(matrix: Any, conditions: Sequence[object] | None) -> tuple[NDArray, list[str]]:
    """The values and their names. A DataFrame's columns are put in the order of its rows."""
    table = one_matrix(matrix, "the matrix")
    if len(table.values) < 2:
        raise DataError("The matrix must have at least two conditions.")
    names = names_along(len(table.values), conditions, table.rows.names)
    return np.asarray(table.values, float), names


def colour_range(matrices: Sequence[NDArray]) -> dict[str, Any]:
    values = np.concatenate([matrix[np.isfinite(matrix)] for matrix in matrices])
    if not len(values):
        return {"vmin": 0, "vmax": 1}
    ends = _ROBUST_PERCENTILES if len(matrices[0]) >= _ROBUST_FROM else (0, 100)
    return dict(zip(("vmin", "vmax"), np.percentile(values, ends)))


def draw_by_class(
    axes: Any,
    values: NDArray,
    conditions: Conditions,
    most_names: int,
    characters: int = _SHORT_NAME,
    **style: Any,
) -> Any:
    """Returns the image. Where conditions are too many to name, their classes are named."""
    order, size = conditions.order, len(conditions)
    image = axes.imshow(values[np.ix_(order, order)], **{"cmap": "viridis"} | style)
    blocks = _mark_classes(axes, conditions)
    if size > most_names and 0 < len(blocks) <= MOST_CLASSES_IN_KEY:
        places, names = _spaced(blocks, size / (1.2 * most_names))
    else:
        step = tick_step(size, most_names)
        places, names = list(range(0, size, step)), [conditions.names[i] for i in order[::step]]
    font = 7 if len(names) <= most_names * 2 // 3 else 6 if len(names) <= _MOST_IN_A_COLUMN else 5
    axes.tick_params(bottom=False, left=False, length=0, pad=2, labelsize=font)
    name_ticks(axes.xaxis, places, short(names, characters), labelrotation=90)
    name_ticks(axes.yaxis, places, short(names, characters))
    axes.spines[:].set_visible(False)
    return image


def add_colour_bar(axes: Any, image: Any, label: str) -> None:
    """As tall as the matrix, with a point at an end that some values pass."""
    values = image.get_array()
    passed = (bool((values < image.norm.vmin).any()), bool((values > image.norm.vmax).any()))
    ends = {(True, True): "both", (True, False): "min", (False, True): "max"}
    bar = axes.figure.colorbar(
        image,
        cax=axes.inset_axes((1.04, 0.1, 0.04, 0.8)),
        label=printable(label),
        extend=ends.get(passed, "neither"),
    )
    bar.outline.set_visible(False)


def _one_matrix(
    values: NDArray, conditions: Conditions, label: str, title: str | None, ax: Any, **style: Any
) -> tuple[Figure, Any]:
    size, longest = len(conditions), max(map(len, conditions.names))
    fits_column = size <= _MOST_IN_A_COLUMN and longest <= _SHORT_NAME
    goes_unnamed = size > (_MOST_ON_A_PAGE if conditions.key else 2 * _MOST_ON_A_PAGE)
    if ax is not None or fits_column or goes_unnamed:
        width, most, characters = COLUMN_WIDTH, _MOST_IN_A_COLUMN, _SHORT_NAME
    else:
        width, most, characters = PAGE_WIDTH, _MOST_ON_A_PAGE, _LONG_NAME
        characters = characters if size <= 2 * _MOST_IN_A_COLUMN else _SHORT_NAME
    if goes_unnamed and conditions.key:
        longest = max(map(len, conditions.key))
    margin = _CHARACTER_INCHES * min(longest, characters)
    side = min(width - _BAR_INCHES - margin, max(2.2, 0.15 * size))
    has_key = bool(conditions.key) and size <= most
    height = side + margin + (_KEY_INCHES if has_key else 0) + (0.3 if title else 0.15)
    figure, axes = panel(ax, width, height)
    add_colour_bar(axes, draw_by_class(axes, values, conditions, most, characters, **style), label)
    axes.set_title(printable(title or ""))
    if has_key:
        conditions.add_key(axes, marker="s")
    return figure, axes


def _mark_classes(axes: Any, conditions: Conditions) -> dict[str, float]:
    """Strips beside the matrix, and lines between classes. Returns the middle of each class."""
    if not conditions.key:
        return {}
    size, start, middles = len(conditions), -0.5, {}
    thickness, gap = _STRIP * size, _STRIP * size / 3
    for name, members in groupby(conditions.classes[i] for i in conditions.order):
        length = len(list(members))
        paint: dict[str, Any] = {"color": conditions.symbol(name)[0], "lw": 0}
        axes.add_artist(Rectangle((-0.5 - gap - thickness, start), thickness, length, **paint))
        axes.add_artist(Rectangle((start, size - 0.5 + gap), length, thickness, **paint))
        if start > 0 and len(conditions.key) <= MOST_CLASSES_IN_KEY:
            axes.axhline(start, color="white", lw=0.7)
            axes.axvline(start, color="white", lw=0.7)
        middles[name] = start + length / 2
        start += length
    axes.set(xlim=(-0.5 - gap - thickness, size - 0.5), ylim=(size - 0.5 + gap + thickness, -0.5))
    return middles


def _spaced(middles: dict[str, float], least: float) -> tuple[list[Any], list[str]]:
    """Places and names, without those that would run into the one before."""
    kept: dict[float, str] = {}
    for name, middle in middles.items():
        if not kept or middle - max(kept) >= least:
            kept[middle] = name
    return list(kept), list(kept.values())


def _counts_of(assignments: NDArray) -> NDArray:
    size = assignments.shape[1]
    counts, answered = np.zeros((size, size)), assignments >= 0
    np.add.at(counts, (np.nonzero(answered)[1], assignments[answered]), 1)
    return counts


def _counts_in(
    table: DataFrame, answer: str, region: str | None, conditions: Sequence[object] | None
) -> tuple[NDArray, list[str]]:
    truth = "class" if answer == "predicted" else "condition"
    checked_table(table, [truth], "the table confusions or predictions")
    rows = rows_in(table, chosen_region(table, region)).astype({truth: str, answer: str})
    names = [*rows[truth], *rows[answer]] if conditions is None else map(str, conditions)
    names = list(dict.fromkeys(names))
    counts = rows.groupby([truth, answer])["count"].sum().unstack(fill_value=0)
    return counts.reindex(index=names, columns=names, fill_value=0).to_numpy(float), names
