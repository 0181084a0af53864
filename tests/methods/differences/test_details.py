import numpy as np

from simspace.methods.differences.design import design_of
from simspace.methods.differences.details import locate_differences
from simspace.methods.differences.participants import relate
from simspace.methods.differences.shapes import Bias
from simspace.methods.inference import false_discovery
from tests.methods.differences.measuring import measured

PATIENTS = np.arange(30) >= 20


def located(matrices, variable=PATIENTS, n_threads=1):
    design = design_of(variable)
    flips = design.flips(199, 0)
    geometry = relate(matrices, Bias.NONE, design, flips, n_threads).geometry.test
    return locate_differences(matrices, Bias.NONE, design, flips, geometry, n_threads)


def noisier(rng, points):
    noise = np.outer(1 + 0.4 * PATIENTS, np.ones(points.shape[-2]))
    return measured(rng, np.broadcast_to(points, (30, *points.shape[-3:])), noise)


def test_the_one_pair_that_differs_is_found_with_its_direction(rng):
    matrices = noisier(rng, 0.3 * rng.normal(size=(3, 10, 3)))
    matrices[PATIENTS, 1, 0, 2] += 1.5
    matrices[PATIENTS, 1, 2, 0] += 1.5
    found = located(matrices).pairs.changes()
    assert np.argwhere(found.test.p_corrected <= 0.05).tolist() == [[1, 1]]
    assert (found.highest[1, 1], found.lowest[1, 1]) == (1, 0)
    np.testing.assert_array_equal(found.test.p_fdr, false_discovery(found.test.p_value))
    assert located(matrices, -1.0 * PATIENTS).pairs.changes().difference[1, 1] < 0


def test_an_axis_that_patients_lack_is_lowest_in_them(rng):
    points = np.linalg.qr(np.c_[np.ones(10), rng.normal(size=(10, 3))])[0][:, 1:] * [3, 2, 1]
    found = located(
        noisier(rng, (points * np.where(PATIENTS[:, None, None], [1, 0, 1], 1))[:, None])
    )
    assert found.axes.test.p_corrected[0, 1] <= 0.05 and found.axes.lowest[0, 1] == 1
    assert abs(np.corrcoef(found.coordinates[0, :, 1], points[:, 1])[0, 1]) > 0.9


def test_noise_alone_marks_neither_pairs_nor_axes_on_any_number_of_threads(rng):
    matrices = noisier(rng, 0.3 * rng.normal(size=(60, 8, 3)))
    found, threaded = located(matrices), located(matrices, n_threads=2)
    for changes in (found.pairs.changes(), found.axes):
        assert np.mean(changes.test.p_value <= 0.05) < 0.07
        assert changes.test.p_corrected.min() > 0.05
    np.testing.assert_array_equal(
        found.pairs.changes().test.p_corrected, threaded.pairs.changes().test.p_corrected
    )
