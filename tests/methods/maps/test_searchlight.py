import nibabel as nib
import numpy as np
import pytest
from nilearn.decoding import SearchLight
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut

import simspace
from simspace.methods.maps.spheres import JoinedSpheres
from simspace.simulation.anatomy import surface_brain
from simspace.simulation.options import Simulation
from simspace.values import LEFT
from tests.support import squared_distances, upper


@pytest.mark.filterwarnings("ignore")
def test_accuracy_agrees_with_nilearn_on_an_oblique_grid(rng):
    affine = np.array([[2, 0.3, 0, -5], [0, 2, 0, 3], [0, -0.4, 3, 1], [0, 0, 0, 1]])
    mask, data = rng.random((4, 4, 3)) < 0.7, rng.normal(size=(4, 4, 3, 18))
    labels, runs = np.arange(18) % 3, np.arange(18) // 6
    model = LogisticRegression(solver="newton-cg", tol=1e-10)
    peer = SearchLight(
        nib.Nifti1Image(mask.astype(np.uint8), affine),
        radius=3.5,
        estimator=model,
        cv=LeaveOneGroupOut(),
    )
    expected = peer.fit(nib.Nifti1Image(data, affine), labels, runs).scores_[mask]
    found = simspace.searchlight_accuracy(
        data[mask].T, labels, runs, simspace.spheres_in_volume(mask, affine, 3.5)
    )
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("radius", [7, 28])
def test_spheres_follow_the_surface(radius):
    space = surface_brain(Simulation()).space
    points, faces = space.points[LEFT], space.faces[LEFT]
    a, b = np.unique(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0).T
    graph = coo_array((np.linalg.norm(points[a] - points[b], axis=1), (a, b)), shape=(500, 500))
    spheres = simspace.spheres_on_surface(points, faces, radius)
    for members, lengths in zip(spheres.members(slice(0, 500)), dijkstra(graph, directed=False)):
        assert sorted(members[members >= 0]) == np.flatnonzero(lengths <= radius).tolist()
    joined = JoinedSpheres([spheres, spheres]).members(slice(499, 501))
    assert joined[0].max() < 500 <= joined[1][joined[1] >= 0].min()


def test_a_planted_blob_is_found_where_it_was_put(rng):
    mask = np.ones((9, 7, 6), bool)
    spheres = simspace.spheres_in_volume(mask, np.eye(4), 1.5)
    reach = np.linalg.norm(np.argwhere(mask) - [2, 3, 3], axis=1)
    blob = reach <= 1.5
    labels, runs = np.tile(range(6), 4), np.repeat(range(4), 6)
    geometry = rng.normal(size=(6, 3))
    people = [
        rng.normal(size=(24, mask.size))
        + np.where(blob, 2 * (geometry @ rng.normal(size=(3, mask.size)))[labels], 0)
        for _ in range(9)
    ]
    group = simspace.searchlight_group(people, labels, spheres, runs, "crossnobis", 999)
    accuracy = [simspace.searchlight_accuracy(own, labels, runs, spheres) for own in people]
    test = simspace.group_map_test(accuracy, spheres, 1 / 6, 199)
    for p_values in (group["agreement_p"], test.p_voxel, test.p_cluster):
        assert p_values[reach == 0] <= 0.01 and (p_values[reach > 4.5] > 0.01).all()
    centre = int(reach.argmin())
    members = spheres.members(slice(centre, centre + 1))[0]
    region = [simspace.distances(own[:, members], labels, runs, "crossnobis") for own in people]
    assert group["demoss"][centre] == simspace.demoss(region).accuracy
    assert group["agreement"][centre] == pytest.approx(
        (simspace.distatis(region).rv.sum() - 9) / 72, abs=1e-5
    )
    fits = simspace.searchlight_distances(
        people[0], labels, spheres, runs, "crossnobis", [region[0]], "pearson"
    )
    assert fits[centre, 0] == pytest.approx(1, abs=1e-5)


def test_two_people_with_two_conditions_agree_trivially_and_get_no_test(rng):
    spheres = simspace.spheres_in_volume(np.ones((4, 3, 2)), np.eye(4), 1.5)
    people = list(rng.normal(size=(2, 2, 24)))
    maps = simspace.searchlight_group(people, ["a", "b"], spheres, n_permutations=50)
    assert list(maps) == ["agreement"]
    np.testing.assert_allclose(maps["agreement"], 1, atol=1e-5)


def test_a_contrast_of_two_runs_is_the_weighted_sum_of_crossnobis_distances(rng):
    spheres = simspace.spheres_in_volume(np.ones((4, 3, 2)), np.eye(4), 1.5)
    labels, runs = np.tile(range(5), 2), np.repeat(range(2), 5)
    patterns, model = rng.normal(size=(10, 24)), squared_distances(rng.normal(size=(5, 2)))
    weights = upper(model) - upper(model).mean()
    expected = simspace.searchlight_distances(patterns, labels, spheres, runs, "crossnobis")
    found = simspace.searchlight_contrasts(patterns, labels, spheres, runs, [model], "pearson")
    np.testing.assert_allclose(found[:, 0], expected @ weights / np.linalg.norm(weights), atol=1e-5)


@pytest.mark.parametrize(("n_runs", "n_missing"), [(4, 0), (4, 2), (9, 0)])
def test_contrasts_of_uneven_noise_are_symmetric_about_zero(rng, n_runs, n_missing):
    spheres = simspace.spheres_in_volume(np.ones((40, 40, 10)), np.eye(4), 0.5)
    labels, runs = np.tile(range(6), n_runs)[n_missing:], np.repeat(range(n_runs), 6)[n_missing:]
    deviations = np.array([3, 3, 1, 1, 1, 1])[:, None]
    patterns = 100 + deviations[labels] * rng.normal(size=(len(labels), len(spheres)))
    model = [squared_distances(rng.normal(size=(6, 3)) / deviations**2)]
    fits = simspace.searchlight_distances(patterns, labels, spheres, runs, "crossnobis", model)
    contrasts = simspace.searchlight_contrasts(patterns, labels, spheres, runs, model)
    assert fits.mean() > 0.03
    assert np.mean(contrasts > 0) == pytest.approx(0.5, abs=0.015)
    low, high = np.quantile(contrasts, [0.05, 0.95])
    assert -low == pytest.approx(high, rel=0.1)
