"""Whether each person's space is the same in two sessions."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.lazy_matrices import LazyMatrices, region_pieces
from simspace.methods.checks import check_permutations
from simspace.methods.differences.effect import Effect
from simspace.methods.differences.vectors import by_region, correlation_vectors
from simspace.methods.inference import log_relabellings, relabellings, significance, too_few
from simspace.methods.inference.uneven_noise import agreement_spread
from simspace.methods.symmetric import under_relabelling


def session_reliability(
    first: ArrayLike,
    second: ArrayLike,
    n_permutations: int = 1000,
    seed: int = 0,
    noise: NDArray | None = None,
    n_threads: int | None = 1,
) -> Effect:
    """`simspace.session_reliability`, on plain arrays."""
    check_permutations(n_permutations)
    earlier, later = (m if isinstance(m, LazyMatrices) else by_region(m) for m in (first, second))
    n_participants, n_regions, n_conditions, _ = earlier.shape
    present = np.zeros((n_participants, n_regions), bool)
    correlations = np.zeros((n_participants, n_regions))
    null = np.zeros((n_permutations, n_regions))
    rng = np.random.default_rng(seed)
    for g in range(n_participants):
        orders = relabellings(rng, n_permutations, n_conditions)
        for part in region_pieces((n_regions, 1, n_conditions * (n_conditions + 1) // 2)):
            moved, fixed = (correlation_vectors(m[g, part][None])[0] for m in (earlier, later))
            present[g, part] = moved.any(axis=1) & fixed.any(axis=1)
            correlations[g, part] = np.einsum("re,re->r", moved, fixed)
            null[:, part] += under_relabelling(moved, orders, partial(_products, fixed), n_threads)
    reasons = too_few(present.sum(axis=0) * log_relabellings(n_conditions), "conditions")
    test = significance(correlations.sum(axis=0), null, reasons, agreement_spread(noise))
    return Effect(np.where(present, correlations, np.nan), test)


def _products(fixed: NDArray, relabelled: NDArray) -> NDArray:
    return np.einsum("per,re->pr", relabelled, fixed)
