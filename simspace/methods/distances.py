"""Distances between conditions' patterns, for many regions at once.

Arrays here start regions x voxels. Regions of unequal size are padded with voxels of zeros, and
`sizes` holds their true counts.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.errors import DataError
from simspace.methods.checks import checked_patterns, checked_regions
from simspace.methods.parallel import batches, in_parallel
from simspace.settings import DISTANCES


def distances(
    patterns: ArrayLike,
    conditions: ArrayLike,
    runs: ArrayLike | None = None,
    distance: str = "correlation",
    noise: ArrayLike | None = None,
    regions: Mapping[str, ArrayLike] | None = None,
    n_threads: int | None = None,
) -> NDArray:
    """The distances between conditions, in sorted order, from trials x voxels patterns.

    "correlation" is 1 - r and "cosine" 1 - cos. "euclidean" and "crossnobis" are squared, and
    divided by the number of voxels. Crossnobis needs `runs`, and whitens by the shrunk covariance
    of any `noise`, which is samples x voxels. Given `regions`, which maps names to columns, the
    result has a matrix for each.

    >>> distances([[0.0, 0.0], [2.0, 2.0]], ["a", "b"], distance="euclidean").tolist()
    [[0.0, 4.0], [4.0, 0.0]]
    """
    values = checked_patterns(patterns).astype(np.float64)
    crossed = distance == "crossnobis"
    if distance not in DISTANCES or (crossed and runs is None):
        raise DataError(f"The distance must be one of {DISTANCES}; crossnobis also needs runs.")
    labels = np.asarray(conditions)
    folds = np.asarray(runs) if crossed else np.zeros(len(labels))
    if not len(values) == len(labels) == len(folds):
        raise DataError("Give one condition, and one run, for each row of the patterns.")
    means, present = run_means(values, labels, folds)
    if crossed and (present.sum(axis=0) < 2).any():
        raise DataError("Crossnobis needs every condition in at least two runs.")
    samples = None if noise is None else checked_patterns(noise, "The noise samples")
    if samples is not None and samples.shape[1] != values.shape[1]:
        raise DataError("The noise samples and the patterns must have the same voxels.")

    def one(columns: NDArray | slice) -> NDArray:
        return region_distances(
            means[columns], present, distance, None if samples is None else samples[:, columns]
        )

    if regions is None:
        return in_parallel(one, [slice(None)])[0]
    return np.array(in_parallel(one, checked_regions(regions, values.shape[1]), n_threads))


def run_means(patterns: NDArray, conditions: NDArray, runs: NDArray) -> tuple[NDArray, NDArray]:
    """Voxels x runs x conditions means, zero where absent, and runs x conditions presence."""
    from scipy.sparse import csr_array

    condition, run = (np.unique(codes, return_inverse=True)[1] for codes in (conditions, runs))
    shape = (run.max() + 1, condition.max() + 1)
    cell = run * shape[1] + condition
    counts = np.bincount(cell, minlength=shape[0] * shape[1])
    shares = (1 / counts[cell]).astype(patterns.dtype)
    averager = csr_array((shares, (cell, np.arange(len(cell)))), (len(counts), len(cell)))
    means = np.ascontiguousarray((averager @ patterns).T)
    return means.reshape(-1, *shape), counts.reshape(shape) > 0


def region_distances(
    means: NDArray, present: NDArray, distance: str, noise: NDArray | None = None
) -> NDArray:
    """One region's distances, from `run_means` and any samples x voxels of noise."""
    if not len(means):
        return np.full((present.shape[1],) * 2, np.nan)
    means, sizes = without_offset(means, present, distance), np.array([len(means)])
    if distance == "crossnobis" and noise is not None and len(noise) > 2:
        whitened = precision_times(noise, means.reshape(len(means), -1)).reshape(means.shape)
        return batch_distances(means[None], present, sizes, distance, whitened[None])[0]
    return batch_distances(means[None], present, sizes, distance)[0]


def without_offset(means: NDArray, present: NDArray, distance: str) -> NDArray:
    """Remove an offset that the distance ignores, before it can swamp single precision."""
    if distance == "cosine":
        return means
    if distance == "correlation":
        return means - means.mean(axis=0)
    offset = means.sum(axis=(1, 2), keepdims=True) / int(present.sum())
    return means - offset * present


def batch_distances(
    means: NDArray, present: NDArray, sizes: NDArray, distance: str, whitened: NDArray | None = None
) -> NDArray:
    """Regions x conditions x conditions, from regions x voxels x runs x conditions.

    Only crossnobis uses more than one run. `whitened` is the means times the noise precision.
    """
    sizes = sizes.astype(means.dtype)[:, None, None]
    if distance == "crossnobis":
        # The product of the means, less the share that the runs' own noise adds to it. With every
        # condition in every run, this is the mean product over pairs of different runs.
        seen = present.astype(means.dtype)
        centres, residuals = _about_their_means(means, seen)
        other, other_residuals = (
            (centres.copy(), residuals.copy())
            if whitened is None
            else _about_their_means(whitened, seen)
        )
        gram = centres.mT @ other - _noise_share(residuals, other_residuals, seen)
    else:
        patterns = means[:, :, 0]
        left = patterns.copy()  # NumPy takes a slower route for a product with its own transpose
        if distance == "correlation":
            left -= np.einsum("bvc->bc", patterns)[:, None] / sizes
        gram = left.mT @ patterns
    lengths = np.einsum("bii->bi", gram).copy()
    if distance in ("correlation", "cosine"):
        scale = 1 / np.sqrt(np.where(lengths > 0, lengths, np.nan))
        gram *= scale[:, :, None] * scale[:, None, :]
        result = np.subtract(1, gram, out=gram)
    else:
        result = (lengths[:, :, None] + lengths[:, None, :] - gram - gram.mT) / sizes
    np.einsum("bii->bi", result)[:] = 0
    return result


def condition_noise(means: NDArray, present: NDArray) -> NDArray:
    """The covariance of the noise in the conditions' means, averaged over the voxels."""
    seen = present.astype(np.float64)
    residuals = _about_their_means(means[None], seen)[1]
    return _noise_share(residuals, residuals, seen)[0] / residuals.shape[1]


def _noise_share(residuals: NDArray, others: NDArray, seen: NDArray) -> NDArray:
    shape, counts = (len(residuals), -1, seen.shape[1]), seen.sum(axis=0)
    scatter = residuals.reshape(shape).mT @ others.reshape(shape)
    return scatter / np.maximum(np.outer(counts - 1, counts - 1) + seen.T @ seen - 1, 1)


def _about_their_means(means: NDArray, seen: NDArray) -> tuple[NDArray, NDArray]:
    centres = np.einsum("bvrc->bvc", means) / seen.sum(axis=0)
    residuals = means - centres[:, :, None]
    if not seen.all():
        residuals *= seen
    return centres, residuals


def precision_times(noise: NDArray, columns: NDArray) -> NDArray:
    """inv(S) times voxels x k columns, where S is the noise covariance shrunk to its diagonal.

    The shrinkage is that of Schäfer and Strimmer (2005). All products are taken on the smaller
    side of the samples x voxels noise, so a whole brain needs no voxels x voxels matrix.
    """
    from scipy.linalg import cho_factor, cho_solve

    n, n_voxels = noise.shape
    z = noise.astype(columns.dtype)
    z -= np.einsum("tv->v", z) / n
    spread = np.sqrt(np.einsum("tv,tv->v", z, z))
    spread[spread == 0] = np.inf
    z *= 1 / spread
    gram = (z.T @ z if n_voxels <= n else z @ z.T).astype(np.float64, copy=False)
    squares = z * z
    correlated = np.vdot(gram, gram) - np.trace(gram)
    fourth = (np.einsum("tv->t", squares).astype(np.float64) ** 2).sum() - np.vdot(squares, squares)
    uncertain = n / (n - 1) ** 2 * ((n - 1) * fourth - correlated)
    shrinkage = float(np.clip(uncertain / correlated, 1e-3, 1)) if correlated > 1e-6 else 1.0
    gram *= 1 - shrinkage
    gram[np.diag_indices_from(gram)] += shrinkage
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    scaled = columns / spread[:, None]
    if n_voxels <= n:
        solved = cho_solve(factor, scaled, check_finite=False).astype(z.dtype)
    else:
        inner = cho_solve(factor, z @ scaled, check_finite=False).astype(z.dtype)
        solved = (scaled - (1 - shrinkage) * (z.T @ inner)) / shrinkage
    return solved * ((n - 1) / spread[:, None])


def split_halves(patterns: NDArray, conditions: NDArray, runs: NDArray) -> NDArray:
    """Voxels x 3 sums for `reliability`: odd and even runs' products, after centring each voxel."""
    parts = batches(patterns.shape[1], 8192)
    return np.vstack([_half_products(*run_means(patterns[:, p], conditions, runs)) for p in parts])


def _half_products(means: NDArray, present: NDArray) -> NDArray:
    counts = np.array([present[::2].sum(axis=0), present[1::2].sum(axis=0)])
    both = counts.all(axis=0)
    if both.sum() < 2:
        return np.zeros((len(means), 3))
    halves = [means[:, h::2][:, :, both].sum(axis=1) / counts[h, both] for h in (0, 1)]
    odd, even = (half - half.mean(axis=1, keepdims=True) for half in halves)
    return np.stack([(a * b).sum(axis=1) for a, b in ((odd, even), (odd, odd), (even, even))], 1)


def reliability(sums: NDArray) -> NDArray:
    """The correlation between the odd and even runs' patterns, from `split_halves` summed."""
    spread = np.sqrt(sums[..., 1] * sums[..., 2])
    return sums[..., 0] / np.where(spread > 0, spread, np.nan)
