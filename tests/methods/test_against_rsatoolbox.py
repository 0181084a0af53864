import numpy as np
import pytest
import rsatoolbox
from rsatoolbox.util.searchlight import get_searchlight_RDMs
from scipy import stats

import simspace
from tests.support import QUICK, labelled, only, simspace_matrices, squared_distances, upper

MEASURES = {
    "pearson": "corr",
    "spearman": "spearman",
    "tau-a": "tau-a",
    "whitened-cosine": "cosine_cov",
}
pytestmark = pytest.mark.filterwarnings("ignore")


def dataset(rng, n_voxels):
    conditions, runs = np.tile(range(6), 4), np.repeat(range(4), 6)
    patterns = rng.normal(size=(6, n_voxels))[conditions] + rng.normal(3, size=(24, n_voxels))
    return (
        patterns,
        conditions,
        runs,
        rsatoolbox.data.Dataset(patterns, obs_descriptors={"c": conditions, "r": runs}),
    )


@pytest.mark.parametrize("distance", ["correlation", "euclidean"])
@pytest.mark.parametrize("n_voxels", [30, 5000])
def test_plain_distances(rng, distance, n_voxels):
    patterns, conditions, _, data = dataset(rng, n_voxels)
    expected = rsatoolbox.rdm.calc_rdm(data, distance, "c").get_matrices()[0]
    np.testing.assert_allclose(
        simspace.distances(patterns, conditions, distance=distance), expected, atol=1e-12
    )


def test_cosine_distance_is_scipys(rng):
    from scipy.spatial.distance import pdist

    patterns = rng.normal(1, size=(5, 9))
    np.testing.assert_allclose(
        upper(simspace.distances(patterns, range(5), distance="cosine")), pdist(patterns, "cosine")
    )


@pytest.mark.parametrize("n_voxels", [15, 55, 90, 2100])
def test_crossnobis_with_a_shrunk_covariance(rng, n_voxels):
    patterns, conditions, runs, data = dataset(rng, n_voxels)
    noise = rng.normal(size=(40, 5)) @ rng.normal(size=(5, n_voxels)) + rng.normal(
        size=(40, n_voxels)
    )
    precision = rsatoolbox.data.prec_from_residuals(noise, method="shrinkage_diag")
    expected = rsatoolbox.rdm.calc_rdm(data, "crossnobis", "c", precision, "r").get_matrices()[0]
    np.testing.assert_allclose(
        simspace.distances(patterns, conditions, runs, "crossnobis", noise), expected, atol=1e-9
    )


def test_crossnobis_is_unbiased_when_a_run_lacks_a_condition(rng):
    conditions, runs = np.array([0, 1, 2, 0, 1, 0, 1, 2]), np.array([0, 0, 0, 1, 1, 2, 2, 2])
    truth = rng.normal(size=(3, 640_000))
    patterns = (
        truth[conditions] + rng.normal(size=(8, 640_000)) + rng.normal(5, size=(3, 640_000))[runs]
    )
    found = simspace.distances(patterns, conditions, runs, "crossnobis")
    np.testing.assert_allclose(found, squared_distances(truth) / 640_000, atol=0.02)


def assert_fits_agree(data, models, measure):
    found, rdms = simspace.compare_models(data, models, measure), rsatoolbox.rdm.RDMs(data)
    expected = rsatoolbox.rdm.compare(rdms, rsatoolbox.rdm.RDMs(models), MEASURES[measure])
    np.testing.assert_allclose(found.fits[:, 0], expected, atol=1e-6)
    ceilings = rsatoolbox.inference.boot_noise_ceiling(rdms, MEASURES[measure])
    np.testing.assert_allclose(found.ceilings[0], ceilings, atol=1e-6)


@pytest.mark.parametrize("measure", MEASURES)
def test_fits_and_ceilings_with_ties(rng, measure):
    points = rng.normal(size=(9, 3))
    data = squared_distances(points + rng.normal(size=(5, 9, 3))).round()
    assert_fits_agree(data, squared_distances(np.array([points, points > 0], float)), measure)


@pytest.mark.parametrize("measure", MEASURES)
def test_fits_and_ceilings_on_92_images(real_data, measure):
    data, models = (
        np.array([labelled(p) for p in sorted(real_data.glob(f"kriegeskorte92/{f}/*.tsv"))])
        for f in ("human-it", "models")
    )
    assert_fits_agree(data, models, measure)


def test_partial_fits_are_correlations_of_residuals(rng):
    data, *models = squared_distances(rng.normal(size=(8, 3)) + rng.normal(size=(4, 8, 3)))
    others = np.column_stack([np.ones(28), *map(upper, models[1:])])
    left = [upper(m) - others @ np.linalg.lstsq(others, upper(m))[0] for m in (data, models[0])]
    found = simspace.compare_models([data], models, "pearson")
    assert found.partial_fits[0, 0, 0] == pytest.approx(stats.pearsonr(*left).statistic)


def test_searchlight_distances(rng):
    spheres = simspace.spheres_in_volume(np.ones((4, 4, 3)), np.eye(4), 1.5)
    patterns, conditions = rng.normal(2, size=(10, 48)), np.arange(10) % 5
    members = [row[row >= 0] for row in spheres.members(slice(0, 48))]
    expected = get_searchlight_RDMs(
        patterns, np.arange(48), members, conditions, "correlation", verbose=False
    )
    np.testing.assert_allclose(
        simspace.searchlight_distances(patterns, conditions, spheres),
        expected.dissimilarities,
        atol=1e-5,
    )


def test_the_export_loads_with_its_labels(rng, tmp_path, out):
    matrices, conditions = (
        squared_distances(rng.normal(size=(2, 2, 3, 4))),
        ["Gesicht ö", "b", "01"],
    )
    np.savez(
        tmp_path / "all.npz",
        matrices=matrices,
        conditions=conditions,
        regions=["V1", "IT"],
        participants=["sub-a", "sub-b"],
    )
    assert simspace_matrices(tmp_path / "all.npz", "-o", out, *QUICK) == 0
    loaded = rsatoolbox.rdm.load_rdm(str(only(out, "group/*.hdf5")))
    assert loaded.pattern_descriptors["condition"] == conditions
    np.testing.assert_allclose(
        loaded.subset("region", "IT").subset("participant", "sub-b").get_matrices()[0],
        matrices[1, 1],
    )
