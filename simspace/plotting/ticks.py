"""Names along an axis. Making and measuring their ticks is much of what a figure costs."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedFormatter, FixedLocator


def name_ticks(axis: Any, places: Sequence[float], names: Sequence[str], **style: Any) -> None:
    """Like `set_ticks`, but no tick is made until it is needed. `style` is as in `tick_params`."""
    axis.set_major_locator(FixedLocator(places))
    axis.set_major_formatter(FixedFormatter(names))
    axis.set_tick_params(**style)


def tick_step(n_labels: int, most: int) -> int:
    return math.ceil(n_labels / most)


def simplify_ticks(axes: Any) -> None:
    """For axes that will only be saved: the same picture, from fewer objects and measurements."""
    for axis in (axes.xaxis, axes.yaxis):
        if not axis.get_label_text():  # every tick would be measured to find its place
            axis.set_label_coords(0.5, 0.5)
        if isinstance(axis.get_major_formatter(), FixedFormatter):
            _stamp_inner_names(axis)
    for child in axes.child_axes:
        simplify_ticks(child)


def _stamp_inner_names(axis: Any) -> None:
    """Only the first, the last and the widest name decide the layout, so only they keep a tick."""
    ticks = list(zip(axis.get_majorticklocs(), axis.get_major_formatter().seq))
    if not ticks:
        return
    kept = sorted({ticks[0], ticks[-1], max(ticks, key=lambda tick: _width(tick[1]))})
    name_ticks(axis, [place for place, _ in kept], [name for _, name in kept])
    axis.axes.add_artist(_Stamp(axis, [tick for tick in ticks if tick not in kept]))


@lru_cache(maxsize=4096)
def _width(name: str) -> float:
    return text_to_path.get_text_width_height_descent(name, FontProperties(), ismath=False)[0]


class _Stamp(Artist):
    """Draws an axis's first tick again and again, at other places and with other names."""

    def __init__(self, axis: Any, ticks: Sequence[tuple[float, str]]) -> None:
        super().__init__()
        self.set(in_layout=False, zorder=axis.get_zorder())
        self._axis, self._ticks = axis, ticks

    def draw(self, renderer: Any) -> None:
        (tick,) = self._axis.get_major_ticks(1)
        for place, name in self._ticks:
            tick.update_position(place)
            tick.label1.set_text(name)
            tick.draw(renderer)
