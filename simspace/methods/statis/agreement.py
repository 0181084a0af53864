"""Tests of a compromise."""

import numpy as np
from numpy.typing import NDArray

from simspace.lazy_matrices import MatrixStack
from simspace.methods.inference import (
    ALPHA,
    Significance,
    log_relabellings,
    relabellings,
    sign_flips,
    significance,
    too_few,
)
from simspace.methods.inference.shared_orders import SharedOrders, shared_orders
from simspace.methods.inference.uneven_noise import agreement_spread
from simspace.methods.parallel import batches, in_parallel
from simspace.methods.symmetric import DOUBLE_UP_TO, flatten, pairs, relabelled_places, unit

_VALUES_PER_JOB = 2e5
"""Of everyone's matrices: enough to hide Python's overhead, and few enough for threads to share."""
_MOST_QUALITY_DRAWS = 100
_FEWEST_QUALITY_DRAWS = 10
_QUALITY_ENTRIES = 2e6
"""Entries to relabel in all. The quality of large matrices hardly varies between draws."""
_ENTRIES_AT_ONCE = 2**21
_ROUNDING = 1e-9
FEWEST_FOR_SPREAD = 4
"""Participants from whom the spread between people can be estimated."""
_LARGEST_CORRELATION = 0.999999
"""Fisher's z is infinite at 1."""
_LEAST_VARIANCE = 1e-6
_OUTLIER_ALPHA = ALPHA / 5
"""Stricter than `ALPHA`, because the correlations are neither normal nor independent."""


def mean_rv(products: MatrixStack, shared: SharedOrders, n_threads: int | None = 1) -> NDArray:
    """The mean RV coefficient between participants: as observed, then under each relabelling.

    `products` is participants x regions x conditions x conditions, with NaN for missing regions.
    """
    return _mean_rv(products, shared, n_threads)[0]


def _mean_rv(
    products: MatrixStack, shared: SharedOrders, n_threads: int | None
) -> tuple[NDArray, NDArray]:
    """And how many participants have each region."""
    n_participants, n_regions, n_conditions, _ = products.shape
    precision = products.dtype if n_conditions <= DOUBLE_UP_TO else np.float32
    lengths, n = np.empty((1 + len(shared), n_regions)), np.empty(n_regions, int)

    def fill(regions: slice) -> None:
        vectors = unit(np.nan_to_num(flatten(products[:, regions]), copy=False))
        total = vectors.sum(axis=0)
        n[regions] = vectors.any(axis=2).sum(axis=0)
        lengths[0, regions] = np.vecdot(total, total)
        if len(shared):
            from simspace.methods.statis.relabelled_sums import squared_lengths

            lengths[1:, regions] = squared_lengths(vectors.astype(precision, copy=False), shared)

    size = _VALUES_PER_JOB / (n_participants * n_conditions**2)
    in_parallel(fill, batches(n_regions, size), n_threads)
    return (lengths - n) / np.where(n > 1, n * (n - 1), np.nan), n


def agreement_test(
    products: MatrixStack,
    n_permutations: int,
    seed: int,
    n_threads: int | None = None,
    noise: NDArray | None = None,
    widening: float = 1.0,
) -> tuple[NDArray, Significance]:
    """Each region's mean RV coefficient, against relabelling each participant's conditions."""
    n_participants, _, n_conditions, _ = products.shape
    rng = np.random.default_rng(seed)
    shared = shared_orders(rng, n_permutations, n_participants, n_conditions)
    values, present = _mean_rv(products, shared, n_threads)
    log_distinct = (present - 1) * log_relabellings(n_conditions)
    reasons = too_few(log_distinct, "participants or conditions")
    spread = widening * agreement_spread(noise)
    return values[0], significance(values[0], values[1:], reasons, spread)


def null_quality(products: NDArray, n_permutations: int, seed: int) -> float:
    """The mean quality of the compromise when each participant's conditions are relabelled."""
    vectors = unit(flatten(products))
    affordable = max(_FEWEST_QUALITY_DRAWS, int(_QUALITY_ENTRIES / vectors.size))
    n_draws = min(n_permutations, _MOST_QUALITY_DRAWS, affordable)
    draws = relabellings(np.random.default_rng(seed), n_draws, *products.shape[:2])
    n_batches = min(n_draws, 1 + n_draws * vectors.size // _ENTRIES_AT_ONCE)
    starts = vectors.shape[1] * np.arange(len(vectors))[:, None]
    total = 0.0
    for orders in np.array_split(draws, n_batches):
        null = vectors.take(relabelled_places(orders) + starts)
        gram = null @ null.mT if null.shape[1] <= null.shape[2] else null.mT @ null
        total += np.linalg.eigvalsh(gram)[:, -1].sum()
    return total / n_draws / len(vectors)


def axis_tests(
    products: NDArray, coordinates: NDArray, agreement_p: float, n_permutations: int, seed: int
) -> NDArray:
    """Test the compromise's axes in turn, and stop at the first that is not significant.

    The statistic is the largest eigenvalue of the participants' sum, outside the earlier axes.
    For the first axis the null relabels conditions; for later ones it permutes and reflects a
    basis of the space that is left. No axis gets a smaller p than a test before it.

    A null that still holds the earlier axes is the stricter, so an axis beyond all of its draws
    needs none of its own. Drawing stops once an axis can no longer be significant.
    """
    from simspace.methods.statis.eigenvalue_null import reached

    rng = np.random.default_rng(seed)
    n_participants, n = products.shape[:2]
    centred = np.abs(products.sum(axis=1)).max() < _ROUNDING * np.abs(products).max()
    # Centred matrices have nothing along the constant direction, so it is known like an axis.
    constant = np.ones((n, 1)) if centred else np.empty((n, 0))
    n_testable = min(coordinates.shape[1], max(1, n - constant.shape[1] - 1))
    directions = unit(coordinates[:, :n_testable].T).T
    enough = int(ALPHA * (1 + n_permutations)) + 1
    p_values = np.full(coordinates.shape[1], np.nan)
    p, axis = agreement_p, 0
    while axis < n_testable and p <= ALPHA:
        later = directions[:, axis + 1 :]
        if axis == 0:
            rest, size = products, n
            signs = np.ones((n_permutations, n_participants, n), np.int8)
        else:
            known = np.hstack([constant, coordinates[:, :axis]])
            size = n - known.shape[1]
            basis = np.linalg.qr(np.hstack([known, rng.normal(size=(n, size))]))[0][:, -size:]
            rest, later = basis.T @ products @ basis, basis.T @ later
            signs = sign_flips(rng, n_permutations, n_participants, size)
        rest = unit(rest.reshape(n_participants, -1)).reshape(rest.shape)
        total = rest.sum(axis=0)
        levels = [np.linalg.eigvalsh(total)[-1], *np.einsum("ia,ia->a", later, total @ later)]
        orders = relabellings(rng, n_permutations, n_participants, size)
        null = reached(rest, orders, signs, np.minimum.accumulate(levels) - _ROUNDING, enough)
        p = max(p, (1 + null.n_reaching) / (1 + null.n_draws))
        n_settled = max(null.n_clear, 1)
        p_values[axis : axis + n_settled] = p
        axis += n_settled
    return p_values


def typicality(products: NDArray) -> NDArray:
    """Each participant's correlation with the others' mean, over the distances between pairs."""
    lengths = np.einsum("gii->gi", products)
    distances = pairs(lengths[:, :, None] + lengths[:, None, :] - 2 * products)
    z = unit(distances - distances.mean(axis=1, keepdims=True))
    return np.einsum("ge,ge->g", z, unit(z.sum(axis=0) - z))


def outliers(correlations: NDArray) -> NDArray:
    """Participants far less typical than the rest (studentised, Bonferroni), from four up."""
    from scipy.special import stdtr

    n = len(correlations)
    if n < FEWEST_FOR_SPREAD:
        return np.zeros(n, bool)
    z = np.arctanh(np.clip(correlations, -_LARGEST_CORRELATION, _LARGEST_CORRELATION))
    others = (z.sum() - z) / (n - 1)
    variance = ((z**2).sum() - z**2 - (n - 1) * others**2) / (n - 2)
    t = (z - others) / np.sqrt(np.maximum(variance, _LEAST_VARIANCE) * n / (n - 1))
    return stdtr(n - 2, t) * n <= _OUTLIER_ALPHA
