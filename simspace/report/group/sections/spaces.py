"""Each participant's own space, in the region that leads the page."""

from functools import partial
from itertools import islice

import numpy as np

from simspace.plotting.spaces import own_spaces
from simspace.report.group.context import Group
from simspace.report.page import Page

PLACE = 70
_MOST_SPACES = 12


def add_to(page: Page, group: Group) -> None:
    stack, region = group.stack, page.regions.ordered()[0]
    if len(stack.shared) < 3:
        return
    at = stack.regions.index(region)

    def is_complete(person: int) -> bool:
        return bool(np.isfinite(stack.complete(stack.dissimilarities[[person], at])).all())

    shown = list(islice(filter(is_complete, range(len(stack.participants))), _MOST_SPACES))
    if not shown:
        return
    where = f" in {region}" if len(stack.regions) > 1 else ""
    caption = f"Classical MDS of each participant's matrix{where}."
    caption += " They are turned to look as alike as they can, which even noise does a little."
    if len(stack.participants) > _MOST_SPACES:
        caption += f" The first {len(shown)} participants are shown."
    section = page.add_section("Each participant's space")
    section.add_picture("mds", partial(own_spaces, stack, region, shown), caption)
