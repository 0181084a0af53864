"""A compromise, what is projected into it, and its weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.errors import DataError
from simspace.methods.inference import ALPHA
from simspace.methods.statis import Compromise
from simspace.plotting.charts import without_diagonal
from simspace.plotting.conditions import Conditions, names_along
from simspace.plotting.matrices import add_colour_bar, colour_range, draw_by_class
from simspace.plotting.rows import checked_table, chosen_region, rows_in
from simspace.plotting.spaces import draw_space, plane, plane_size
from simspace.plotting.style import (
    ACCENT,
    COLUMN_WIDTH,
    INK,
    MUTED,
    PAGE_WIDTH,
    JournalFigure,
    add_key,
    panel,
    printable,
    short,
    styled,
    symbols,
)
from simspace.plotting.tags import FEW
from simspace.plotting.ticks import name_ticks, tick_step
from simspace.stages.featured import featured_order

_MOST_IN_KEY = 20
_MOST_SPOKES = 1500
_FEWEST_PROJECTED, _MOST_PROJECTED = 8, 40
_STRIP_INCHES, _LEAST_PLANE_INCHES = 0.24, 4.4
_STRIP_SPREAD = 0.27
"""In rows: how far dots are moved up and down, so that they cover each other less."""
_ELLIPSE_COLUMNS = ["ellipse_11", "ellipse_12", "ellipse_12", "ellipse_22"]
_EXPECTED = "a Compromise, or the table {}"


@dataclass(frozen=True)
class _Layout:
    """One compromise, from a result or from tables."""

    names: list[str]
    coordinates: NDArray
    shares: NDArray
    """Of each axis, where they are known."""
    p_values: NDArray
    ellipses: NDArray | None = None

    @property
    def n_significant(self) -> int:
        return int((self.p_values <= ALPHA).sum())

    def axis_name(self, index: int) -> str:
        facts = [f"{self.shares[index]:.0%}"] if index < len(self.shares) else []
        if facts and index >= self.n_significant:
            facts.append("not significant" if np.isfinite(self.p_values).any() else "not tested")
        return f"axis {index + 1} ({', '.join(facts)})" if facts else f"axis {index + 1}"


@styled
def plot_compromise(
    result: Compromise | DataFrame,
    axes: DataFrame | None = None,
    *,
    region: str | None = None,
    conditions: Sequence[object] | None = None,
    classes: Mapping[Any, Any] | None = None,
    thumbnails: Mapping[Any, NDArray] | None = None,
    title: str | None = None,
    ax: Any = None,
) -> Figure:
    """Draw the conditions on every significant axis of a compromise, and at least on two.

    The first two axes make a plane, and with up to 24 conditions so do the next two. Each further
    axis is a strip, named at its ends. Up to 24 conditions have their 95% ellipses, if the table
    holds them, and up to 120 are labelled where there is room.

    Parameters
    ----------
    result : Compromise or DataFrame
        The result of `statis` or `distatis`, or the table ``coordinates``.
    axes : DataFrame, optional
        With that table, the table ``axes``, which has each axis's share and test.
    region : str, optional
        Whose rows to draw. By default, the one with the most significant axes.
    conditions : sequence, optional
        The names, if a `Compromise` has none.
    classes : mapping, optional
        Each condition's class, which gives its colour.
    thumbnails : mapping, optional
        A picture for any of the conditions, as an array that ``imshow`` takes.
    title : str, optional
        Shown above.
    ax : matplotlib.axes.Axes, optional
        Where to draw. It gets the first plane only.

    Returns
    -------
    matplotlib.figure.Figure, or `ax` if it was given

    Examples
    --------
    >>> from simspace import distatis
    >>> on_a_line = [[(i - j) ** 2 for j in range(4)] for i in range(4)]
    >>> figure = plot_compromise(distatis([on_a_line] * 3), conditions="abcd")
    """
    found = _layout_of(result, axes, _region_of(result, axes, region), conditions)
    shown = Conditions.of(found.names, classes)
    n_axes = 2 if ax is not None else min(found.n_significant, found.coordinates.shape[1])
    planes = [(0, 1)]
    if n_axes > 2 and len(shown) <= FEW:
        planes.append((0, 2) if n_axes == 3 else (2, 3))
    strips = range(planes[-1][1] + 1, n_axes)
    figure, panels = _compromise_panels(ax, shown, len(planes), len(strips))
    if found.ellipses is not None:
        _draw_ellipses(panels[0], plane(found.coordinates), found.ellipses, shown.tints)
    for own, pair in zip(panels, planes):
        points = plane(found.coordinates) if pair == (0, 1) else found.coordinates[:, pair]
        draw_space(own, points, shown, thumbnails)
        own.set(xlabel=found.axis_name(pair[0]), ylabel=found.axis_name(pair[1]))
    if strips:
        _draw_strips(panels[-1], found, strips, shown)
    panels[0].set_title(printable(title or ""), loc="left")
    shown.add_key(panels[0])
    return figure


@styled
def plot_projections(
    result: Compromise | DataFrame,
    projections: DataFrame | None = None,
    *,
    region: str | None = None,
    conditions: Sequence[object] | None = None,
    title: str | None = None,
    ax: Any = None,
) -> Figure:
    """Draw spokes from each condition of a compromise to where each participant has it.

    Parameters
    ----------
    result : Compromise or DataFrame
        The result of `statis` or `distatis`, or the table ``coordinates``.
    projections : DataFrame, optional
        With that table, the table ``projections`` or ``modelprojections``.
    region : str, optional
        Whose rows to draw.
    conditions : sequence, optional
        The names, if a `Compromise` has none.
    title : str, optional
        Shown above.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.figure.Figure, or `ax` if it was given
    """
    if isinstance(result, Compromise):
        found, placed = _layout_of(result, None, None, conditions), plane(result.projections)
        who = names_along(len(placed), result.labels.participants)
    else:
        table = checked_table(projections, ["condition", "axis_1"], "the table projections too")
        region = chosen_region(table, region)
        found = _layout_of(result, None, chosen_region(result, region), None)
        who, placed = _projected(rows_in(table, region), found.names)
    shown, centres = Conditions.of(found.names), plane(found.coordinates)
    room = int(np.clip(_MOST_SPOKES // len(centres), _FEWEST_PROJECTED, _MOST_PROJECTED))
    figure, axes = panel(ax, *plane_size(shown))
    marks = []
    for points, (tint, marker) in zip(placed[:room], symbols(room)):
        spokes = np.stack([centres, points, np.full_like(points, np.nan)], axis=1).reshape(-1, 2)
        axes.plot(*spokes.T, color=tint, lw=0.4, alpha=0.45, zorder=1)
        marks += axes.plot(*points.T, marker, color=tint, ms=2.2, mew=0, zorder=1)
    in_grey = replace(shown, key={"": ("#333333", "o")})
    draw_space(axes, centres, in_grey, most_named=FEW)
    axes.set(xlabel="axis 1", ylabel="axis 2")
    axes.set_title(printable(title or ""), loc="left")
    if room < len(placed):
        axes.set_title(f"first {room} of {len(placed)}", loc="right")
    if len(marks) <= _MOST_IN_KEY:
        add_key(axes, marks, short(who[:room], 22), markerscale=1.8)
    return figure


@styled
def plot_weights(
    result: Compromise | DataFrame,
    rv: DataFrame | None = None,
    *,
    region: str | None = None,
    title: str | None = None,
    ax: Any = None,
) -> Figure:
    """Draw the participants' weights, beside the RV coefficients that they come from.

    Outliers, and those whose weight came out negative, are marked in orange.

    Parameters
    ----------
    result : Compromise or DataFrame
        The result of `statis` or `distatis`, or the table ``weights``.
    rv : DataFrame, optional
        With that table, the table ``rv``.
    region : str, optional
        Whose rows to draw.
    title : str, optional
        Shown above.
    ax : matplotlib.axes.Axes, optional
        Where to draw. It gets the weights only.

    Returns
    -------
    matplotlib.figure.Figure, or `ax` if it was given
    """
    people, weights, flagged, coefficients = _weights_of(result, rv, region)
    if ax is not None or coefficients is None:
        figure, left = panel(ax, COLUMN_WIDTH, 2.4)
    else:
        figure, (left, right) = panel(None, PAGE_WIDTH, 2.9, 1, 2)
        entries = without_diagonal(coefficients)
        image = draw_by_class(right, entries, Conditions.of(people), FEW, **colour_range([entries]))
        add_colour_bar(right, image, "RV coefficient")
    places, width = np.arange(len(people)), np.clip(130 / len(people), 0.3, 14)
    left.vlines(places, 0, weights, color=np.where(flagged, ACCENT, INK), lw=width)
    left.plot(places[flagged], weights[flagged], "v", color=ACCENT, mec="white", clip_on=False)
    left.axhline(1 / len(people), color=MUTED, ls="--", lw=1)
    step = tick_step(len(people), FEW)
    name_ticks(left.xaxis, places[::step].tolist(), short(people[::step], 16), labelrotation=90)
    left.set(ylabel="weight", ylim=(0, None), xlim=(-0.7, len(people) - 0.3))
    left.set_title(printable(title or ""), loc="left")
    return figure


def shows_ellipses(coordinates: DataFrame) -> bool:
    """For one region's rows."""
    known = coordinates.reindex(columns=_ELLIPSE_COLUMNS).notna().all(axis=None)
    return bool(known) and len(coordinates) <= FEW


def _region_of(result: Any, axes: DataFrame | None, region: str | None) -> str | None:
    if isinstance(result, Compromise):
        return None
    checked_table(result, ["condition", "axis_1"], _EXPECTED.format("coordinates"))
    if axes is None:
        return chosen_region(result, region)
    checked_table(axes, ["region", "share", "p_value"], "the table axes second")
    own = axes[axes.region.isin(result.region)] if "region" in result else axes
    counted = own.assign(count=(own.p_value <= ALPHA).groupby(own.region).transform("sum"))
    return chosen_region(result, region, featured_order(counted, "count", "p_value"))


def _layout_of(
    result: Any, axes: DataFrame | None, region: str | None, conditions: Sequence[object] | None
) -> _Layout:
    if isinstance(result, Compromise):
        return _Layout(
            names=names_along(len(result.coordinates), conditions, result.labels.conditions),
            coordinates=result.coordinates,
            shares=result.eigenvalues / result.eigenvalues.sum(),
            p_values=np.zeros(0) if result.axis_p_values is None else result.axis_p_values,
        )
    checked_table(result, ["condition", "axis_1"], _EXPECTED.format("coordinates"))
    rows = rows_in(result, region)
    tests = rows_in(axes, region).reindex(columns=["share", "p_value"])
    ellipses = rows.reindex(columns=_ELLIPSE_COLUMNS).to_numpy(float).reshape(-1, 2, 2)
    return _Layout(
        names=rows.condition.astype(str).tolist(),
        coordinates=rows.filter(regex=r"^axis_\d+$").dropna(axis=1, how="all").to_numpy(float),
        shares=tests.share.to_numpy(float),
        p_values=tests.p_value.to_numpy(float),
        ellipses=ellipses if shows_ellipses(rows) else None,
    )


def _projected(rows: DataFrame, conditions: list[str]) -> tuple[list[str], NDArray]:
    """Who was projected, and their conditions x 2 places."""
    rows = rows.astype({"condition": str})
    places = {
        str(name): own.set_index("condition").reindex(conditions, columns=["axis_1", "axis_2"])
        for name, own in rows.groupby("model" if "model" in rows else "participant_id", sort=False)
    }
    return list(places), plane(np.array([own.to_numpy(float) for own in places.values()]))


def _weights_of(
    result: Any, rv: DataFrame | None, region: str | None
) -> tuple[list[str], NDArray, NDArray, NDArray | None]:
    """The participants, their weights, who is flagged, and any RV coefficients."""
    if isinstance(result, Compromise):
        people = names_along(len(result.weights), result.labels.participants)
        return people, result.weights, result.negative, result.rv
    checked_table(result, ["participant_id", "weight"], _EXPECTED.format("weights"))
    region = chosen_region(result, region)
    rows, pairs = rows_in(result, region).dropna(subset="weight"), rows_in(rv, region)
    if rows.empty:
        raise DataError(f"Nobody has a weight in {region}. Choose another region.")
    people, coefficients = rows.participant_id.tolist(), None
    if not pairs.empty:
        square = pairs.pivot(index="participant_id", columns="other", values="rv")
        coefficients = square.reindex(index=people, columns=people).to_numpy(float)
    flagged = rows.filter(["outlier", "negative"]).any(axis=1).to_numpy()
    return list(map(str, people)), rows.weight.to_numpy(float), flagged, coefficients


def _compromise_panels(
    ax: Any, conditions: Conditions, n_planes: int, n_strips: int
) -> tuple[Figure, list[Any]]:
    """The planes, and last the panel of any strips, beneath them."""
    width, height = plane_size(conditions)
    if n_planes == 1 and not n_strips:
        figure, axes = panel(ax, width, height)
        return figure, [axes]
    # Many or long names need the whole width for each plane.
    n_columns = n_planes if width == COLUMN_WIDTH else 1
    height = height if n_columns > 1 else max(height, _LEAST_PLANE_INCHES)
    heights = [height] * (n_planes // n_columns)
    if n_strips:
        heights.append(_STRIP_INCHES * n_strips + 0.5)
    figure = JournalFigure(PAGE_WIDTH, sum(heights))
    grid = figure.add_gridspec(len(heights), n_columns, height_ratios=heights)
    cells = [grid[index] for index in range(n_planes)] + ([grid[-1, :]] if n_strips else [])
    return figure, [figure.add_subplot(cell) for cell in cells]


def _draw_ellipses(axes: Any, points: NDArray, ellipses: NDArray, tints: list[str]) -> None:
    angles = np.linspace(0, 2 * np.pi, 60)
    for point, spread, tint in zip(points, ellipses, tints):
        values, vectors = np.linalg.eigh(spread)
        ring = vectors * np.sqrt(np.maximum(values, 0)) @ [np.cos(angles), np.sin(angles)]
        axes.fill(*(ring + point[:, None]), color=tint, alpha=0.15, lw=0)


def _draw_strips(axes: Any, found: _Layout, strips: range, conditions: Conditions) -> None:
    """Each axis as a row of dots, between the names of its lowest and highest condition."""
    heights = np.argsort(conditions.order) / max(len(conditions) - 1, 1)
    values = found.coordinates[:, strips]
    rows = np.arange(len(strips)) + _STRIP_SPREAD * (2 * heights[:, None] - 1)
    repeated = replace(conditions, classes=tuple(np.repeat(conditions.classes, len(strips))))
    size = 3.5 if len(conditions) <= FEW else 2.2
    repeated.scatter(axes, np.column_stack([values.ravel(), rows.ravel()]), size)
    names = short(conditions.names, 18)
    for row, own in enumerate(values.T):
        for index, side, align in ((own.argmin(), -4, "right"), (own.argmax(), 4, "left")):
            axes.annotate(
                names[index],
                (own[index], row),
                (side, 0),
                textcoords="offset points",
                ha=align,
                va="center",
                size=6,
            )
    axes.hlines(np.arange(len(strips)), values.min(axis=0), values.max(axis=0), "#dddddd", lw=0.5)
    axes.set_yticks(range(len(strips)), [found.axis_name(index) for index in strips])
    axes.set(ylim=(len(strips) - 0.4, -0.6), xlabel="coordinate")
    axes.margins(x=0.22)
