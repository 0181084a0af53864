"""How a participant's runs were modelled."""

import numpy as np
from matplotlib.figure import Figure

from simspace.plotting.style import ACCENT, INK, MUTED, PAGE_WIDTH, canvas, short, styled
from simspace.plotting.ticks import name_ticks
from simspace.values import Design

_MOST_NAMED = 16


@styled
def design_and_response(design: Design) -> Figure:
    figure, (left, right) = canvas(PAGE_WIDTH, 2.9, 1, 2, width_ratios=[3, 2])
    matrix, n_patterns = design.matrix, len(design.conditions)
    scaled = (matrix - matrix.min(axis=0)) / np.maximum(np.ptp(matrix, axis=0), 1e-12)
    left.imshow(scaled.T, cmap="gray_r", aspect="auto")
    labels = [f"{n_patterns} patterns"]
    if n_patterns <= _MOST_NAMED:
        labels = short(design.conditions.tolist(), 16)
    size = 7 if matrix.shape[1] < 25 else 5
    name_ticks(left.yaxis, [*range(len(labels)), n_patterns], [*labels, "nuisance"], labelsize=size)
    left.set(xlabel="usable volume", title="Design of the first run")
    response = design.response
    right.axhline(0, color=MUTED, lw=0.8)
    if response.margin is not None:
        band = (-response.margin, response.margin)
        right.fill_between(response.seconds, *band, color=MUTED, alpha=0.2, lw=0)
    if response.modelled is not None:
        right.plot(response.seconds, response.modelled, color=ACCENT, label="modelled")
    right.plot(response.seconds, response.measured, "o-", color=INK, ms=3, label="measured")
    right.legend(fontsize=7)
    right.set(xlabel="seconds after stated onset", title="Event-locked response")
    return figure


@styled
def motion(design: Design) -> Figure:
    figure, axes = canvas(PAGE_WIDTH, 1.7)
    axes.plot(design.displacement, color=INK, lw=0.8)
    excluded = np.flatnonzero(~design.kept)
    axes.plot(excluded, np.zeros(len(excluded)), "|", color=ACCENT, ms=14)
    ends = np.cumsum([run.volumes for run in design.runs])
    axes.vlines(ends[:-1], 0, 1, color=MUTED, lw=0.5, transform=axes.get_xaxis_transform())
    axes.set(xlabel="volume", ylabel="mm", xlim=(-2, ends[-1]))
    return figure
