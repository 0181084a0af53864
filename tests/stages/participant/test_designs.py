"""Default settings under the events of public studies, in real noise."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, ttest_1samp

from benchmarks.calibration.drift import DESIGNS as FIXED_ORDERS
from benchmarks.calibration.drift import scanner_drift
from benchmarks.planted import DESIGNS, features
from simspace.errors import DataError
from tests.stages.participant.planted import Analysis, plant, shuffled_runs
from tests.support import edit_image, simspace, table, upper

pytestmark = pytest.mark.usefixtures("real_data")


@pytest.mark.parametrize("name", DESIGNS)
def test_the_geometry_is_recovered_and_right_onsets_are_left_alone(tmp_path, name):
    design = DESIGNS[name]
    root = plant(tmp_path, design.runs(), tr=design.tr, gain=design.gain)
    analysis = Analysis(root, **design.settings)
    assert analysis.recovery() >= 0.9
    assert analysis.design.timing.lag == 0


def test_trials_that_overlap_are_averaged_so_that_their_errors_cancel(tmp_path):
    design = DESIGNS["ds000105, blocks of pictures"]
    root = plant(tmp_path, design.runs(), tr=design.tr, gain=2 * design.gain)
    assert Analysis(root, estimator="lsa").recovery() >= 0.9


def test_drift_is_removed_where_it_nearly_spans_the_conditions(tmp_path):
    design = DESIGNS["ds001246, 50 images back to back"]
    root = plant(tmp_path, design.runs(), tr=design.tr, gain=design.gain)
    expected = Analysis(root, **design.settings).distances
    add_drift(root)
    found = Analysis(root, **design.settings).distances
    np.testing.assert_allclose(found, expected, atol=0.02 * expected.mean())


@pytest.mark.parametrize("name", FIXED_ORDERS)
def test_drift_that_all_runs_share_is_no_effect_of_a_fixed_order(tmp_path, name):
    def with_a_quick_settling(times):
        return np.column_stack([scanner_drift(times), 3 * np.exp(-times / 10)])

    runs, estimator = FIXED_ORDERS[name]
    root = plant(tmp_path, runs(None, 0), gain=0, n_regions=40, drift=with_a_quick_settling)
    analysis = Analysis(root, estimator=estimator, n_permutations=99)
    assert (analysis.classification().p_values[:-1] <= 0.05).sum() <= binom.ppf(0.99, 40, 0.05)
    distances = 1 - analysis.spaces.matrices[:-1].mean(axis=(1, 2))
    assert ttest_1samp(distances, 0).pvalue > 0.01
    assert analysis.design.timing.lag == 0 and analysis.design.timing.suggested is None


def add_drift(root):
    def drifting(data):
        wave = np.cos(3 * np.pi * (np.arange(data.shape[3]) + 0.5) / data.shape[3])
        return data + (100 * rng.normal(size=(*data.shape[:3], 1)) * wave).astype(np.float32)

    rng = np.random.default_rng(1)
    for image in root.glob("sub-01/func/*_bold.nii"):
        edit_image(image, drifting)


@pytest.mark.parametrize("n_runs", [2, 12])
def test_conditions_with_one_pattern_are_not_told_apart_by_their_counts(tmp_path, n_runs):
    runs = shuffled_runs([6, 2] * 3, n_runs)
    root = plant(tmp_path, runs, gain=8, n_regions=60, where=lambda c: features(int(c[1]) // 2))
    accuracy = Analysis(root, n_permutations=0).classification().accuracy[:-1]
    assert accuracy.mean() == pytest.approx(0.5, abs=3 * accuracy.std() / np.sqrt(60))


def test_run_offsets_are_removed_without_telling_twins_apart_by_their_company(tmp_path):
    design = DESIGNS["ds001246, imagery among cues"]
    runs = design.runs()
    names = sorted(set(pd.concat(runs).query("event_type == 'imagery'").category_name))
    first_twin = {name: names[at - at % 2] for at, name in enumerate(names)}
    root = plant(tmp_path, runs, tr=design.tr, where=lambda c: features(first_twin.get(c, c)))
    scores = Analysis(root, n_permutations=0, lag=0, **design.settings).classification()
    counts, own = np.asarray(scores.confusions)[:-1].sum(axis=0), np.arange(len(names))
    right, as_twin = counts[own, own].sum(), counts[own, own ^ 1].sum()
    assert scores.scheme.without_offsets and right + as_twin > 0.2 * counts.sum()
    assert right <= binom.ppf(0.99, right + as_twin, 0.5)


@pytest.mark.parametrize("stated", ["n/a", 0])
@pytest.mark.parametrize("share", [0.5, 1])
def test_events_without_a_duration_are_on_the_scale_of_the_others(tmp_path, stated, share):
    root = plant(tmp_path, shuffled_runs([4] * 6), gain=10)
    expected = Analysis(root).distances
    for path in root.glob("sub-01/func/*_events.tsv"):
        events = pd.read_csv(path, sep="\t", dtype=str)
        events.loc[events.index[events.trial_type == "c0"][: int(4 * share)], "duration"] = str(
            stated
        )
        events.to_csv(path, sep="\t", index=False)
    found = Analysis(root).distances
    assert np.corrcoef(upper(found), upper(expected))[0, 1] > 0.97


def test_efficiency_is_high_for_spaced_trials_and_low_under_a_filter_that_hides_blocks(tmp_path):
    spaced = plant(tmp_path / "a", shuffled_runs([4] * 3, interval=14.0))
    long = plant(tmp_path / "b", shuffled_runs([1] * 3, interval=130.0, duration=120.0))
    assert Analysis(spaced).design.efficiency.worst > 0.7
    assert Analysis(long).design.efficiency.mean < 0.2
    assert Analysis(long, drift_cutoff=0).design.efficiency.mean > 0.9
    assert Analysis(long, drift_cutoff=1000).design.efficiency.mean > 0.9


def with_twin(runs, of):
    twins = [run[run.trial_type == of].assign(trial_type="twin") for run in runs]
    return [pd.concat(pair) for pair in zip(runs, twins)]


def test_conditions_that_cannot_be_told_apart_are_named_and_set_aside(tmp_path, capsys):
    root = plant(tmp_path / "bids", with_twin(shuffled_runs([4] * 5), "c0"), gain=10)
    analysis = Analysis(root)
    assert analysis.conditions == ["c1", "c2", "c3", "c4"] and analysis.recovery() > 0.95
    assert simspace(root, tmp_path / "out", "participant", "--dry-run") == 0
    said = capsys.readouterr().out
    assert "cannot estimate contrasts between c0, twin" in said and "efficiency" in said


def test_a_design_with_nothing_to_compare_is_refused(tmp_path):
    root = plant(tmp_path, with_twin(shuffled_runs([4] * 2), "c0"))
    with pytest.raises(DataError, match="cannot tell the conditions c0, c1, twin"):
        Analysis(root)


def test_conditions_that_one_run_confounds_are_separated_by_the_others(tmp_path):
    runs = shuffled_runs([4] * 5)
    runs[0].loc[runs[0].trial_type == "c1", "onset"] = (
        runs[0].onset[runs[0].trial_type == "c0"].values
    )
    assert Analysis(plant(tmp_path, runs, gain=10)).recovery() > 0.95


def test_real_bold_is_classified_far_better_than_by_a_plain_script(real_data, out):
    mask = real_data / "haxby-slice_mask.nii.gz"
    flags = ("--mask", mask, "--n-permutations", 0)
    assert simspace(real_data / "haxby-slice", out, "participant", *flags) == 0
    assert 96 * table(out, "accuracy", "sub-1").accuracy.max() >= 85
    opening = (out / "sub-1.html").read_text().partition("<h2")[0]
    assert "shifted by a lag of -" in opening
