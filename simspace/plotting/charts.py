"""Values by region or by participant, and matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from simspace.plotting.style import (
    ACCENT,
    COLUMN_WIDTH,
    INK,
    MUTED,
    PAGE_WIDTH,
    add_key,
    canvas,
    panel,
    printable,
    short,
    styled,
)
from simspace.plotting.ticks import name_ticks, tick_step
from simspace.stages.featured import featured_rows

MOST_ROWS = 40
_MOST_PEOPLE = 60
_TICK_CHARACTERS = 30
_SMALL_FONT_FROM = 25
"""Names along a side."""
_LONGEST_IN_A_COLUMN = 20
"""Characters of a row's name."""


@styled
def dot_plot(
    labels: Sequence[object],
    values: NDArray,
    title: str,
    *,
    significant: NDArray | None = None,
    reference: NDArray | float | None = None,
    reference_name: str = "chance",
    people: NDArray | None = None,
    threshold: float | None = None,
    ax: Any = None,
) -> Figure:
    """The leading rows, in the featured order. `people` is participants x rows."""
    p_values = np.ones(len(values)) if significant is None else np.where(significant, 0, 1)
    order = featured_rows(list(map(str, labels)), values, p_values)[:MOST_ROWS]
    names = np.asarray(labels, object)[order].tolist()
    figure, axes = panel(ax, width_for(names), 1.1 + 0.16 * len(order))
    draw_dots(
        axes,
        names,
        values[order],
        significant=None if significant is None else significant[order],
        reference=None if reference is None else np.broadcast_to(reference, len(values))[order],
        reference_name=reference_name,
        people=None if people is None else people[:, order],
    )
    if threshold is not None:
        axes.axvline(threshold, color=ACCENT, lw=1, label="threshold")
    if len(values) > MOST_ROWS:
        title += f" (first {MOST_ROWS} of {len(values)})"
    axes.set_xlabel(printable(title), wrap=True)
    add_key(axes, *axes.get_legend_handles_labels())
    return figure


def width_for(labels: Sequence[object]) -> float:
    """Of a figure whose rows have these names."""
    is_brief = all(len(printable(label)) <= _LONGEST_IN_A_COLUMN for label in labels)
    return COLUMN_WIDTH if is_brief else PAGE_WIDTH


def draw_dots(
    axes: Any,
    labels: Sequence[object],
    values: NDArray,
    *,
    significant: NDArray | None,
    reference: NDArray | float | None,
    reference_name: str,
    people: NDArray | None,
) -> None:
    """A row for each value, from the top down."""
    rows = np.arange(len(values))
    if people is not None:
        shown = people[:_MOST_PEOPLE]
        name = "participants" if len(shown) == len(people) else f"first {len(shown)} participants"
        ticks = (shown.ravel(), np.tile(rows, len(shown)))
        axes.plot(*ticks, "|", color=MUTED, alpha=0.6, ms=5, label=name)
    if reference is not None and np.isfinite(reference).any():
        expected = np.broadcast_to(reference, len(values))
        steps = (np.repeat(expected, 2), np.repeat(rows, 2) + np.tile([-0.5, 0.5], len(rows)))
        axes.plot(*steps, color=MUTED, ls="--", lw=0.8, label=reference_name)
    if significant is None:  # untested values must not look significant
        axes.plot(values, rows, "D", color="#444444", ms=3.5)
    else:
        for chosen, face, name in (
            (significant, INK, "significant"),
            (~significant, "white", "not significant"),
        ):
            if chosen.any():
                axes.plot(values[chosen], rows[chosen], "o", color=INK, mfc=face, ms=5, label=name)
    name_ticks(axes.yaxis, range(len(rows)), short(labels))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.locator_params("x", nbins=5)


def _draw_matrix(
    axes: Any,
    values: NDArray,
    rows: Sequence[object],
    columns: Sequence[object],
    title: str,
    **style: Any,
) -> None:
    image = axes.imshow(values, **{"cmap": "viridis", "aspect": "auto"} | style)
    for axis, labels, turn in ((axes.yaxis, rows, 0), (axes.xaxis, columns, 90)):
        step = tick_step(len(labels), MOST_ROWS)
        name_ticks(
            axis,
            range(0, len(labels), step),
            short(list(labels)[::step], _TICK_CHARACTERS),
            labelsize=7 if len(labels) < _SMALL_FONT_FROM else 6,
            labelrotation=turn,
        )
    axes.figure.colorbar(image, ax=axes, label=printable(title), shrink=0.85)


def without_diagonal(matrix: NDArray) -> NDArray:
    """For drawing, where a constant diagonal would take up the colour scale."""
    return np.where(np.eye(len(matrix), dtype=bool), np.nan, matrix)


@styled
def heat_map(
    values: NDArray,
    rows: Sequence[object],
    columns: Sequence[object],
    title: str,
    *,
    row_name: str = "",
    column_name: str = "",
    **style: Any,
) -> Figure:
    def inches(cells: Sequence[object], labels: Sequence[object]) -> float:
        longest = max(map(len, short(labels, _TICK_CHARACTERS)))
        return np.clip(0.2 * len(cells), 1.8, 4.6) + min(0.07 * longest, 2)

    width = COLUMN_WIDTH if inches(columns, rows) + 0.5 <= COLUMN_WIDTH else PAGE_WIDTH
    figure, axes = canvas(width, inches(rows, columns) + 0.5)
    _draw_matrix(axes, values, rows, columns, title, **style)
    axes.set(ylabel=row_name, xlabel=column_name)
    return figure


@styled
def region_correlations(correlations: NDArray, regions: Sequence[str]) -> Figure:
    """The regions that agree best with themselves, against each other."""
    own = np.nan_to_num(np.diag(correlations), nan=-np.inf)
    order = np.argsort(-own, kind="stable")[:MOST_ROWS]
    labels, reach = [regions[r] for r in order], np.nanmax(np.abs(correlations))
    shown = correlations[np.ix_(order, order)]
    return heat_map(shown, labels, labels, "correlation", cmap="RdBu_r", vmin=-reach, vmax=reach)


@styled
def overlap_histogram(counts: NDArray, n_participants: int) -> Figure:
    """How many voxels were selected by one participant, by two, and so on."""
    figure, axes = canvas(COLUMN_WIDTH, 2.3)
    voxels = np.bincount(counts, minlength=min(n_participants, 30) + 1)[1:]
    axes.bar(np.arange(1, len(voxels) + 1), voxels, color=INK)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="participants who selected the voxel", ylabel="voxels")
    return figure
