"""Whether two regions hold the same space."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from simspace.lazy_matrices import MatrixStack, empty_beside, region_pieces
from simspace.methods.checks import check_permutations
from simspace.methods.differences.effect import Effect
from simspace.methods.differences.vectors import correlation_vectors
from simspace.methods.inference import (
    log_relabellings,
    significance,
    too_few,
    untested,
)
from simspace.methods.inference.shared_orders import shared_orders
from simspace.methods.inference.uneven_noise import agreement_spread
from simspace.methods.parallel import batches, in_parallel
from simspace.methods.symmetric import DOUBLE_UP_TO, relabelled_places

_LARGEST_NULL = 2e7
"""Permutations times pairs of regions, all of which are held in memory."""
_BLOCK_VALUES = 5e6
"""Regions are compared block against block, and a block's vectors have this many values."""
_MOST_REGIONS = 32
"""In a block, whose products under all pairs of orders are held at once."""
_ENTRIES_AT_ONCE = 1024


def compare_regions(
    matrices: MatrixStack,
    n_permutations: int = 1000,
    seed: int = 0,
    n_threads: int | None = None,
    noise: NDArray | None = None,
    compared: Sequence[int] | None = None,
) -> Effect:
    """`simspace.compare_regions`, on plain arrays, and on all of their regions or those given."""
    check_permutations(n_permutations)
    z = _vectors(matrices, np.arange(matrices.shape[1]) if compared is None else np.array(compared))
    n_regions, n_conditions = z.shape[1], matrices.shape[-1]
    rows, columns = np.triu_indices(n_regions, 1)
    is_tested = n_permutations * len(rows) <= _LARGEST_NULL
    n_draws = n_permutations if is_tested else 0
    shared = shared_orders(np.random.default_rng(seed), n_draws, 2, n_conditions)
    drawn = np.r_[0, shared.choices @ (shared.orders.shape[1], 1)]
    size = np.empty((n_regions, n_regions))
    statistics = np.empty((1 + n_draws, n_regions, n_regions), np.float32)
    blocks = batches(n_regions, min(_MOST_REGIONS, _BLOCK_VALUES / z.shape[-1]))
    for first, second in combinations_with_replacement(blocks, 2):
        size[first, second], ours, theirs = _across_people(z, first, second)
        size[second, first] = size[first, second].T
        statistics[:, first, second] = _between_halves(ours, theirs, shared.orders, n_threads)[
            drawn
        ]
        del ours, theirs
    if not is_tested:
        return Effect(size, untested(len(rows), "too many pairs of regions to test"))
    statistics = statistics[:, rows, columns]
    observed = np.where(np.isnan(size[rows, columns]), np.nan, statistics[0])
    reasons = too_few(log_relabellings(n_conditions), "conditions")
    return Effect(size, significance(observed, statistics[1:], reasons, agreement_spread(noise)))


def _vectors(matrices: MatrixStack, regions: NDArray) -> MatrixStack:
    """Participants x regions x 1 x entries."""
    n_participants, _, n, _ = matrices.shape
    precision = np.float64 if n <= DOUBLE_UP_TO else np.float32
    z = empty_beside(matrices, (n_participants, len(regions), 1, n * (n + 1) // 2), precision)
    for g in range(n_participants):
        for part in region_pieces((len(regions), n, n)):
            z[g, part] = correlation_vectors(matrices[g, regions[part]][None])[0, :, None]
    return z


def _across_people(z: MatrixStack, first: slice, second: slice) -> tuple[NDArray, NDArray, NDArray]:
    """Two blocks of regions' mean correlations, over all pairs of different participants.

    Each block's sums over the even and over the odd participants come with them.
    """
    n_first, n_second = first.stop - first.start, second.stop - second.start
    ours = np.zeros((2, n_first, z.shape[-1]), z.dtype)
    theirs = np.zeros((2, n_second, z.shape[-1]), z.dtype)
    within = np.zeros((n_first, n_second))
    has_first, has_second = np.zeros((len(z), n_first)), np.zeros((len(z), n_second))
    for g in range(len(z)):
        own, other = z[g, first][:, 0], z[g, second][:, 0]
        ours[g % 2] += own
        theirs[g % 2] += other
        within += own @ other.T
        has_first[g], has_second[g] = own.any(axis=1), other.any(axis=1)
    counts = np.outer(has_first.sum(axis=0), has_second.sum(axis=0)) - has_first.T @ has_second
    total = sum(half @ other.T for half in ours for other in theirs)
    return (total - within) / np.where(counts, counts, np.nan), ours, theirs


def _between_halves(
    ours: NDArray, theirs: NDArray, orders: NDArray, n_threads: int | None
) -> NDArray:
    """Ours against theirs in the other half of the group, under each pair of the two sides' orders.

    Gives pairs of orders x our regions x theirs. One product of matrices serves all the pairs.
    """
    n_orders, n_entries = orders.shape[1], ours.shape[-1]
    sides = [np.ascontiguousarray(side.mT, np.float32) for side in (ours, theirs[::-1])]
    n_ours, n_theirs = ours.shape[1], theirs.shape[1]

    def products(half: int) -> NDArray:
        total = np.zeros((n_orders * n_ours, n_orders * n_theirs), np.float32)
        for entries in batches(n_entries, _ENTRIES_AT_ONCE):
            places = relabelled_places(orders, entries).mT
            left, right = (side[half].take(own, axis=0) for side, own in zip(sides, places))
            total += left.reshape(len(left), -1).T @ right.reshape(len(right), -1)
        return total

    total = np.sum(in_parallel(products, range(2), n_threads), axis=0)
    by_orders = total.reshape(n_orders, n_ours, n_orders, n_theirs).swapaxes(1, 2)
    return by_orders.reshape(-1, n_ours, n_theirs)
