"""Each estimator against a plain computation on the whole run."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import FirstLevelModel
from nilearn.interfaces.fmriprep import load_confounds_strategy
from scipy import signal, stats

from simspace.io.confounds import read_confounds
from simspace.methods.estimation.streaming import accumulate
from simspace.settings import Settings
from simspace.simulation.dataset import write_dataset
from simspace.simulation.options import Simulation
from simspace.stages.participant.cutting import cut_regions
from tests.support import SPACE, TINY, edit_json, patterns, run_file

pytestmark = pytest.mark.filterwarnings("ignore")


def first_run(bids, found):
    image, events = (
        nib.load(run_file(bids, "bold.nii.gz")),
        pd.read_csv(run_file(bids, "events.tsv"), sep="\t"),
    )
    data = image.get_fdata().reshape(-1, image.shape[3], order="F")[found.voxels.locations].T
    return data, events, 2.0 * np.arange(len(data))


def nilearn_patterns(image, events, found, names, start=0.0, **fit):
    """Effects over the residual deviation, for the analysed voxels."""
    mask = np.zeros(found.voxels.space.size, np.uint8)
    mask[found.voxels.locations] = 1
    times = 2.0 * np.arange(nib.load(image).shape[3])
    slow = pd.DataFrame({"line": times, "parabola": times**2, "decay": np.exp(-times / 15)})
    confounds = pd.concat([slow.apply(stats.zscore), fit.pop("confounds", None)], axis=1)
    model = FirstLevelModel(
        t_r=2,
        slice_time_ref=start / 2,
        hrf_model="spm",
        high_pass=1 / 128,
        signal_scaling=False,
        drift_model=None if fit else "cosine",
        mask_img=nib.Nifti1Image(found.voxels.space.volume(mask), found.voxels.space.affine),
    ).fit(image, events[["onset", "duration", "trial_type"]], confounds=confounds, **fit)
    noise = np.zeros(len(found.voxels.locations))
    for label, result in model.results_[0].items():
        noise[model.labels_[0] == label] = np.sqrt(result.dispersion)
    images = [model.compute_contrast(name, output_type="effect_size") for name in names]
    *effects, noise = (
        i.get_fdata().ravel("F")[found.voxels.locations]
        for i in (*images, model.masker_.inverse_transform(noise))
    )
    return effects / noise


def assert_agrees(found, expected):
    """A voxel on the edge of a bin of autocorrelation may fall into the next one."""
    errors = np.abs(found - expected) / expected.std()
    assert np.quantile(errors, 0.98) < 1e-4 and errors.max() < 0.05


@pytest.fixture(scope="module")
def rapid(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rapid") / "bids"
    write_dataset(
        folder, Simulation(**TINY | {"participants": 1, "design": "rapid", "repetitions": 4})
    )
    return folder


@pytest.mark.parametrize("estimator", ["glm", "lsa", "lss"])
def test_effects_agree_with_nilearn(rapid, estimator):
    found, image = patterns(rapid, estimator=estimator), run_file(rapid, "bold.nii.gz")
    events, ours = first_run(rapid, found)[1], found.patterns[found.runs == 0]
    if estimator == "glm":
        assert_agrees(ours, nilearn_patterns(image, events, found, found.conditions[:5].tolist()))
    elif estimator == "lsa":
        names = [f"trial{i:02d}" for i in range(len(events))]
        assert_agrees(ours, nilearn_patterns(image, events.assign(trial_type=names), found, names))
    else:
        # The noise model is shared by all trials here, and fitted for each trial by nilearn.
        for trial in (0, 7, 19):
            alone = events.assign(trial_type=np.where(events.index == trial, "this", "others"))
            assert (
                np.corrcoef(ours[trial], nilearn_patterns(image, alone, found, ["this"])[0])[0, 1]
                > 0.998
            )


def test_lss_is_exactly_the_separate_model_at_a_given_autocorrelation(rng):
    from simspace.methods.estimation.glm import Glm

    targets, nuisance, y = (
        rng.random((60, 70)),
        np.c_[np.ones(60), rng.normal(size=60)],
        rng.normal(size=(60, 1)),
    )
    glm = Glm(targets, nuisance, separate=True)
    effects = glm.fit(accumulate([y.astype(np.float32)], glm.operator, glm.weights))[0][:, 0]
    pooled = np.c_[targets.sum(axis=1), nuisance]
    left = (y - pooled @ np.linalg.lstsq(pooled, y)[0])[:, 0]
    whiten = np.eye(60) - int(100 * left[1:] @ left[:-1] / (left @ left) * 60 / 59) / 100 * np.eye(
        60, k=-1
    )
    designs = (np.c_[own, targets.sum(axis=1) - own, nuisance] for own in targets.T)
    np.testing.assert_allclose(
        effects, [np.linalg.lstsq(whiten @ x, whiten @ y)[0][0, 0] for x in designs], atol=1e-5
    )


def test_fmriprep_confounds_censoring_and_start_time_agree_with_nilearn(bids):
    found, image = (
        patterns(bids, derived=True, confounds="scrubbing"),
        run_file(bids, f"{SPACE}_desc-preproc_bold.nii.gz", derived=True),
    )
    confounds, kept = load_confounds_strategy(str(image), "scrubbing", demean=False)
    assert np.flatnonzero(found.design.kept[: len(confounds)]).tolist() == kept.tolist()
    assert 0 not in kept and len(kept) < len(confounds) - 2
    events = pd.read_csv(run_file(bids, "events.tsv"), sep="\t")
    confounds = stats.zscore(confounds.to_numpy())
    expected = nilearn_patterns(
        image,
        events,
        found,
        found.conditions[:5].tolist(),
        1.0,
        confounds=pd.DataFrame(confounds).add_prefix("c"),
        sample_masks=kept,
    )
    assert np.corrcoef(found.patterns[:5].ravel(), expected.ravel())[0, 1] > 0.9999


@pytest.mark.parametrize("strategy", ["simple", "compcor"])
def test_strategies_span_what_nilearn_loads(bids, strategy):
    path = run_file(bids, "desc-confounds_timeseries.tsv", derived=True)
    edit_json(
        path.with_suffix(".json"),
        **{f"a_comp_cor_0{i}": {"Mask": "combined" if i < 3 else "WM"} for i in range(5)},
    )
    theirs = load_confounds_strategy(
        str(run_file(bids, f"{SPACE}_desc-preproc_bold.nii.gz", derived=True)), strategy
    )[0]
    ours = read_confounds(path, strategy, None, len(theirs)).regressors
    assert ours.shape == theirs.shape
    assert (
        np.corrcoef(ours.T, theirs.T)[: len(ours.T), len(ours.T) :].max(axis=0) > 1 - 1e-6
    ).all()


@pytest.mark.parametrize("lag", [0, 3])
def test_rest_scores_follow_the_2012_recipe(bids, lag):
    found = patterns(bids, preset="raizada2012", lag=lag)
    data, events, times = first_run(bids, found)
    windows = np.array(
        [(times - lag >= onset) & (times - lag < onset + 8) for onset in events.onset]
    )
    data = signal.detrend(data, axis=0)
    z = (data - data[~windows.any(axis=0)].mean(axis=0)) / data[~windows.any(axis=0)].std(axis=0)
    np.testing.assert_allclose(
        found.patterns[:5], [z[window].mean(axis=0) for window in windows], atol=1e-4
    )
    np.testing.assert_allclose(
        found.estimation.volumes.within_trials[0],
        sum(z[w].var(axis=0) * w.sum() for w in windows),
        atol=1e-3,
    )
    assert cut_regions(found, None, Settings(select_voxels=30))[0].columns.size


def test_percent_change_follows_the_2011_recipe(bids):
    found = patterns(bids, preset="shinkareva2011")
    data, events, times = first_run(bids, found)
    n = len(times)
    drifts = np.c_[
        times, np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(int(4 * n / 190) + 1)) / n)
    ]
    data = data - drifts @ np.linalg.lstsq(drifts, data)[0] + data.mean(axis=0)
    rest = ~np.any([(times >= onset) & (times < onset + 8) for onset in events.onset], axis=0)
    change = [
        data[(times >= onset + 4) & (times < onset + 8)].mean(axis=0) / data[rest].mean(axis=0) - 1
        for onset in events.onset
    ]
    np.testing.assert_allclose(found.patterns[:5], stats.zscore(change, axis=1), atol=1e-4)


def test_sums_do_not_depend_on_how_the_run_is_cut_into_blocks(rng):
    data, operator = (
        (1000 + 10 * rng.normal(size=(50, 5000))).astype(np.float32),
        rng.normal(size=(3, 50)),
    )
    sums, y = (
        accumulate(np.array_split(data, 7), operator, np.zeros((0, 50))),
        data.astype(float) - data[0],
    )
    np.testing.assert_allclose(sums.products, operator @ y, atol=1e-3)
    np.testing.assert_allclose(sums.lagged, (y[1:] * y[:-1]).sum(axis=0), atol=0.05)
    np.testing.assert_allclose(sums.squares[0], (y**2).sum(axis=0), rtol=1e-5)
