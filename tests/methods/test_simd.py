import numpy as np
import pytest
from numba import njit

from simspace.methods.simd import filled, load, store, summed, vector_rows, where_greater


@njit
def clipped_sum(rows, out):
    total = filled(rows, 1)
    for at in range(rows.shape[1]):
        total += load(rows, (1, at)) * load(rows, (0, at)) - 2
    store(out, (1,), where_greater(total, 0, total, -5))
    return summed(total)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_vectors_compute_as_arrays_do(rng, precision):
    rows, out = vector_rows((2, 3), precision), vector_rows((3,), precision)
    rows[:] = rng.integers(-4, 5, rows.shape)
    total = 1 + (rows[0] * rows[1] - 2).sum(axis=0)
    assert clipped_sum(rows, out) == total.sum()
    np.testing.assert_array_equal(out[1], np.where(total > 0, total, -5))
    assert not out[[0, 2]].any()
