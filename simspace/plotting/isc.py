"""Movies: one person's series, and inter-subject correlation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.errors import DataError
from simspace.methods.averages import mean_over
from simspace.methods.inference import ALPHA
from simspace.methods.isc.arrays import Isc
from simspace.plotting.charts import MOST_ROWS, draw_dots
from simspace.plotting.conditions import names_along
from simspace.plotting.rows import checked_table
from simspace.plotting.style import ACCENT, INK, PAGE_WIDTH, add_key, canvas, panel, styled
from simspace.stages.featured import featured_rows

_CARPET_REACH = 2.5
"""In standard deviations."""
_KINDS = {
    "isc": ("p_corrected", "ISC over time"),
    "pattern_isc": ("pattern_p_corrected", "ISC of spatial patterns"),
}
"""Each column, with its p-values and its title."""


@styled
def plot_isc(
    result: Isc | DataFrame, participants: DataFrame | None = None, *, ax: Any = None
) -> Figure:
    """Draw each region's inter-subject correlation, over time and of spatial patterns.

    Significant regions are filled, and come first. At most 40 are drawn.

    Parameters
    ----------
    result : Isc or DataFrame
        From `simspace.isc` with regions, or the table ``isc``.
    participants : DataFrame, optional
        The table ``iscparticipants``, to draw each person's value too.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.figure.Figure, or `ax` if it was given
    """
    if isinstance(result, Isc):
        table, people = _from_result(result)
    else:
        columns = ["region", *_KINDS, *(p for p, _ in _KINDS.values())]
        table, people = checked_table(result, columns, "an Isc, or the table isc"), {}
    if participants is not None:
        checked_table(participants, ["participant_id", "region", *_KINDS], "iscparticipants")
        for kind in _KINDS:
            each = participants.pivot_table(kind, "participant_id", "region")
            people[kind] = each.reindex(columns=table.region).to_numpy(float)
    order = featured_rows(table.region, table.isc, table.p_corrected)[:MOST_ROWS]
    shown = table.iloc[order]
    key: dict[str, Any] = {}
    figure, panels = panel(ax, PAGE_WIDTH, 1.1 + 0.16 * len(order), 1, len(_KINDS))
    for axes, (kind, (p_column, title)) in zip(panels, _KINDS.items()):
        p_values = shown[p_column].to_numpy(float)
        draw_dots(
            axes,
            shown.region.tolist(),
            shown[kind].to_numpy(float),
            significant=p_values <= ALPHA if np.isfinite(p_values).any() else None,
            reference=0,
            reference_name="no shared response",
            people=people[kind][:, order] if people else None,
        )
        extent = f" (first {MOST_ROWS} of {len(table)})" if len(table) > MOST_ROWS else ""
        axes.set_xlabel(title + extent)
        key |= {label: mark for mark, label in zip(*axes.get_legend_handles_labels())}
    panels[1].tick_params(labelleft=False)
    add_key(panels[1], list(key.values()), list(key))
    return figure


def _from_result(result: Isc) -> tuple[DataFrame, dict[str, NDArray]]:
    if (found := result.regions) is None:
        raise DataError("This result has no regions to draw. Give regions= to simspace.isc.")
    people = {"isc": found.values, "pattern_isc": found.pattern_values}
    table = DataFrame({kind: mean_over(values) for kind, values in people.items()}).assign(
        region=names_along(found.values.shape[1], result.labels.regions),
        p_corrected=found.test.p_corrected,
        pattern_p_corrected=found.pattern_test.p_corrected,
    )
    return table, people


@styled
def carpet(series: NDArray, run_lengths: Sequence[int]) -> Figure:
    """Voxels x volumes of z-scores, in which NaN marks a volume that was left out."""
    figure, axes = canvas(PAGE_WIDTH, 2.0)
    image = axes.imshow(
        series.astype(np.float32),
        cmap=colormaps["gray"].with_extremes(bad=ACCENT),
        vmin=-_CARPET_REACH,
        vmax=_CARPET_REACH,
        aspect="auto",
    )
    for end in np.cumsum(run_lengths)[:-1]:
        axes.axvline(end - 0.5, color=INK, lw=0.8)
    axes.set(xlabel="volume", ylabel="voxel", yticks=[])
    figure.colorbar(image, ax=axes, label="z", pad=0.01)
    return figure
