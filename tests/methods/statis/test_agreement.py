import numpy as np
import pytest

import simspace
from simspace.methods.inference.shared_orders import shared_orders
from simspace.methods.statis.agreement import mean_rv, outliers, typicality
from simspace.methods.symmetric import scalar_products
from tests.support import squared_distances


def test_someone_with_another_geometry_is_flagged(rng):
    points = rng.normal(size=(10, 4)) + 0.15 * rng.normal(size=(8, 10, 4))
    points[3] = rng.normal(size=(10, 4))
    assert np.flatnonzero(
        outliers(typicality(scalar_products(squared_distances(points))))
    ).tolist() == [3]


@pytest.mark.parametrize(("n_regions", "n"), [(1, 3), (16, 7), (70, 35)])
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_the_null_is_the_mean_rv_of_the_relabelled_matrices(rng, n_regions, n, precision):
    patterns = rng.normal(size=(3, n_regions, n, 9)).astype(precision)
    products, shared = patterns @ patterns.mT, shared_orders(rng, 5, 3, n)
    orders = shared.orders[np.arange(3), shared.choices]
    for order, found in zip(orders, mean_rv(products, shared, 2)[1:], strict=True):
        moved = np.array([own[:, at][:, :, at] for own, at in zip(products, order)])
        moved /= np.linalg.norm(moved, axis=(2, 3), keepdims=True)
        rv = np.einsum("grij,hrij->ghr", moved, moved)
        np.testing.assert_allclose(found, rv[np.triu_indices(3, 1)].mean(axis=0), atol=1e-6)


def test_classes_that_coincide_by_luck_are_nobodys_own_agreement(rng):
    classes = np.array([[rng.permutation([0, 0, 1, 1]) for _ in range(8)] for _ in range(100)])
    groups = (classes[..., None] != classes[..., None, :]).astype(float)
    p_values = [simspace.distatis(group, 99).participant_p_values for group in groups]
    assert np.mean(np.array(p_values) <= 0.05) < 0.08
