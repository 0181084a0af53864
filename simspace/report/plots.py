"""Charts. Figures are made without pyplot, so they need no backend and leave no state."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ParamSpec

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray

Given = ParamSpec("Given")
INK, ACCENT, MUTED = "#1f5f8b", "#c8501e", "#8a8f98"
MOST_ROWS = 40
_MOST_LABELS = 24
_PALETTE = (INK, ACCENT, "#2e8b57", "#8e5ea2", "#b8860b", "#d45087", "#3fa7b8", "#6b4e31")


def deferred(draw: Callable[Given, Any]) -> Callable[Given, Callable[[], Any]]:
    """Calls return a recipe for the figure, which any process can then draw."""
    return lambda *args, **kwargs: partial(draw, *args, **kwargs)


def canvas(
    width: float, height: float, rows: int = 1, columns: int = 1, **grid: Any
) -> tuple[Any, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **grid)


def short(labels: Sequence[object], most: int = 42) -> list[str]:
    texts = [" ".join(str(label).split()) for label in labels]
    return [
        text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
        for text in texts
    ]


def colours(count: int) -> list[Any]:
    return (
        list(_PALETTE[:count])
        if count <= len(_PALETTE)
        else list(colormaps["turbo"](np.linspace(0.05, 0.95, count)))
    )


@deferred
def dot_plot(
    labels: Sequence[object],
    values: NDArray,
    title: str,
    filled: NDArray | None = None,
    reference: NDArray | float | None = None,
    reference_name: str = "chance",
    people: NDArray | None = None,
    threshold: float | None = None,
    band: tuple[float, float] | None = None,
) -> Any:
    """The highest rows. `people` is participants x rows; `filled` marks significant rows."""
    order = np.argsort(-np.nan_to_num(values, nan=-np.inf), kind="stable")[:MOST_ROWS]
    figure, axes = canvas(6.4, 1.1 + 0.19 * len(order))
    rows = np.arange(len(order))
    if people is not None:
        shown = people[:60, order]
        axes.plot(
            shown.ravel(),
            np.tile(rows, len(shown)),
            "|",
            color=MUTED,
            alpha=0.6,
            ms=5,
            label="participants",
        )
    if reference is not None:
        expected = np.broadcast_to(reference, len(values))[order]
        steps = (np.repeat(expected, 2), np.repeat(rows, 2) + np.tile([-0.5, 0.5], len(rows)))
        axes.plot(*steps, color=MUTED, ls="--", lw=1, label=reference_name)
    if threshold is not None:
        axes.axvline(threshold, color=ACCENT, lw=1, label="threshold")
    if band:
        axes.axvspan(*band, color=MUTED, alpha=0.25, lw=0)
    if filled is None:  # untested values must not look significant
        axes.plot(values[order], rows, "D", color="#444444", ms=4)
    else:
        for chosen, face, name in (
            (filled[order], INK, "significant"),
            (~filled[order], "white", "not significant"),
        ):
            axes.plot(values[order][chosen], rows[chosen], "o", color=INK, mfc=face, label=name)
    axes.set_yticks(rows, short(np.asarray(labels, object)[order].tolist()))
    highest = f" (highest {MOST_ROWS} of {len(values)})" * (len(values) > MOST_ROWS)
    axes.set(xlabel=title + highest, ylim=(len(order) - 0.5, -0.5))
    if axes.get_legend_handles_labels()[0]:
        figure.legend(
            loc="outside upper right", ncols=5, fontsize=8, handletextpad=0.4, columnspacing=1
        )
    return figure


def draw_matrix(
    axes: Any,
    values: NDArray,
    rows: Sequence[object],
    columns: Sequence[object],
    title: str,
    **style: Any,
) -> None:
    image = axes.imshow(values, **{"cmap": "viridis", "aspect": "auto"} | style)
    for axis, labels, turn in ((axes.yaxis, rows, {}), (axes.xaxis, columns, {"rotation": 90})):
        step = -(-len(labels) // MOST_ROWS)
        axis.set_ticks(
            range(0, len(labels), step),
            short(list(labels)[::step], 30),
            fontsize=8 if len(labels) < 25 else 6.5,
            **turn,
        )
    axes.figure.colorbar(image, ax=axes, label=title, shrink=0.85)


@deferred
def heat_map(
    values: NDArray,
    rows: Sequence[object],
    columns: Sequence[object],
    title: str,
    axis_names: tuple[str, str] = ("", ""),
    **style: Any,
) -> Any:
    height, width = (
        np.clip(0.2 * len(labels), 1.8, 4.6) + min(0.07 * max(map(len, short(other, 30))), 2)
        for labels, other in ((rows, columns), (columns, rows))
    )
    figure, axes = canvas(width + 1.4, height + 0.5)
    draw_matrix(axes, values, rows, columns, title, **style)
    axes.set(ylabel=axis_names[0], xlabel=axis_names[1])
    return figure


def plane(points: NDArray) -> NDArray:
    """The first two axes, padded if there is only one."""
    padding = [(0, 0)] * (points.ndim - 1) + [(0, max(0, 2 - points.shape[-1]))]
    return np.pad(points, padding)[..., :2]


def draw_space(
    axes: Any, points: NDArray, labels: Sequence[str], tints: Sequence[Any], size: float = 8
) -> None:
    """Conditions as named points. Call it last: names are kept from covering each other."""
    axes.scatter(*points.T, c=list(tints), s=22 if len(points) <= _MOST_LABELS else 10, zorder=3)
    axes.margins(0.18)
    axes.set_aspect("equal", "datalim")
    if len(points) > _MOST_LABELS:
        return
    scaled = (points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1)
    taken: list[tuple[float, float]] = []
    for index in np.argsort(-points[:, 1]):
        x, y = scaled[index]
        drop = next(
            d
            for d in range(len(points) + 1)
            if all(abs(x - u) > 0.2 or abs(y - d * 0.07 - v) > 0.06 for u, v in taken)
            or d == len(points)
        )
        taken.append((x, y - drop * 0.07))
        axes.annotate(
            short([labels[index]], 18)[0],
            points[index],
            (4, 3 - drop * size),
            textcoords="offset points",
            fontsize=size,
            color=tints[index],
            annotation_clip=False,
        ).set_in_layout(False)


def class_tints(
    conditions: Sequence[str], classes: dict[str, str]
) -> tuple[list[Any], dict[str, Any]]:
    """A colour for each condition, by its class if it has one; and the classes' key."""
    names = sorted({classes[c] for c in conditions if c in classes})
    key = dict(zip(names, colours(len(names))))
    return [key.get(classes.get(condition, ""), INK) for condition in conditions], key
