"""One table of the participants: the quality of their data, and links to their pages."""

from collections.abc import Collection
from typing import Any

import numpy as np
from pandas import DataFrame, Series

from simspace.io import archive
from simspace.io.results import read_table
from simspace.lazy_matrices import has_entries
from simspace.report.group.context import Group, Member
from simspace.report.page import Page
from simspace.report.verdicts import filled, in_region, place
from simspace.settings import POOLED_REGIONS
from simspace.stages.group.statis import StatisResult
from simspace.values import Quality

PLACE = 100
_MOTION, _LAG, _EXCLUDED = "motion (mm)", "lag (s)", "volumes excluded"
_FORMS = {
    _MOTION: ".2f",
    _EXCLUDED: ".1%",
    "reliability": ".2f",
    "coverage": ".0%",
    "typicality": ".2f",
}


def add_to(page: Page, group: Group) -> None:
    stack, significant = group.stack, page.regions.significant()
    judged = _without_pooled(significant or stack.regions)
    # Someone who saw too little of a movie for the stack may still be in the other analyses.
    names = sorted({*stack.participants, *group.members}) if stack.over_time else stack.participants
    members = [group.members.get(name, Member()) for name in names]
    table = DataFrame([_of_runs(own) | _of_regions(own, judged) for own in members])
    table.insert(0, "participant", names)
    has_data = has_entries(stack.dissimilarities)
    if not np.all(has_data):
        table["regions with data"] = table.participant.map(
            dict(zip(stack.participants, np.sum(has_data, axis=1)))
        )
    meanings = {
        _MOTION: "Motion is the mean framewise displacement.",
        _LAG: "The lag is how far events were shifted.",
        "reliability": "Reliability is the correlation between odd and even runs' patterns,"
        f" averaged over {'the significant' if significant else 'all'} regions.",
        "coverage": "Coverage is the mean share of a region that is usable.",
    }
    if (statis := group.results.get(StatisResult)) and statis.summary.featured:
        region = page.regions.ordered()[0]
        typicality = in_region(statis.weights, region).set_index("participant_id").typicality
        table["typicality"] = table.participant.map(typicality)
        meanings["typicality"] = (
            "Typicality is the correlation with the others' mean matrix"
            f"{place(statis.quality, region)}."
        )
    table = filled(table[sorted(table, key=lambda column: column == "notes")])
    caption = [meaning for column, meaning in meanings.items() if column in table]
    if group.members and _MOTION not in table:
        caption.append("Motion is not known: it is read from fMRIPrep's confounds.")
    section = page.add_section("Participants")
    section.is_open = True
    section.add_table(
        " ".join(caption),
        table,
        most_rows=len(table),
        links={name: own.page for name, own in group.members.items()},
        forms=_FORMS,
    )


def _without_pooled(regions: Collection[str]) -> set[str]:
    """Unless there are no others."""
    return set(regions) - set(POOLED_REGIONS) or set(regions)


def _of_runs(member: Member) -> dict[str, Any]:
    if not member.quality_file:
        return {}
    quality = archive.load(member.quality_file, Quality, without=("background",))
    found: dict[str, Any] = {}
    if design := quality.design:
        found = {
            "runs": len(design.runs),
            _MOTION: Series(design.displacement, dtype=float).mean(),
            _EXCLUDED: np.mean(~design.kept),
            _LAG: design.timing.lag if design.timing else np.nan,
        }
    return found | {"notes": len(quality.notes)}


def _of_regions(member: Member, judged: Collection[str]) -> dict[str, Any]:
    if not member.regions_file:
        return {}
    regions = read_table(member.regions_file).set_index("region")
    real = regions[regions.index.isin(_without_pooled(regions.index))]
    return {
        "reliability": regions.reliability[regions.index.isin(judged)].mean(),
        "coverage": real.coverage.mean(),
    }
