import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from simspace.errors import DataError
from simspace.io.files import read_json
from tests.support import (
    SPACE,
    assert_same_patterns,
    edit_image,
    edit_json,
    edit_table,
    patterns,
    run_file,
)


def shift_onsets(bids, change):
    for path in bids.glob("sub-01/func/*_events.tsv"):
        edit_table(path, lambda events: events.assign(onset=change(events.onset.astype(float))))


def add_event(bids, onset, label="hut"):
    row = pd.DataFrame(
        {"onset": [onset], "duration": 8, "trial_type": label, "category": "dwelling"}
    )
    edit_table(run_file(bids, "events.tsv"), lambda events: pd.concat([events, row]))


@pytest.mark.parametrize("estimator", ["glm", "psc", "rest-z"])
def test_start_time_moves_the_volumes(bids, estimator):
    expected = patterns(bids, estimator=estimator)
    edit_json(bids / "task-objects_bold.json", StartTime=1.5)
    shift_onsets(bids, lambda onsets: onsets + 1.5)
    assert_same_patterns(
        patterns(bids, estimator=estimator), expected, 0.15 if estimator == "glm" else 1e-4
    )


@pytest.mark.parametrize("stated", [1.0, 2000.0])
def test_the_sidecar_wins_over_the_header(bids, stated):
    expected, image = patterns(bids), nib.load(run_file(bids, "bold.nii.gz"))
    changed = nib.Nifti1Image(np.asarray(image.dataobj), image.affine)
    changed.header["pixdim"][4] = stated
    nib.save(changed, run_file(bids, "bold.nii.gz"))
    assert_same_patterns(patterns(bids), expected)


def test_each_run_uses_its_own_repetition_time_and_length(bids):
    expected = patterns(bids, estimator="rest-z")
    edit_image(run_file(bids, "bold.nii.gz"), lambda data: np.repeat(data, 2, axis=3))
    edit_json(run_file(bids, "bold.json"), RepetitionTime=1.0)
    found = patterns(bids, estimator="rest-z")
    assert [run.repetition_time for run in found.design.runs] == [1, 2, 2]
    assert_same_patterns(found, expected, 0.02)


def test_unsteady_volumes_are_excluded_without_shifting_the_clock(bids):
    expected = patterns(bids, derived=True)
    image = run_file(bids, f"{SPACE}_desc-preproc_bold.nii.gz", derived=True)
    edit_image(
        image, lambda data: data * np.where(np.arange(data.shape[3]) < 2, 9, 1).astype(np.float32)
    )
    assert_same_patterns(patterns(bids, derived=True), expected)
    assert (
        expected.design.runs[0].start_time
        == read_json(str(image).replace(".nii.gz", ".json"))["StartTime"]
    )


def test_volume_timing_is_used(bids):
    expected = patterns(bids, estimator="rest-z", dummy_scans=0)
    times = 2.0 * np.arange(expected.design.runs[0].volumes)
    edit_image(run_file(bids, "bold.nii.gz"), lambda data: np.delete(data, [2, 20], axis=3))
    edit_json(run_file(bids, "bold.json"), VolumeTiming=np.delete(times, [2, 20]).tolist())
    found = patterns(bids, estimator="rest-z")
    assert np.corrcoef(found.patterns[:5].ravel(), expected.patterns[:5].ravel())[0, 1] > 0.97
    assert found.design.runs[0].volumes == len(times) - 2 and len(patterns(bids).patterns) == 15


def test_a_negative_onset_is_modelled(bids):
    add_event(bids, -4, "early")
    found = patterns(bids)
    assert found.design.matrix[0, found.conditions.tolist().index("early")] > 0.1


@pytest.mark.parametrize("estimator", ["glm", "lss", "psc", "rest-z"])
def test_a_trial_whose_response_falls_after_the_run_is_dropped_and_counted(bids, estimator):
    add_event(bids, 2 * nib.load(run_file(bids, "bold.nii.gz")).shape[3] - 1, "late")
    found = patterns(bids, estimator=estimator)
    assert "late" not in found.conditions and "Dropped 1 trial" in found.notes[0]


def test_onsets_in_milliseconds_are_refused(bids):
    shift_onsets(bids, lambda onsets: onsets * 1000)
    with pytest.raises(DataError, match=r"(?s)run-01_events.*milliseconds.*run-03_events"):
        patterns(bids)


def test_a_missing_repetition_time_is_refused(bids):
    edit_json(bids / "task-objects_bold.json", RepetitionTime=None)
    with pytest.raises(DataError, match="needs a RepetitionTime"):
        patterns(bids)
