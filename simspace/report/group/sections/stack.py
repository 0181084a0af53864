"""Each region's mean matrix."""

from functools import partial

from matplotlib.figure import Figure
from numpy.typing import NDArray

from simspace.methods.averages import mean_over
from simspace.plotting.charts import without_diagonal
from simspace.plotting.matrices import plot_matrix
from simspace.report.group.context import Group
from simspace.report.page import Page
from simspace.report.regions import View
from simspace.report.rendering import Picture
from simspace.report.sketches import matrix_sketch
from simspace.settings import DISTANCES

PLACE = 0


def add_to(page: Page, group: Group) -> None:
    stack = group.stack
    measure = f"{stack.distance} distance" if stack.distance in DISTANCES else "dissimilarity"
    ordered = ", ordered by class" if stack.classes else ""
    caption = f"The participants' mean {measure}{ordered}. Yellow pairs differ most."

    def mean_in(region: str) -> NDArray:
        return mean_over(stack.dissimilarities[:, stack.regions.index(region)])

    def draw(region: str) -> Figure:
        return plot_matrix(
            mean_in(region),
            conditions=stack.conditions,
            classes=stack.classes,
            label=measure,
            title=region,
        )

    def picture(region: str) -> Picture:
        return Picture("matrix", partial(draw, region), caption)

    sketch = matrix_sketch(
        lambda region: without_diagonal(mean_in(region)),
        stack.regions,
        stack.conditions,
        stack.classes,
        caption=caption,
        colour_map="viridis",
    )
    page.regions.views.append(View("Group matrix", sketch, picture))
