"""How well models fit, and what each adds to the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.errors import DataError
from simspace.methods.inference import ALPHA
from simspace.methods.models import ModelComparison
from simspace.plotting.charts import MOST_ROWS, draw_dots, width_for
from simspace.plotting.conditions import names_along
from simspace.plotting.rows import checked_table, chosen_region, has, rows_in
from simspace.plotting.style import ACCENT, INK, MUTED, add_key, panel, printable, short, styled
from simspace.stages.featured import featured_order
from simspace.stages.group.models import model_tables

_ROW_INCHES = 0.3
_BELOW_THE_DOT = 0.27
"""In rows."""
_INTERVALS = {
    "participants": ("95%, new participants", INK),
    "generalised": ("95%, new conditions too", ACCENT),
}
_BRACKET_SHARE, _WIDEST_BRACKETS = 0.035, 0.3
"""Of the plot's width: for one model's comparisons, and for all."""


@styled
def plot_models(
    result: ModelComparison | DataFrame,
    differences: DataFrame | None = None,
    fits: DataFrame | None = None,
    *,
    region: str | None = None,
    models: Sequence[object] | None = None,
    p_column: str | None = None,
    title: str | None = None,
    ax: Any = None,
) -> Figure:
    """Draw models' fits with their intervals, the noise ceiling, and the tests between them.

    On the right, a line runs from a model to an arrowhead at each model that it fits better than,
    in new participants and after correction.

    Parameters
    ----------
    result : ModelComparison or DataFrame
        The result of `compare_models`, or the table ``models``.
    differences, fits : DataFrame, optional
        With that table, the tables ``modeldifferences`` and ``modelfits``.
    region : str, optional
        Which to draw. By default, the one where a significant model fits best.
    models : sequence, optional
        The names, if a `ModelComparison` has none.
    p_column : str, optional
        The test that fills a model's dot. By default ``p_participants_corrected`` if it was made,
        or else ``p_corrected``.
    title : str, optional
        Shown above.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.figure.Figure, or `ax` if it was given
    """
    if isinstance(result, ModelComparison):
        n_people, n_regions, n_models = result.fits.shape
        tables = model_tables(
            result,
            participants=names_along(n_people, result.labels.participants),
            regions=names_along(n_regions, result.labels.regions),
            models=names_along(n_models, models, result.labels.models),
        )
        result, differences, fits = tables.models, tables.differences, tables.fits
    checked_table(result, ["region", "model", "fit"], "a ModelComparison, or the table models")
    p_column = p_column or _main_test(result)
    region = chosen_region(result, region, featured_order(result, "fit", p_column))
    own = rows_in(result, region).dropna(subset="fit")
    if own.empty:
        raise DataError(f"No model has a fit in {region}. Choose another region.")
    n_models, own = len(own), own.sort_values("fit", ascending=False, kind="stable")[:MOST_ROWS]
    names, people = own.model.tolist(), None
    if not (each := rows_in(fits, region)).empty:
        people = (
            each.pivot_table("fit", "participant_id", "model").reindex(columns=names).to_numpy()
        )
    figure, axes = panel(ax, width_for(names), 1.4 + _ROW_INCHES * len(own))
    draw_dots(
        axes,
        names,
        own.fit.to_numpy(float),
        significant=(own[p_column] <= ALPHA).to_numpy() if has(own, p_column) else None,
        reference=0,
        reference_name="no fit",
        people=people,
    )
    _draw_uncertainty(axes, own)
    marks, labels = axes.get_legend_handles_labels()
    if _draw_comparisons(axes, rows_in(differences, region), names):
        marks.append(Line2D([], [], color="black", marker="v", ms=3.5, lw=0.8))
        labels.append("from better to worse")
    left_out = f" (best {len(own)} of {n_models})" if n_models > len(own) else ""
    axes.set(xlabel=f"model fit{left_out}", title=printable(title or ""))
    add_key(axes, marks, labels)
    return figure


def _main_test(table: DataFrame) -> str:
    return "p_participants_corrected" if has(table, "p_participants_corrected") else "p_corrected"


def _draw_uncertainty(axes: Any, rows: DataFrame) -> None:
    if has(rows, "ceiling_lower"):
        ends = rows.ceiling_lower.iloc[0], rows.ceiling_upper.iloc[0]
        axes.axvspan(*ends, color=MUTED, alpha=0.25, lw=0.5, label="noise ceiling")
        axes.use_sticky_edges = False
    for place, (claim, (name, colour)) in enumerate(_INTERVALS.items()):
        if has(rows, f"{claim}_lower"):
            heights = np.arange(len(rows)) + place * _BELOW_THE_DOT
            bounds = rows[f"{claim}_lower"], rows[f"{claim}_upper"]
            axes.hlines(heights, *bounds, color=colour, lw=1.4, zorder=1.5, label=name)


def _draw_comparisons(axes: Any, differences: DataFrame, names: list[str]) -> bool:
    """Whether there were any to draw. `names` run from the best model down."""
    if differences.empty:
        return False
    found = differences[differences[_main_test(differences)] <= ALPHA]
    beaten: dict[int, list[int]] = {}
    for pair in zip(found.model, found.other):
        if set(pair) <= set(names):
            higher, lower = sorted(map(names.index, pair))
            beaten.setdefault(higher, []).append(lower)
    if not beaten:
        return False
    side = axes.inset_axes((1.02, 0, min(_BRACKET_SHARE * len(beaten), _WIDEST_BRACKETS), 1))
    for column, (better, worse) in enumerate(sorted(beaten.items())):
        side.plot(
            [column] * 2, [better, max(worse)], "-_", color="black", lw=0.7, markevery=[0], ms=4
        )
        side.plot([column] * len(worse), worse, "v", color="black", ms=3.5, mew=0)
    side.set(xlim=(-0.6, len(beaten) - 0.4), ylim=axes.get_ylim())
    side.set_axis_off()
    return True


@styled
def share_plot(
    models: Sequence[str], alone: NDArray, unique: NDArray, combined: float, title: str
) -> Figure:
    """The share of the variance that each model predicts alone, and that only it predicts."""
    order = np.argsort(-alone, kind="stable")[:MOST_ROWS]
    rows = np.arange(len(order))
    figure, axes = panel(None, width_for(models), 1.1 + _ROW_INCHES * len(order))
    axes.barh(rows, alone[order], 0.7, color=MUTED, alpha=0.45, label="alone")
    axes.barh(rows, unique[order], 0.35, color=INK, label="unique")
    axes.axvline(combined, color=ACCENT, lw=1.2, label="all combined")
    axes.axvline(0, color="black", lw=0.6)
    axes.set_yticks(rows, short([models[i] for i in order]))
    axes.set_xlabel(printable(title), wrap=True)
    axes.set_ylim(len(order) - 0.5, -0.5)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    add_key(axes, *axes.get_legend_handles_labels())
    return figure
