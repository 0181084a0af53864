"""Symmetric matrices as vectors, and their sums under many relabellings at once."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from simspace.methods.parallel import batches, in_parallel


@lru_cache(maxsize=8)
def _layout(n: int) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    rows, columns = np.triu_indices(n)
    place = np.empty((n, n), np.int32)
    place[rows, columns] = place[columns, rows] = np.arange(len(rows))
    return rows, columns, np.where(rows == columns, 1.0, np.sqrt(2.0)), place


@lru_cache(maxsize=8)
def _above(n: int) -> NDArray:
    return np.flatnonzero(~np.tri(n, dtype=bool))


def entry_places(n: int) -> NDArray:
    """Where `flatten` puts each entry of an n x n matrix."""
    return _layout(n)[3]


def flatten(matrices: NDArray) -> NDArray:
    """One triangle with the diagonal, weighted so that dot products equal trace(A B)."""
    n = matrices.shape[-1]
    rows, columns, weights, _ = _layout(n)
    entries = matrices.reshape(*matrices.shape[:-2], n * n).take(rows * n + columns, axis=-1)
    return entries * weights.astype(entries.dtype)


def pairs(matrices: NDArray) -> NDArray:
    """The entries above the diagonal, row by row."""
    n = matrices.shape[-1]
    return matrices.reshape(*matrices.shape[:-2], n * n).take(_above(n), axis=-1)


def from_pairs(entries: NDArray, n: int) -> NDArray:
    """The inverse of `pairs`, with a zero diagonal."""
    matrices = np.zeros((*entries.shape[:-1], n, n), entries.dtype)
    matrices[..., ~np.tri(n, dtype=bool)] = entries
    return matrices + matrices.mT


def unit(vectors: NDArray) -> NDArray:
    """Scale the last axis to length 1. Zero vectors stay zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, np.finfo(vectors.dtype).tiny)


def scalar_products(dissimilarities: NDArray) -> NDArray:
    """-J D J / 2, for dissimilarities that are like squared distances."""
    means = dissimilarities.mean(axis=-1, keepdims=True)
    products = means + means.mT
    products -= dissimilarities
    products -= means.mean(axis=-2, keepdims=True)
    products /= 2
    return products


def relabelled_places(orders: NDArray) -> NDArray:
    """Where each entry of a relabelled, flattened matrix comes from."""
    rows, columns, _, place = _layout(orders.shape[-1])
    return place[orders[..., rows], orders[..., columns]]


def under_relabelling(
    vectors: NDArray,
    orders: NDArray,
    statistic: Callable[[NDArray], NDArray],
    n_threads: int | None = 1,
) -> NDArray:
    """A statistic of the sum of everyone's relabelled matrices, for each permutation.

    `vectors` is participants x regions x entries, from `flatten`; `orders` is permutations x
    participants x conditions. `statistic` takes permutations x entries x regions. One sparse
    product relabels and sums every region at once.
    """
    from scipy.sparse import csr_array

    n_participants, n_regions, n_entries = vectors.shape
    stacked = np.ascontiguousarray(vectors.mT).reshape(-1, n_regions)
    offsets = (np.arange(n_participants, dtype=np.int32) * n_entries)[:, None]

    def run(batch: slice) -> NDArray:
        sources = (relabelled_places(orders[batch]) + offsets).mT.ravel()
        factors = np.ones(len(sources), stacked.dtype)

        starts = np.arange(0, len(sources) + 1, n_participants, dtype=np.int32)
        picker = csr_array((factors, sources, starts), shape=(len(starts) - 1, len(stacked)))
        return statistic((picker @ stacked).reshape(-1, n_entries, n_regions))

    size = 1e6 / (n_entries * max(n_participants, n_regions))
    results = in_parallel(run, batches(len(orders), size), n_threads)
    return np.concatenate(results) if results else np.empty((0, n_regions))
