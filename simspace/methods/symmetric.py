"""Symmetric matrices as vectors, and their statistics under many relabellings at once."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simspace.methods.parallel import batches, in_parallel

DOUBLE_UP_TO = 32
"""Relabellings of so few conditions can tie, and single precision would break the ties."""
_ENTRIES_PER_JOB = 1e6


class _Layout(NamedTuple):
    """The row, column and weight of each flattened entry, and the place of each matrix entry."""

    rows: NDArray
    columns: NDArray
    weights: NDArray
    place: NDArray


@lru_cache(maxsize=8)
def _layout(n: int) -> _Layout:
    rows, columns = np.triu_indices(n)
    place = np.empty((n, n), np.int32)
    place[rows, columns] = place[columns, rows] = np.arange(len(rows))
    return _Layout(rows, columns, np.where(rows == columns, 1.0, np.sqrt(2.0)), place)


@lru_cache(maxsize=8)
def _above(n: int) -> NDArray:
    return np.flatnonzero(~np.tri(n, dtype=bool))


def entry_places(n: int) -> NDArray:
    """Where `flatten` puts each entry of an n x n matrix."""
    return _layout(n).place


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


def reordered(matrices: NDArray, order: NDArray) -> NDArray:
    """These rows, and the same columns."""
    return matrices.take(order, axis=-2).take(order, axis=-1)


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


def relabelled_places(orders: NDArray, entries: slice = slice(None)) -> NDArray:
    """Where these entries of a relabelled, flattened matrix come from."""
    rows, columns, _, place = _layout(orders.shape[-1])
    starts = (len(place) * orders).take(rows[entries], axis=-1)
    return place.take(starts + orders.take(columns[entries], axis=-1))


def under_relabelling(
    vectors: NDArray,
    orders: NDArray,
    statistic: Callable[[NDArray], NDArray],
    n_threads: int | None = 1,
) -> NDArray:
    """A statistic of relabelled matrices, for each permutation.

    `vectors` is matrices x entries, from `flatten`, and `orders` permutations x conditions.
    `statistic` takes permutations x entries x matrices.
    """
    by_entry = np.ascontiguousarray(vectors.T)

    def run(batch: slice) -> NDArray:
        return statistic(by_entry.take(relabelled_places(orders[batch]), axis=0))

    results = in_parallel(run, batches(len(orders), _ENTRIES_PER_JOB / vectors.size), n_threads)
    return np.concatenate(results) if results else np.empty((0, len(vectors)))
