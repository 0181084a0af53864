"""Distances between conditions' patterns, for many regions at once.

Arrays here start regions x voxels. Regions of unequal size are padded with voxels of zeros, and
`sizes` holds their true counts.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from simspace.errors import DataError
from simspace.methods.checks import checked_noise, checked_patterns, checked_regions
from simspace.methods.parallel import batches, in_parallel
from simspace.methods.similarity.cells import Cells, Trials, means_for
from simspace.methods.similarity.pooling import Pooling, gram
from simspace.methods.similarity.sampling import columns_of
from simspace.methods.similarity.whitening import FEWEST_SAMPLES, whitened_products
from simspace.settings import DISTANCES


def distances(
    patterns: ArrayLike,
    conditions: ArrayLike,
    runs: ArrayLike | None = None,
    distance: str = "correlation",
    noise: ArrayLike | None = None,
    regions: Mapping[Any, Any] | None = None,
    n_threads: int | None = None,
) -> NDArray:
    """`simspace.distances`, on plain arrays."""
    # Stored row by row, without which taking one region's columns would copy them all.
    values = checked_patterns(np.asarray(patterns, order="C"))
    labels = np.asarray(conditions)
    crossed = distance == "crossnobis"
    if distance not in DISTANCES or (crossed and runs is None):
        raise DataError(f"The distance must be one of {DISTANCES}; crossnobis also needs runs.")
    cells = Trials.all_of(labels, np.asarray(runs)).cells_for(distance)
    samples = checked_noise(noise, values.shape[1])
    if regions is None:
        by_region = [np.arange(values.shape[1])]
    else:
        by_region = checked_regions(regions, values.shape[1])
    found = in_parallel(
        lambda columns: region_distances(values, columns, cells, distance, samples),
        by_region,
        n_threads,
    )
    return found[0] if regions is None else np.array(found)


def region_distances(
    patterns: NDArray,
    columns: NDArray,
    cells: Cells,
    distance: str,
    noise: NDArray | None = None,
    precision: DTypeLike = np.float64,
) -> NDArray:
    """The distances in some columns of trials x voxels patterns and samples x voxels noise."""
    present = cells.present
    if not len(columns):
        return np.full((present.shape[1],) * 2, np.nan)

    def own(values: NDArray, part: slice) -> NDArray:
        return columns_of(values, columns[part]).astype(precision, copy=False)

    def means(part: slice) -> NDArray:
        return means_for(distance, cells, own(patterns, part))

    def products(rows: NDArray) -> NDArray:
        return _products(rows.reshape(1, -1, *present.shape), cells.pooling, distance)

    if distance == "crossnobis" and noise is not None and len(noise) >= FEWEST_SAMPLES:
        total = whitened_products(
            read=lambda part: (means(part).reshape(1, -1, present.size), own(noise, part)[None]),
            n_samples=len(noise),
            n_voxels=len(columns),
            products=products,
            at_once=cells.voxels_at_once,
        )
    else:
        parts = batches(len(columns), cells.voxels_at_once)
        level = 0.0
        if distance == "correlation":
            level = sum(means(part).sum(axis=0) for part in parts) / len(columns)
        total = np.zeros((1, present.shape[1], present.shape[1]))
        for part in parts:
            total += products(means(part) - level)
    return _from_products(total, np.array([len(columns)]), distance)[0]


def batch_distances(means: NDArray, pooling: Pooling, sizes: NDArray, distance: str) -> NDArray:
    """Regions x conditions x conditions, from regions x voxels x runs x conditions."""
    if distance != "correlation":
        return _from_products(_products(means, pooling, distance), sizes, distance)
    patterns = means[:, :, 0]
    levels = np.einsum("bvc->bc", patterns) / sizes.astype(means.dtype)[:, None]
    return _from_products((patterns - levels[:, None]).mT @ patterns, sizes, distance)


def _products(means: NDArray, pooling: Pooling, distance: str) -> NDArray:
    return pooling.cross_validated(means) if distance == "crossnobis" else gram(means[:, :, 0])


def _from_products(products: NDArray, sizes: NDArray, distance: str) -> NDArray:
    """Turn the products into distances, in place."""
    lengths = np.einsum("bii->bi", products).copy()
    if distance in ("correlation", "cosine"):
        scale = 1 / np.sqrt(np.where(lengths > 0, lengths, np.nan))
        products *= scale[:, :, None] * scale[:, None, :]
        np.subtract(1, products, out=products)
    else:
        products *= -2
        products += lengths[:, :, None] + lengths[:, None, :]
        products /= sizes.astype(products.dtype)[:, None, None]
    np.einsum("bii->bi", products)[:] = 0
    return products
