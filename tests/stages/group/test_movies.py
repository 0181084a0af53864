"""From a movie's images to the group's results, by the command's stages."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from simspace import Settings
from simspace.errors import DataError, UsageError
from simspace.interfaces import DenoiseMovie
from simspace.io import archive
from simspace.stages.group.audience import open_audience
from simspace.stages.group.differences import find_differences
from simspace.stages.group.isc import inter_subject_correlation
from simspace.stages.group.movie_stack import stack_movies
from simspace.stages.group.statis import find_compromises
from simspace.stages.participant.movie import denoise_movie
from simspace.values import Regions, Run, Space

TR, VOLUMES, SHAPE = 2.0, 150, (4, 3, 2)
SETTINGS = Settings(movie=True, n_permutations=99)


@dataclass
class Cinema:
    """The first of two regions follows the film, and the second holds noise."""

    folder: Path
    rng: np.random.Generator
    files: list[str] = field(default_factory=list)

    def __post_init__(self):
        self.film = self.rng.normal(size=(2, VOLUMES, 24)) * (np.arange(24) < 12)

    def viewing(self, run=0):
        return self.film[run] + self.rng.normal(size=(VOLUMES, 24))

    def add(self, runs=None, *, shift=0.0, events="", confounds=None, settings=SETTINGS, **timing):
        who, affine, given = f"sub-{len(self.files) + 1}", np.eye(4), []
        affine[0, 3] = shift
        for label, values in (runs or {"1": self.viewing(0), "2": self.viewing(1)}).items():
            path = self.folder / f"{who}_task-x_run-{label}_bold.nii"
            volumes = (100 + values.T).reshape(*SHAPE, -1, order="F").astype(np.float32)
            nib.save(nib.Nifti1Image(volumes, affine), path)
            given.append(Run((str(path),), events, {"RepetitionTime": TR} | timing, confounds))
        space = Space({}, SHAPE, affine)
        regions = Regions(
            space, ("a", "b"), np.array([12, 12]), np.arange(24), np.ones(2), ("", "")
        )
        movie = denoise_movie(who, given, regions, settings, 1)
        self.files.append(str(archive.save(self.folder / f"{who}.npz", movie)))
        return movie

    def isc(self):
        return inter_subject_correlation(self.files, SETTINGS, 1)

    def stack(self):
        return stack_movies(self.files, self.folder, SETTINGS, 1)[0].stack

    def last_person(self):
        """Their correlation in the region that follows the film."""
        return self.isc().participants.query("region == 'a'").isc.iloc[-1]


@pytest.fixture
def cinema(tmp_path, rng):
    found = Cinema(tmp_path, rng)
    for _ in range(3):
        found.add()
    return found


WITH_THREE_OTHERS = pytest.approx(1 / np.sqrt(2 * (1 + 1 / 3)), abs=0.07)


def test_the_planted_correlation_is_found_where_it_is(cinema):
    cinema.add({"01": cinema.viewing(0), "002": cinema.viewing(1)})
    found = cinema.isc()
    assert found.isc.isc[0] == WITH_THREE_OTHERS
    assert (found.isc.p_corrected <= 0.05).tolist() == [True, False, True]
    assert (found.summary.maps["isc"].p_corrected <= 0.05).tolist() == [True] * 12 + [False] * 12


def test_a_lacking_run_leaves_the_other_in_its_place(cinema):
    cinema.add({"2": cinema.viewing(1)})
    assert cinema.last_person() == WITH_THREE_OTHERS
    assert "task-x_run-01 is missing for sub-4" in cinema.stack().notes[0]


def test_a_short_run_costs_the_others_nothing_and_shifts_no_later_run(cinema):
    lengths = open_audience(cinema.files).clock.lengths
    cinema.add({"1": cinema.viewing(0)[:90], "2": cinema.viewing(1)})
    assert open_audience(cinema.files).clock.lengths == lengths
    assert cinema.last_person() == WITH_THREE_OTHERS


def test_volumes_are_matched_by_their_start_time(cinema):
    cinema.add({"1": cinema.viewing(0)[4:]}, StartTime=4 * TR + 0.3)
    assert cinema.last_person() == WITH_THREE_OTHERS


def test_a_film_that_started_late_for_someone_is_found_by_its_event(tmp_path, rng):
    cinema = Cinema(tmp_path, rng)
    for delay in (0, 0, 0, 5):
        (events := tmp_path / "events.tsv").write_text(f"onset\tduration\n{TR * delay}\t280\n")
        cinema.add({"1": np.roll(cinema.viewing(), delay, axis=0)}, events=str(events))
    assert cinema.last_person() == WITH_THREE_OTHERS
    assert "+10 s in sub-4" in cinema.stack().notes[0]


def test_censored_volumes_shift_no_clock_and_leave_no_trace(cinema, tmp_path):
    values, moved = cinema.viewing(0), np.arange(VOLUMES) % 9 == 4
    values[moved] += 500
    table = pd.DataFrame({"framewise_displacement": 2.0 * moved})
    table.to_csv(tmp_path / "confounds.tsv", sep="\t", index=False)
    settings = Settings(movie=True, fd_threshold=1, dummy_scans=35)
    cinema.add({"1": values}, confounds=str(tmp_path / "confounds.tsv"), settings=settings)
    assert cinema.last_person() == WITH_THREE_OTHERS


def test_repeated_and_blank_volumes_are_left_out(cinema):
    values = cinema.viewing(0)
    values[60:80], values[100] = values[59], -100
    assert "Left out 21 volumes" in cinema.add({"1": values}).notes[-1]
    assert cinema.last_person() == WITH_THREE_OTHERS


def test_a_region_that_one_person_lacks_is_measured_in_the_others(cinema):
    cinema.add({"1": np.where(np.arange(24) < 12, np.nan, cinema.viewing(0))})
    found = cinema.isc()
    assert found.isc.n_participants.tolist() == [3, 4, 4]
    assert found.isc.p_corrected[0] <= 0.05
    assert "sub-4" in found.summary.notes[0]


def test_someone_on_another_grid_is_in_statis_but_not_in_isc(cinema):
    cinema.add(shift=20)
    summary = cinema.isc().summary
    assert len(summary.participants) == 3 and "sub-4" in summary.notes[0]
    assert len(cinema.stack().participants) == 4


def test_another_repetition_time_is_refused_by_name(cinema):
    cinema.add(RepetitionTime=1.5)
    with pytest.raises(DataError, match=r"sub-4_task-x_run-1_bold\.nii has a volume every 1\.5 s"):
        cinema.isc()


def test_responses_to_the_ends_of_the_scan_and_drift_pass_for_a_movie_only_untrimmed(tmp_path, rng):
    times = TR * np.arange(VOLUMES)
    shared = 3 * ((times < 40) + np.exp((times - times[-1]) / 15) + (times / times[-1]) ** 2)
    p_values = []
    for settings in (SETTINGS, Settings(movie=True, movie_trim=0)):
        cinema = Cinema(tmp_path, rng)
        for _ in range(6):
            cinema.add({"1": shared[:, None] + rng.normal(size=(VOLUMES, 24))}, settings=settings)
        p_values.append(cinema.isc().isc.p_corrected.min())
    assert p_values[0] > 0.05 >= p_values[1]


def test_statis_over_time_weighs_people_and_compares_groups(cinema, tmp_path):
    other = Cinema(tmp_path, cinema.rng, cinema.files)
    for viewers in (cinema, cinema, cinema, *[other] * 6):
        viewers.add()
    groups = {"participant_id": [f"sub-{i}" for i in range(1, 13)], "film": [*"a" * 6, *"b" * 6]}
    pd.DataFrame(groups).to_csv(table := tmp_path / "participants.tsv", sep="\t", index=False)
    stack = cinema.stack()
    statis = find_compromises(stack, [], SETTINGS, 1)
    assert statis.weights.weight.notna().all()
    for rows in (statis.weights, statis.axes):
        assert rows.filter(regex="^p_").isna().all(axis=None)
    settings = Settings(group_column="film", participants_file=table, n_permutations=199)
    tests = find_differences(stack, settings, 1).differences.query("test == 'geometry'")
    assert (tests.p_corrected <= 0.05).tolist()[:2] == [True, False]


@pytest.mark.parametrize("n_scenes", [0, 24])
def test_agreement_is_found_in_unrelated_voxels_but_not_in_slow_noise(tmp_path, rng, n_scenes):
    events = ""
    if n_scenes:  # their names are not in the order of time
        durations = rng.permutation(np.tile([4, 6, 14], n_scenes // 3))
        scenes = {"onset": 60 + np.cumsum(durations) - durations, "duration": durations}
        scenes["trial_type"] = [f"scene{number}" for number in rng.permutation(n_scenes)]
        pd.DataFrame(scenes).to_csv(events := str(tmp_path / "events.tsv"), sep="\t", index=False)
    cinema, film = Cinema(tmp_path, rng), rng.normal(size=(VOLUMES, 3))
    for _ in range(8):
        slow = lfilter([1], [1, -0.8], rng.normal(size=(VOLUMES, 24)), axis=0)
        loadings = rng.normal(size=(3, 24)) * (np.arange(24) < 12)
        cinema.add({"1": slow + 2 * film @ loadings}, events=events)
    quality = find_compromises(cinema.stack(), [], SETTINGS, 1).quality
    assert (quality.p_corrected <= 0.01).tolist()[:2] == [True, False]


@pytest.mark.parametrize("with_cosines", [False, True])
def test_a_short_run_keeps_a_response_that_is_faster_than_the_cutoff(tmp_path, rng, with_cosines):
    times, confounds = TR * np.arange(75), None
    if with_cosines:
        table = pd.DataFrame({f"cosine0{k}": np.cos(np.pi * (k + 1) * times / 150) for k in (0, 1)})
        table.to_csv(confounds := str(tmp_path / "confounds.tsv"), sep="\t", index=False)
    wave = np.sin(2 * np.pi * (times - 86) / 60)
    values = wave[:, None] + 0.01 * rng.normal(size=(75, 24))
    movie = Cinema(tmp_path, rng).add({"1": values}, confounds=confounds)
    kept = movie.runs[0].kept
    assert np.corrcoef(movie.series[0, kept], wave[kept])[0, 1] > 0.9


def test_scenes_are_the_conditions_and_their_patterns_follow_the_lag(tmp_path, rng):
    scenes = {"onset": 70 + 20 * np.arange(6), "duration": 20, "trial_type": [*"abcabd"]}
    pd.DataFrame(scenes).to_csv(events := tmp_path / "events.tsv", sep="\t", index=False)
    cinema, settings = Cinema(tmp_path, rng), Settings(movie=True, lag=20, drift_cutoff=0)
    cinema.film[0, 45:55] += 5 * (pattern := rng.normal(size=24))
    cinema.film[0, 75:85] += 5 * pattern
    cinema.film[0, 95:105] += 5 * pattern
    for _ in range(2):
        cinema.add({"1": cinema.viewing()}, events=str(events), settings=settings)
    stack = cinema.stack()
    assert (stack.over, stack.conditions) == ("scenes", tuple("abcd"))
    assert stack.dissimilarities[:, -1, 0, 3].max() < 0.2 < stack.dissimilarities[:, -1, 0, 1].min()


def _groups_over_scenes(folder, rng, durations, viewing):
    onsets = 60 + np.cumsum(durations) - durations
    scenes = pd.DataFrame({"onset": onsets, "duration": durations})
    scenes.to_csv(events := folder / "events.tsv", sep="\t", index=False)
    cinema, is_patient = Cinema(folder, rng), np.arange(16) >= 8
    for own in is_patient:
        cinema.add({"1": viewing(cinema.film, own)}, events=str(events))
    groups = {"participant_id": [f"sub-{i + 1}" for i in range(16)], "group": is_patient}
    pd.DataFrame(groups).to_csv(table := folder / "participants.tsv", sep="\t", index=False)
    settings = Settings(group_column="group", participants_file=table, n_permutations=199)
    return find_differences(cinema.stack(), settings, 1).differences.query("test == 'geometry'")


def test_over_scenes_another_film_is_a_difference_and_more_slow_noise_is_none(tmp_path, rng):
    shared = rng.normal(size=(VOLUMES, 24)) * (np.arange(24) >= 12)

    def viewing(film, is_patient):
        slow = lfilter([1], [1, -0.7], rng.normal(size=(VOLUMES, 24)), axis=0)
        return 3 * (film[int(is_patient)] + shared) + (1.5 if is_patient else 0.5) * slow

    tests = _groups_over_scenes(tmp_path, rng, np.tile([4, 4, 6, 20], 6), viewing)
    assert (tests.p_corrected <= 0.05).tolist()[:2] == [True, False]


def test_groups_are_not_tested_over_a_few_scenes(tmp_path, rng):
    tests = _groups_over_scenes(tmp_path, rng, np.full(6, 30), lambda film, _: rng.normal(film[0]))
    assert tests.p_value.isna().all()
    assert "under 10 scenes" in tests.note.iloc[0]


def test_options_for_trials_are_refused():
    with pytest.raises(UsageError, match="--estimator needs trials"):
        Settings(movie=True, estimator="lss")


def test_the_node_takes_a_single_run_s_tables_without_a_list(tmp_path):
    (table := tmp_path / "table.tsv").touch()
    inputs = DenoiseMovie(confounds_files=str(table), events_files=str(table)).inputs
    assert inputs.confounds_files == inputs.events_files == [str(table)]


def test_two_files_of_one_participant_are_refused(cinema):
    copy = shutil.copy(cinema.files[0], cinema.folder / "copy.npz")
    with pytest.raises(DataError, match="are both of sub-1"):
        open_audience([*cinema.files, str(copy)])
