"""Where the participants' selected voxels lie."""

from functools import partial

import numpy as np

from simspace.io import archive
from simspace.io.results import Image
from simspace.plotting import plot_brain
from simspace.plotting.charts import overlap_histogram
from simspace.report.group.context import Group
from simspace.report.page import Page
from simspace.settings import SELECTED
from simspace.values import ConditionPatterns

PLACE = 80


def add_to(page: Page, group: Group) -> None:
    if not group.settings.select_voxels or not group.pattern_files:
        return
    section = page.add_section("Selected voxels")
    section.text.append(
        "Selecting by F groups each person's trials by condition, so DEMOSS on these voxels is not"
        " wholly label-free, though no label passes between people. Classification selected within"
        " each training set. The figures show the voxels that all runs together select."
    )
    load = partial(archive.load, kind=ConditionPatterns, without=("means",))
    first, n_participants = load(group.pattern_files[0]), len(group.pattern_files)
    space = first.regions.space
    counts = np.zeros(space.size, int)
    for own in map(load, group.pattern_files):
        if not own.regions.space.matches(space):
            section.text.append("The images are not on one grid, so the overlap is not drawn.")
            return
        counts[own.regions.members()[own.regions.names.index(SELECTED)]] += 1
    if group.anatomy and space.has_meshes:
        image = Image(space, np.flatnonzero(counts), counts[counts > 0])
        draw = partial(plot_brain, image, background=group.anatomy.background, label="participants")
        section.add_picture("overlap", draw, "How many participants selected each voxel.")
    section.add_picture(
        "overlaphistogram",
        partial(overlap_histogram, counts, n_participants),
        "Tall bars on the left mean that different voxels were selected in different people, as"
        " they also are in noise.",
    )
