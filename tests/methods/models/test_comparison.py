import numpy as np
import pytest
import rsatoolbox
from scipy import stats

import simspace
from tests.support import labelled, squared_distances, upper

MEASURES = {
    "rho-a": "rho-a",
    "pearson": "corr",
    "spearman": "spearman",
    "tau-a": "tau-a",
    "whitened-cosine": "cosine_cov",
}
pytestmark = pytest.mark.filterwarnings("ignore")


def assert_fits_agree(data, models, measure):
    found, rdms = simspace.compare_models(data, models, measure), rsatoolbox.rdm.RDMs(data)
    expected = rsatoolbox.rdm.compare(rdms, rsatoolbox.rdm.RDMs(models), MEASURES[measure])
    np.testing.assert_allclose(found.fits[:, 0], expected, atol=1e-6)
    ceilings = rsatoolbox.inference.boot_noise_ceiling(rdms, MEASURES[measure])
    np.testing.assert_allclose(found.ceilings[0], ceilings, atol=1e-6)


@pytest.mark.parametrize("measure", MEASURES)
def test_fits_and_ceilings_with_ties_are_rsatoolboxs(rng, measure):
    points = rng.normal(size=(9, 3))
    data = squared_distances(points + rng.normal(size=(5, 9, 3))).round()
    assert_fits_agree(data, squared_distances(np.array([points, points > 0], float)), measure)


@pytest.mark.parametrize("measure", MEASURES)
def test_fits_and_ceilings_on_92_images_are_rsatoolboxs(real_data, measure):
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


@pytest.mark.parametrize("measure", MEASURES)
def test_a_region_that_nobody_has_gets_no_fit_and_joins_no_family(rng, measure):
    points = rng.normal(size=(2, 8, 3))
    data = squared_distances(points[0] + rng.normal(size=(7, 2, 8, 3)))
    data[:, 1] = np.nan
    found, alone = (
        simspace.compare_models(regions, squared_distances(points), measure, 99)
        for regions in (data, data[:, :1])
    )
    assert np.isnan(found.fits[:, 1]).all() and np.isfinite(found.fits[:, 0]).all()
    for test, expected in zip(every_test(found), every_test(alone)):
        assert set(test.reasons[1]) == {"no data"} and np.isnan(test.p_value[1]).all()
        np.testing.assert_allclose(test.p_fdr[:1], expected.p_fdr, rtol=1e-4)


def every_test(found):
    claims = (found.participants, found.generalised, found.difference_generalised)
    return [found.test, found.partial_test, found.difference_test, *(c.test for c in claims)]


def test_someone_who_lacks_a_region_is_left_out_of_it(rng):
    points = rng.normal(size=(2, 9, 3))
    data = squared_distances(points[0] + rng.normal(size=(8, 1, 9, 3)))
    lacking = np.concatenate([data, np.full_like(data[:1], np.nan)])
    found, expected = (
        simspace.compare_models(own, squared_distances(points), n_permutations=2000)
        for own in (lacking, data)
    )
    np.testing.assert_allclose(found.participants.lower, expected.participants.lower)
    np.testing.assert_allclose(
        found.generalised.standard_error, expected.generalised.standard_error, rtol=0.1
    )


def test_by_default_the_truth_beats_its_binary_caricature_and_stays_under_the_ceiling(rng):
    classes = np.eye(2)[np.repeat([0, 1], 6)]
    points = np.hstack([classes, 0.13 * rng.normal(size=(12, 4))])
    data = squared_distances(points + 0.2 * rng.normal(size=(20, 12, 6)))
    models = [squared_distances(points), squared_distances(classes)]
    found = simspace.compare_models(data, models)
    truth, binary = found.fits.mean(axis=(0, 1))
    assert binary < truth < found.ceilings[0, 1]
    truth, binary = simspace.compare_models(data, models, "spearman").fits.mean(axis=(0, 1))
    assert binary > truth


def test_two_classes_of_three_are_tested_over_participants_but_not_by_relabelling(rng):
    classes = np.eye(2)[np.repeat([0, 1], 3)]
    data = squared_distances(classes + 0.3 * rng.normal(size=(20, 6, 2)))
    found = simspace.compare_models(data, [squared_distances(classes)], n_permutations=199)
    assert found.participants.test.p_value.item() == 1 / 200
    assert "too few ways to relabel" in found.test.reasons.item()
    assert np.isnan(found.own_p_values).all()


def test_skewed_noise_that_ranks_take_for_a_model_is_not_significant(rng):
    """Two runs' products, without signal. Two conditions are noisier, and central in the model."""
    deviations = np.array([3, 3, 1, 1, 1, 1, 1, 1])[:, None]
    runs = deviations * rng.normal(size=(4, 60, 100, 8, 3))
    data = squared_distances(runs.sum(axis=0)) - squared_distances(runs).sum(axis=0)
    model = squared_distances(rng.normal(size=(8, 3)) / deviations**2)
    found = simspace.compare_models(data, [model], n_permutations=99)
    assert (stats.ttest_1samp(found.fits, 0, alternative="greater").pvalue <= 0.05).mean() > 0.25
    assert (found.participants.test.p_value <= 0.05).mean() <= 0.1


def test_the_whitened_cosine_of_equal_distances_is_no_evidence_for_a_model(rng):
    data = squared_distances(rng.normal(size=(12, 100, 8, 40)))
    model = squared_distances(rng.normal(size=(8, 3)))
    found = simspace.compare_models(data, [model], "whitened-cosine", 99)
    assert found.fits.min() > 0.2 and (found.participants.test.p_value <= 0.05).mean() <= 0.1


def test_participants_intervals_are_students(rng):
    points = rng.normal(size=(2, 8, 3))
    data = squared_distances(points[0] + rng.normal(size=(9, 8, 3)))
    found = simspace.compare_models(data, squared_distances(points))
    first, second = found.fits[:, 0].T
    for ours, values in (
        (found.participants, first),
        (found.difference_participants, first - second),
    ):
        expected = stats.ttest_1samp(values, 0).confidence_interval()
        assert (ours.lower[0, 0], ours.upper[0, 0]) == pytest.approx(expected)


def test_an_interval_ends_where_a_fit_must(rng):
    points = rng.normal(size=(8, 3))
    data = squared_distances(points + np.reshape([0, 0, 1], (3, 1, 1)) * rng.normal(size=(8, 3)))
    found = simspace.compare_models(data, [squared_distances(points)], "pearson")
    assert found.participants.upper[0, 0] == 1


def test_only_those_who_have_the_geometry_show_it_on_their_own(rng):
    points = rng.normal(size=(20, 12, 3))
    points[1] = points[0]
    data = squared_distances(points)
    p_values = simspace.compare_models(data, data[:1], n_permutations=999).own_p_values.ravel()
    assert p_values[:2].tolist() == [1 / 200] * 2 and 0.3 < p_values[2:].mean() < 0.7


def test_threads_change_nothing(rng):
    data = squared_distances(rng.normal(size=(6, 3, 9, 3)))
    one, two = (
        simspace.compare_models(data, data[0], n_permutations=200, n_threads=n) for n in (1, 2)
    )
    np.testing.assert_array_equal(one.generalised.lower, two.generalised.lower)


@pytest.mark.parametrize("sizes, n_distinct", [((2, 5), 21), ((4, 4), 35), ((1, 24), 25)])
@pytest.mark.parametrize("seed", [0, 1])
def test_own_tests_of_a_model_with_few_relabellings_are_exact(rng, sizes, n_distinct, seed):
    classes = np.eye(2)[np.repeat([0, 1], sizes)]
    data = squared_distances(classes + 0.05 * rng.normal(size=(6, *classes.shape)))
    models = [data[0], squared_distances(classes)]
    found = simspace.compare_models(data, models, n_permutations=99, seed=seed)
    np.testing.assert_allclose(found.own_p_values[:, 0, 1], 1 / n_distinct)
