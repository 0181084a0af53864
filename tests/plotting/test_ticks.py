"""Names along an axis."""

import re

import numpy as np
import pytest

from simspace.plotting import plot_matrix
from simspace.plotting.charts import dot_plot
from simspace.report.page import drawing
from simspace.report.rendering import svg_of

NAMES = ["a", "iiiiiiiii", "WWWWWW", "b", "b", "last"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda: dot_plot(NAMES, np.arange(6.0), "fit"),
        lambda: plot_matrix(1 - np.eye(6), conditions=NAMES),
    ],
)
def test_a_report_puts_every_name_where_a_tick_of_its_own_would(draw, tmp_path):
    def texts(svg):
        return sorted(re.findall("<text.*?</text>", svg))

    with drawing():
        draw().savefig(tmp_path / "plain.svg")
        assert texts(svg_of(draw())) == texts((tmp_path / "plain.svg").read_text())
