"""The methods paragraph says what was done, and nothing else."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from simspace.io.results import ResultFiles, save_result
from simspace.report.denoising_text import describe_denoising
from simspace.report.methods_text import close_methods, describe_classification, open_methods
from simspace.report.references import Methods
from simspace.settings import Settings
from simspace.stages.participant.classification import Accuracies, ClassificationResult, Scheme
from simspace.values import Quality, RunSummary
from tests.support import edit_table, patterns

RUN = RunSummary(
    run="run-1",
    volumes=100,
    repetition_time=2,
    start_time=0,
    excluded=0,
    censored=0,
    confounds=3,
    cosines=True,
    dropped=0,
    counts={},
    strategy="none",
)


def denoising(*runs):
    return " ".join(describe_denoising(Settings(), runs, Methods().cite))


def test_a_strategy_is_named_only_for_the_runs_that_had_all_of_it():
    assert denoising(RUN).endswith("had the cosine drift terms of the confounds table.")
    assert "simple" not in denoising(replace(RUN, strategy=""))
    partly = replace(RUN, strategy="partial", signals=("csf",))
    whole, part = denoising(*[replace(RUN, strategy="simple")] * 2, partly).split("In 1 of 3 runs")
    assert "In 2 of 3 runs" in whole and "'simple' strategy" in whole
    assert "confounds csf." in part and "nilearn" not in part


def test_a_run_too_short_for_a_cosine_was_not_filtered():
    assert "no high-pass" in denoising(replace(RUN, cosines=False, volumes=31))
    assert "slower than 128 s" in denoising(replace(RUN, cosines=False, volumes=32))


def test_trends_are_claimed_only_for_runs_that_had_them():
    assert "quadratic trends, an exponential decay" in denoising(replace(RUN, trends=True))
    assert "trend" not in denoising(RUN)


def test_neither_nilearn_nor_a_constant_modulator_nor_a_classifier_is_credited(bids):
    for path in bids.glob("sub-01/func/*_events.tsv"):
        edit_table(path, lambda rows: rows.assign(level=1, rt=np.arange(len(rows)) % 3))
    options = {"modulators": ("level", "rt"), "select_voxels": 5, "lag": 0}
    found, methods = patterns(bids, **options), Methods()
    open_methods(methods, Settings(**options), [Quality(np.zeros(0), found.design, ())], "cosine")
    assert "The effect of 'rt'," in methods.text and "double-gamma" in methods.text
    for unused in ("nilearn", "level", "classification", "against rest"):
        assert unused not in methods.text


@pytest.mark.parametrize(
    ("p_values", "test", "permuted", "corrected"),
    [
        ([np.nan, np.nan], "permutation", False, False),
        ([0.1, np.nan], "permutation", True, False),
        ([0.1, 0.2], "permutation", True, True),
        ([0.1, 0.2], "binomial", False, False),
    ],
)
def test_permutations_are_described_only_if_made(tmp_path, p_values, test, permuted, corrected):
    table = pd.DataFrame({"region": ["a", "b"], "p_value": p_values, "p_corrected": p_values})
    result = ClassificationResult(Accuracies("sub-01", None), table)
    results, methods = ResultFiles(save_result(tmp_path, result)), Methods()
    settings, scheme = Settings(accuracy_test=test), Scheme("run", 2, False, 20, 9.0)
    describe_classification(methods, settings, scheme, results.require(type(result)).accuracy)
    close_methods(methods, settings, results)
    assert ("1000 permutations" in methods.text) == ("null" in methods.text) == permuted
    assert ("across regions" in methods.text) == corrected
