"""Names and thumbnails beside points, placed so that they neither overlap nor stray."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from numpy.typing import NDArray

from simspace.plotting.conditions import Conditions
from simspace.plotting.style import MUTED, short

FEW, MOST_NAMED = 24, 120
"""Conditions. Up to the first, all are named. Up to the second, those that there is room for."""
_GAPS = (0, 5, 10, 16, 23, 31)
_FURTHER_GAPS = (40, 50, 62, 76, 92)
"""Points between a marker and its tag. Beyond the first, a line joins the two."""
_ANGLES = np.radians([0, 180, 90, 270, 35, 145, 325, 215, 60, 120, 300, 240, 15, 165, 345, 195])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_LONG_NAME, _SHORT_NAME = 30, 14
_NOTE_POINTS = 8
"""Kept free at the bottom, to say how many tags found no place."""
_PADDING = 0.7
_WIDER_FONT = 1.04
"""Leaves room for a viewer that draws the text in another font."""
_LINE_STEPS = np.linspace(0.15, 0.9, 6)
_CROSSING_COST = 9
"""In points of distance, for each place where a line meets a tag."""
_NEIGHBOURHOOD = 30


def add_tags(
    axes: Any,
    points: NDArray,
    conditions: Conditions,
    thumbnails: Mapping[str, NDArray] | None,
    marker_size: float,
    font_size: float,
) -> None:
    """Of many conditions, one that has a thumbnail goes without its name."""
    is_few = len(points) <= FEW
    side = float(np.clip(85 / np.sqrt(len(points)), 15, 26))
    pictures = {str(name): pixels for name, pixels in (thumbnails or {}).items()}
    labels = short(conditions.names, _LONG_NAME if is_few else _SHORT_NAME)
    tags = []
    for point, name, label, tint in zip(points, conditions.names, labels, conditions.tints):
        picture = _picture(axes, point, pictures[name], side, tint) if name in pictures else None
        text = None
        if is_few or picture is None:
            text = axes.annotate(label, point, (0, 0), textcoords="offset points", size=font_size)
            text.set(ha="center", va="bottom", in_layout=False, zorder=5)
        tags.append((text, picture))
    axes.add_artist(_Placer(axes, points, tags, marker_size / 2, side))


def _picture(axes: Any, point: NDArray, pixels: NDArray, side: float, tint: str) -> Any:
    image = OffsetImage(pixels, zoom=side / max(np.shape(pixels)[:2]), cmap="gray")
    frame = {"edgecolor": tint, "linewidth": 1}
    box = AnnotationBbox(
        image, tuple(point), (0, 0), boxcoords="offset points", pad=0.05, bboxprops=frame
    )
    box.set(in_layout=False, zorder=4)
    return axes.add_artist(box)


class _Placer(Artist):
    """Moves the tags just before they are drawn, when the axes have their final size."""

    zorder = 0

    def __init__(
        self,
        axes: Any,
        points: NDArray,
        tags: Sequence[tuple[Any, Any]],
        radius: float,
        side: float,
    ) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._host = axes
        self._points, self._tags, self._radius, self._side = points, tags, radius, side + 2
        lines = LineCollection([], colors=MUTED, linewidths=0.4, zorder=2)
        self._lines = axes.add_collection(lines, autolim=False)
        self._note = axes.text(
            1, 0.005, "", transform=axes.transAxes, ha="right", va="bottom", size=6, color="#555555"
        )

    def draw(self, renderer: Any) -> None:
        scale, to_screen = renderer.points_to_pixels(1), self._host.transData
        anchors = to_screen.transform(self._points) / scale
        sizes = np.array([self._size(*tag, renderer, scale) for tag in self._tags])
        gaps = _GAPS + _FURTHER_GAPS if len(anchors) <= FEW else _GAPS
        room = self._host.bbox.get_points() / scale + [[0, _NOTE_POINTS], [0, 0]]
        centres, ends = place_boxes(anchors, sizes, room, self._radius, gaps)
        is_placed = np.isfinite(centres[:, 0])
        for (text, picture), (x, y), (_, height), shown in zip(
            self._tags, np.nan_to_num(centres - anchors), sizes, is_placed.tolist()
        ):
            if text:
                text.xyann = (x, y - height / 2)
                text.set_visible(shown)
            if picture:
                picture.xybox = (x, y + (height - self._side) / 2)
                picture.set_visible(shown)
        joined = np.isfinite(ends[:, 0])
        tips = to_screen.inverted().transform(ends[joined] * scale)
        self._lines.set_segments(np.stack([self._points[joined], tips], axis=1))
        n_left = int((~is_placed).sum())
        self._note.set_text(f"{n_left} not labelled, for lack of room" if n_left else "")

    def _size(self, text: Any, picture: Any, renderer: Any, scale: float) -> tuple[float, float]:
        width = height = self._side if picture else 0
        if text:
            text.set_visible(True)
            across, up = text.get_window_extent(renderer).size / scale
            width, height = max(width, across * _WIDER_FONT), height + up
        return width, height


def place_boxes(
    anchors: NDArray, sizes: NDArray, room: NDArray, radius: float, gaps: Sequence[float]
) -> tuple[NDArray, NDArray]:
    """Put each box as near to its anchor as it can be, clear of the anchors and the other boxes.

    The most crowded anchors choose first. `room` has the lower left and the upper right corner.
    Returns the centres, NaN for a box that fits nowhere; and where a line from the anchor meets
    the box, NaN for one that needs no line.
    """
    centres, ends = np.full((2, len(anchors), 2), np.nan)
    halves = sizes / 2 + _PADDING
    distances = np.linalg.norm(anchors[:, None] - anchors, axis=-1)
    crowding = np.exp(-distances / _NEIGHBOURHOOD).sum(axis=1)
    lengths = np.repeat(gaps, len(_DIRECTIONS))
    directions = np.tile(_DIRECTIONS, (len(gaps), 1))
    outward = directions / np.abs(directions).max(axis=1, keepdims=True)
    line_points = np.zeros((0, 2))
    for index in np.argsort(-crowding, kind="stable"):
        anchor, half = anchors[index], halves[index]
        reach = lengths[:, None] * directions + (radius + _PADDING) * outward
        options = anchor + reach + half * outward
        free = ((options - half >= room[0]) & (options + half <= room[1])).all(axis=1)
        free &= ~_within(options, anchors, half + radius).any(axis=1)
        free &= ~_within(options, centres, half + halves).any(axis=1)
        if not free.any():
            continue
        options, reach, cost = options[free], reach[free], lengths[free].astype(float)
        lines = anchor + _LINE_STEPS[:, None, None] * reach
        crossings = _within(lines, centres, halves).any(axis=0).sum(axis=1)
        crossings += _within(options, line_points, half).any(axis=1)
        # A tag that touches another anchor could be taken for that one's.
        rivals = np.delete(anchors, index, axis=0)
        crossings += _within(options, rivals, half + 2 * radius).any(axis=1)
        best = int(np.argmin(cost + _CROSSING_COST * crossings))
        centres[index] = options[best]
        if cost[best] > 0:
            ends[index] = anchor + reach[best]
            line_points = np.vstack([line_points, lines[:, best]])
    return centres, ends


def _within(points: NDArray, centres: NDArray, halves: NDArray) -> NDArray:
    """Points x boxes: whether the point lies in the box."""
    across, up = (np.abs(points[..., None, d] - centres[:, d]) < halves[..., d] for d in (0, 1))
    return across & up
