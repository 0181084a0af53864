"""Results in plain words."""

import numpy as np
import pandas as pd
import pytest

from simspace.report.participant.classification import _in_words
from simspace.report.verdicts import verdict


def results(p_values):
    names = ["whole-brain", "V1", "IT"]
    return pd.DataFrame({"region": names, "rv": [0.9, 0.5, 0.7], "p_corrected": p_values})


@pytest.mark.parametrize(
    ("p_values", "expected"),
    [
        (0.01, "Yes in 2 of 2 regions (corrected p ≤ .05): IT, V1; and in the brain as a whole."),
        ([1, 0.01, 1], "Yes in 1 of 2 regions (corrected p ≤ .05): V1."),
        ([0.01, 0.01, np.nan], "Yes in V1 (corrected p ≤ .05) and the brain as a whole."),
        (
            [0.01, 1, 1],
            "Yes in the brain as a whole (corrected p ≤ .05), though that is not shown in any of 2"
            " regions.",
        ),
        (1.0, "No in any of 2 regions or the brain as a whole, after correction."),
    ],
)
def test_a_pooled_region_is_not_counted_among_the_real_ones(p_values, expected):
    assert verdict(results(p_values), "rv", "Yes", "No") == expected


def test_a_score_is_that_of_the_region_named_beside_it():
    sentence = verdict(results([0.01, 0.02, 1]), "rv", "Yes", "", score=lambda row: f"RV {row.rv}")
    assert sentence == (
        "Yes in 1 of 2 regions, namely V1 (RV 0.5; corrected p = .020), and in the brain as a"
        " whole."
    )


@pytest.mark.parametrize(
    ("p", "ending"),
    [(0.01, "p = .010)."), (0.4, "which is not significant."), (np.nan, "may be only noise.")],
)
def test_a_participants_best_accuracy_comes_with_its_test(p, ending):
    table = pd.DataFrame({"region": ["V1"], "accuracy": 0.21, "chance": 0.125, "p_corrected": p})
    assert _in_words(table, table.iloc[0], 0.05).endswith(ending)
