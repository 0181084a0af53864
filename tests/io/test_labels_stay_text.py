"""Users' labels in spreadsheets and figures."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd

from simspace.io.results import ResultFiles, save_result
from simspace.plotting.charts import dot_plot
from simspace.report.page import drawing
from simspace.report.rendering import svg_of
from simspace.stages.group.models import ModelsResult
from simspace.values import Notes

FORMULAS = ["=1+1", "@SUM(A1)", "-a", "+", "-1+2", " =1", "'=1+1", "-inf"]
PLAIN = ["-1", "+2.5", "-1e3", "'a", "'-1", "a=b", "007"]


def test_no_label_is_a_formula_and_every_one_is_read_back(tmp_path):
    table = pd.DataFrame({"model": FORMULAS + PLAIN, "=column": -0.5})
    files = save_result(tmp_path, ModelsResult(Notes(), fits=table))
    assert (tmp_path / "modelfits.tsv").read_text().splitlines() == [
        "model\t'=column",
        *(f"'{label}\t-0.5" for label in FORMULAS),
        *(f"{label}\t-0.5" for label in PLAIN),
    ]
    pd.testing.assert_frame_equal(ResultFiles(files).require(ModelsResult).fits, table)


def test_control_characters_leave_a_figure_valid_and_labels_distinct():
    with drawing():
        svg = svg_of(dot_plot(["a\x01", "a\x1b"], np.arange(2.0), "fit in \x02"))
    assert {r"a\x01", r"a\x1b"} <= set(ElementTree.fromstring(svg).itertext())
