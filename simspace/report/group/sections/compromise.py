"""Each region's compromise."""

from functools import partial
from typing import Any

import numpy as np

from simspace.methods.inference import ALPHA
from simspace.plotting.statis import plot_compromise, shows_ellipses
from simspace.report.group.context import Group, by_region
from simspace.report.page import Page
from simspace.report.regions import View
from simspace.report.rendering import Picture
from simspace.report.sketches import space_sketch
from simspace.report.verdicts import in_region, p_text
from simspace.stages.group.statis import StatisResult
from simspace.wording import counted

PLACE = 11
_LAYOUT = "Points that lie close together have similar patterns."
_ELLIPSES = " An ellipse is a 95% region for one point, and no test of whether two differ."


def add_to(page: Page, group: Group) -> None:
    result = group.results.get(StatisResult)
    if result and result.summary.featured:
        page.regions.views.append(_compromises(result, group))


def _compromises(result: StatisResult, group: Group) -> View:
    stack, axes = group.stack, by_region(result.axes)
    n_shared = {region: int((own.p_value <= ALPHA).sum()) for region, own in axes.items()}
    coordinates = {}
    for region, rows in by_region(result.coordinates).items():
        if region not in axes:  # cross-validated noise can leave no positive eigenvalue
            continue
        points = rows.filter(regex=r"^axis_\d+$").to_numpy()[:, : max(2, n_shared[region])]
        coordinates[region] = points[:, np.isfinite(points).all(axis=0)]

    def picture(region: str) -> Picture:
        draw = partial(
            plot_compromise,
            result.coordinates,
            result.axes,
            region=region,
            classes=stack.classes,
            thumbnails=group.thumbnails,
            title=region,
        )
        has_ellipses = shows_ellipses(in_region(result.coordinates, region))
        return Picture("compromise", draw, _LAYOUT + (_ELLIPSES if has_ellipses else ""))

    shares = {region: own.share.to_numpy() for region, own in axes.items()}
    return View(
        title="Compromise",
        sketch=space_sketch(
            coordinates, shares, stack.shared_conditions, stack.classes, caption=_LAYOUT
        ),
        picture=picture,
        statistics={
            own.region: _standing(own, n_shared[own.region])
            for own in result.quality.itertuples()
            if own.region in n_shared
        },
    )


def _standing(own: Any, n_shared: int) -> str:
    """What a row of the quality table allows to be said of its compromise."""
    if np.isnan(own.p_corrected):
        return "Agreement was not tested, so this layout may be only noise."
    test = f"mean RV {own.mean_rv:.2f}, corrected {p_text(own.p_corrected)}"
    if own.p_corrected > ALPHA:
        return f"Agreement is not significant ({test}), so this layout may be only noise."
    if np.isnan(own.null_quality):  # as over a movie
        return f"Agreement is significant ({test}). The axes were not tested, and may be noise."
    if getattr(own, "n_agreeing", np.nan) <= own.n_participants / 2:
        return f"Agreement is significant ({test}), but this layout may rest on a few people."
    return (
        f"The compromise captures {own.quality:.1%} of the variation among people, against"
        f" {own.null_quality:.1%} with labels shuffled ({test}). Shared beyond chance:"
        f" {counted(n_shared, 'axis', 'axes')}."
    )
