"""Linear discriminant analysis in closed form: whiten without labels, pick the nearest class mean.

One Gram matrix of the whitened patterns serves every fold and permutation, each of which is only
sums of its rows.
"""

import numpy as np
from numpy.typing import NDArray

from simspace.methods.classification.cross_validation import Classifier
from simspace.methods.classification.folds import CrossValidation, Split, same_mix
from simspace.methods.classification.nearest_mean import ClassSums, class_sums, nearest_means
from simspace.methods.parallel import batches
from simspace.methods.similarity.whitening import FEWEST_SAMPLES, whitened_products

_MOST_SHRINKAGE = 0.99
_CAUTION = 3.0
"""Whitening by the patterns' own covariance also flattens their signal. So it is shrunk this many
times more than the noise alone would call for."""
_LEAST_RIDGE = 1e-6
"""As a share of the total variance: above the rounding of single precision."""
_LEAST_REST = 1e-3
"""A floor for 1 less a pattern's leverage."""
_LEAST_VARIANCE = 1e-3
"""As a share of the mean, so that no pattern takes all the weight."""
_ROWS_AT_ONCE = 128
"""Of a Gram matrix, so that they stay in the cache."""
_TINY = 1e-30
"""Keeps a pattern of zeros from being divided by."""


class Lda(Classifier):
    """Patterns count in their class's mean by the inverse of their `variances`.

    `across_levels`, the scheme's folds are the groups to centre, and means are compared by angle:
    their lengths at one level say nothing of patterns at another, which may be far weaker.
    """

    uses_noise = True

    def __init__(
        self, scheme: CrossValidation, variances: NDArray | None = None, across_levels: bool = False
    ) -> None:
        self.across_levels = across_levels
        labels = scheme.labellings[0]
        self.n_classes = len(scheme.classes)
        self.variances = variances
        self.weights = np.ones(len(labels)) if variances is None else 1 / variances
        groups = np.unique(scheme.folds, return_inverse=True)[1]
        if not (across_levels or has_one_mix(scheme)):
            groups = np.zeros_like(groups)
        self.groups = groups
        self.centres_each_fold = bool(groups.any())
        self.averager = (groups[:, None] == np.arange(groups.max() + 1)) / np.bincount(groups)

    def width(self, n_voxels: int, n_trials: int) -> int:
        return n_trials

    def features(self, patterns: NDArray, noise: NDArray | None) -> NDArray:
        """The Gram matrices."""
        patterns = patterns.astype(np.result_type(patterns, np.float32), copy=False)
        patterns -= (patterns @ self.averager.astype(patterns.dtype))[..., self.groups]
        if noise is None or noise.shape[2] < FEWEST_SAMPLES:
            gram = _whitened_by_themselves(patterns, self.averager.shape[1], self.n_classes)
        else:
            gram = _whitened_by_noise(patterns, noise)
        return np.ascontiguousarray(gram, np.float32)

    def prepared(self, features: NDArray, labellings: NDArray) -> ClassSums:
        return class_sums(features, labellings, self.weights, self.n_classes)

    def predict(self, features: ClassSums, split: Split, labellings: NDArray) -> NDArray:
        with_mean = None
        if not self.centres_each_fold:
            with_mean = _with_the_mean(features.grams, split.train, self.variances)
        return nearest_means(features, split, with_mean, by_angle=self.across_levels)


def has_one_mix(scheme: CrossValidation) -> bool:
    """Whether all folds hold the classes in the same proportions.

    Only then does centring each fold move every class alike, and so say nothing about labels.
    """
    return same_mix(scheme.labellings[0], scheme.folds)


def _with_the_mean(grams: NDArray, trials: NDArray, variances: NDArray | None) -> NDArray:
    """Regions x trials: m such that G[i, j] - m[i] - m[j] are the products about the trials' mean.

    The mean is weighted by precision; without `variances`, the patterns' lengths stand in. Only
    that mean is independent of the classes' departures from it. About any other, test patterns
    with little noise would point towards some classes.
    """
    if variances is None:
        variances = np.einsum("bii->bi", grams)
        variances = variances + _LEAST_VARIANCE * variances.mean(axis=1, keepdims=True) + _TINY
    shares = np.zeros(grams.shape[:2], np.float32)
    shares[:, trials] = 1 / variances[..., trials]
    shares /= shares.sum(axis=1, keepdims=True)
    with_mean = (grams @ shares[..., None])[..., 0]
    return with_mean - np.vecdot(with_mean, shares)[:, None] / 2


def _whitened_by_noise(patterns: NDArray, noise: NDArray) -> NDArray:
    return whitened_products(
        read=lambda part: (patterns[:, part], noise[:, part].mT),
        n_samples=noise.shape[2],
        n_voxels=noise.shape[1],
        products=lambda rows: rows.mT @ rows,
    )


def _whitened_by_themselves(patterns: NDArray, n_means: int, n_classes: int) -> NDArray:
    """For patterns without noise samples, from which `n_means` means have been removed."""
    n_voxels, n_trials = patterns.shape[1:]
    squares = np.einsum("bvt,bvt->bv", patterns, patterns)
    sizes = np.maximum((squares > 0).sum(axis=1), 1)
    # A voxel's variance is part noise and part signal, so it is scaled only half way.
    patterns /= np.where(squares > 0, squares, 1)[..., None] ** 0.25
    wide = n_voxels >= n_trials
    gram = patterns.mT @ patterns if wide else patterns @ patterns.mT
    gram = gram.astype(np.float64)
    values = np.maximum(np.linalg.eigvalsh(gram), 0)
    shrinkage = _shrinkage(values[:, ::-1], sizes, n_trials - n_means, n_classes - 1)
    total = values.sum(axis=1)
    ridge = np.maximum(shrinkage / (1 - shrinkage) / sizes, _LEAST_RIDGE) * total + _TINY
    np.einsum("bii->bi", gram)[:] += ridge[:, None]
    inverse = np.linalg.inv(gram)
    del gram
    if wide:
        inverse *= -ridge[:, None, None]
        np.einsum("bii->bi", inverse)[:] += 1
        return _as_if_left_out(inverse.astype(np.float32))
    return _as_if_left_out(patterns.mT @ (inverse.astype(patterns.dtype) @ patterns))


def _as_if_left_out(hat: NDArray) -> NDArray:
    """Each pair's product under the covariance of the other patterns alone, in place of `hat`.

    A pattern that is part of the covariance shrinks itself, and a noisier one does so more.
    """
    rest = np.maximum(1 - np.einsum("bii->bi", hat), _LEAST_REST)
    for rows in batches(hat.shape[1], _ROWS_AT_ONCE):
        own = hat[:, rows]
        own /= np.maximum(rest[:, rows, None] * rest[:, None, :] - own**2, _LEAST_REST**2)
    np.einsum("bii->bi", hat)[:] = (1 - rest) / rest
    return hat


def _shrinkage(values: NDArray, n_voxels: NDArray, n_free: int, n_signals: int) -> NDArray:
    """From regions x falling eigenvalues. Classes span only the first; the rest are all noise.

    The more these spread beyond what uncorrelated noise would give, the less is shrunk.
    """
    n_noise = np.maximum(np.minimum(n_voxels, n_free) - n_signals, 0)
    noise = values[:, n_signals:]
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = n_noise * (noise**2).sum(axis=1) / noise.sum(axis=1) ** 2 - 1
        expected = n_noise / (np.maximum(n_voxels, n_free) - n_signals)
        return np.fmin(np.where(spread > 0, _CAUTION * expected / spread, 1), _MOST_SHRINKAGE)
