"""The searchlight's section, for a participant or the group."""

import numpy as np

from simspace.io.outcomes import Results
from simspace.methods.inference import ALPHA
from simspace.report import brain
from simspace.report.page import Listing, Picture, Section


def searchlight_section(results: Results) -> Section | None:
    found = results.findings("searchlight")
    if not found.facts.get("maps"):
        return None
    peaks, arrays = results.table("peaks"), found.arrays
    section = Section("Searchlight", viewer=brain.viewer_data(found))
    section.text.append(
        f"Each analysis was repeated in a sphere around each of {found.facts['n_centres']} places."
    )
    for name in found.facts["maps"]:
        values, caption = (
            arrays[name],
            f"The {name} map, as the highest value along each line of sight.",
        )
        tests = [arrays[key] for key in (f"{name}pvoxel", f"{name}pcluster") if key in arrays]
        if tests:
            inside, own = np.min(tests, axis=0) <= ALPHA, peaks[peaks["map"] == name]
            if not inside.any():
                section.answer.append(f"The {name} map is significant nowhere, after correction.")
                continue
            top = own.iloc[0]
            where = f"{top.region} " if isinstance(top.region, str) else ""
            section.answer.append(
                f"The {name} map is significant at {inside.sum()} centres, and peaks at "
                f"{where}({top.x:.0f}, {top.y:.0f}, {top.z:.0f})."
            )
            values, caption = (
                np.where(inside, values, np.nan),
                f"{caption} Only centres with a family-wise p ≤ {ALPHA} are coloured.",
            )
        figure = brain.projections(arrays["points"], arrays["cell"], values, name)
        section.pictures.append(Picture(f"desc-{name}_searchlight", figure, caption))
    section.listings.append(
        Listing("Peaks", peaks.groupby("map").head(6).dropna(axis=1, how="all"))
    )
    return section
