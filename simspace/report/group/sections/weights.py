"""The participants' weights in each region's compromise."""

from functools import partial

import numpy as np
from pandas import DataFrame

from simspace.methods.inference import ALPHA
from simspace.plotting.statis import plot_weights
from simspace.report.group.context import Group, by_region
from simspace.report.page import Page
from simspace.report.regions import View
from simspace.report.rendering import Picture
from simspace.report.sketches import dots, dots_sketch
from simspace.report.verdicts import level_text
from simspace.stages.group.statis import StatisResult

PLACE = 25
_WEIGHTS = "People who resemble the others weigh more. The dashed line marks equal weights."
_FLAGS = " Orange marks an outlier or a negative weight."


def add_to(page: Page, group: Group) -> None:
    result = group.results.get(StatisResult)
    if result and result.summary.featured:
        page.regions.views.append(_weights(result, group))


def _weights(result: StatisResult, group: Group) -> View:
    weights = {
        region: rows
        for region, rows in by_region(result.weights).items()
        if rows.weight.notna().any()
    }
    agreeing = result.quality.region[result.quality.p_corrected <= ALPHA]

    # Where people do not agree, nobody stands out.
    flagged = {region: _flagged(weights[region]) for region in agreeing}

    def picture(region: str) -> Picture:
        rv, rows = result.rv_in(region), weights[region]
        if region not in flagged:
            rows = rows.assign(outlier=False, negative=False)
        draw = partial(plot_weights, rows, rv if len(rv) else None, region=region, title=region)
        caption = _WEIGHTS + (_FLAGS if _flagged(rows).any() else "")
        if len(rv):
            caption += " The matrix holds the RV coefficients that the weights come from."
        return Picture("weights", draw, caption)

    sketches = {
        region: dots(
            rows.weight, reference=1 / rows.weight.count(), flagged=flagged.get(region, ())
        )
        for region, rows in weights.items()
    }
    caption = _WEIGHTS + (_FLAGS if any(map(np.any, flagged.values())) else "")
    return View(
        title="Participants' weights",
        sketch=dots_sketch(sketches, group.stack.participants, "weight", caption=caption),
        picture=picture,
        statistics={region: _who_agrees(weights[region]) for region in agreeing},
    )


def _flagged(weights: DataFrame) -> np.ndarray:
    return weights.outlier.to_numpy() | weights.negative.to_numpy()


def _who_agrees(weights: DataFrame) -> str:
    if "p_value" not in weights or not (n_tested := weights.p_value.count()):
        return ""
    return (
        f"On their own, {(weights.p_value <= ALPHA).sum()} of {n_tested} participants agree with"
        f" the others (p ≤ {level_text()} each)."
    )
