"""Whether people respond alike to a movie, and where."""

from functools import partial

import numpy as np
from pandas import DataFrame, Series

from simspace.io.results import Image
from simspace.methods.inference import ALPHA
from simspace.plotting.isc import plot_isc
from simspace.report.group.context import Group, add_by_region
from simspace.report.maps import add_map
from simspace.report.page import Page, Section
from simspace.report.verdicts import leading, level_text, not_tested, place, significant, verdict
from simspace.stages.group.isc import (
    IN_SPHERES,
    PATTERNS_IN_SPHERES,
    VOXELWISE,
    IscResult,
    IscSummary,
)

PLACE = 5
_MAP_TITLES = {
    VOXELWISE: "ISC",
    IN_SPHERES: "Mean ISC in a sphere",
    PATTERNS_IN_SPHERES: "Pattern ISC in a sphere",
}


def add_to(page: Page, group: Group) -> None:
    if not (result := group.results.get(IscResult)):
        return
    found, table = result.summary, result.isc
    if not found.maps:
        page.warnings += found.notes
        return
    page.notes += found.notes
    section = page.add_section("Inter-subject correlation")
    section.text.append(
        f"Each of {len(found.participants)} participants is correlated with the mean of the others"
        f" over up to {found.n_volumes:,} volumes: over time in each voxel (ISC), and over a"
        " region's voxels at each moment (pattern ISC). A shared response gives higher values in a"
        " larger group, whose mean is less noisy."
    )
    patterns = table.assign(
        isc=table.pattern_isc, p_corrected=table.pattern_p_corrected, note=table.pattern_note
    )
    section.answer += _in_words(
        table, "inter-subject correlation", "responses rise and fall together"
    )
    section.answer += _in_words(
        patterns, "pattern ISC", "spatial patterns are alike at each moment"
    )
    add_by_region(page, section, group, table, value="isc", title="ISC", name="iscbrain")
    add_by_region(
        page, section, group, patterns, value="isc", title="Pattern ISC", name="patterniscbrain"
    )
    section.add_picture(
        "isc",
        partial(plot_isc, table, result.participants),
        "Each region's correlation between a participant and the others' mean. Significance is"
        " corrected across regions.",
    )
    for name in found.maps:
        _add_map(page, section, group, found, name)
    _describe(page, group, table)


def _in_words(table: DataFrame, measure: str, claim: str) -> list[str]:
    def score(row: Series) -> str:
        return f"{measure} {row.isc:.2f}"

    if table.isc.isna().all():
        return []
    if significant(table) is None:
        top = leading(table, "isc")
        where = place(table, top.region)
        return [f"The {measure} reaches {top.isc:.2f}{where}. {not_tested(table, 'That')}"]
    yes, no = f"People's {claim}", f"There is no evidence that people's {claim}"
    return [verdict(table, "isc", yes, no, score=score)]


def _add_map(page: Page, section: Section, group: Group, found: IscSummary, name: str) -> None:
    own, title = found.maps[name], _MAP_TITLES[name]
    places = "vertices" if found.space.surfaces else "voxels"
    if np.isnan(own.p_corrected).all():
        values, caption = own.values, f"{title}, at all {places}. It was not tested."
    else:
        is_significant = own.p_corrected <= ALPHA
        section.details.append(
            f"{title} is significant at {is_significant.sum():,} of {len(own.values):,} {places}."
        )
        values = np.where(is_significant, own.values, np.nan)
        caption = f"{title}, at the {places} with p ≤ {level_text()}, family-wise in this map."
    if group.anatomy and found.space.matches(group.anatomy.layout.space):
        image = group.anatomy.on_a_mesh(Image(found.space, found.locations, values))
        name = f"desc-{name}_map"
        add_map(page, section, group.anatomy, image, name=name, title=title, caption=caption)


def _describe(page: Page, group: Group, table: DataFrame) -> None:
    methods = page.methods
    methods.add(
        f"Inter-subject correlation {methods.cite('nastase')} compared each participant with the"
        " mean of the others: over time in each voxel, and over a region's voxels at each volume."
    )
    if group.settings.searchlight:
        methods.add(
            f"Both were also mapped in spheres of {group.settings.searchlight:g} mm radius."
        )
    if table.p_value.notna().any():
        methods.add(
            "The tests summed the products of z-scores over pairs of participants, for patterns"
            " without the region's mean series. Their null shifted each participant circularly,"
            " within runs, against the sum of the preceding ones. Each map was corrected by its"
            " maximum statistic."
        )
