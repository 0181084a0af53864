"""Matrices over a movie, without what the time between two moments explains.

Noise makes close moments alike, and does so more in a noisier person. That is no difference in
what people represent.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import matmul_toeplitz
from scipy.sparse import csr_array

from simspace.methods.linear_algebra import orthonormal
from simspace.methods.symmetric import from_pairs, pairs

FEWEST_SCENES = 10
"""With fewer, a noisier group passes for a different one too often."""
_MEMORIES = (1.0, 4.0, 16.0)
"""Seconds in which the noise's autocorrelation falls by e. Real noise is taken to mix them."""


def without_lags(dissimilarities: NDArray, runs: NDArray) -> NDArray:
    """Give the pairs at each lag, and those across runs, the mean of all pairs.

    The last two axes are equal stretches in the order of time, and `runs` has the run of each.

    >>> without_lags(from_pairs(np.array([1.0, 5.0, 3.0]), 3), np.zeros(3))[0].tolist()
    [0.0, 2.0, 3.0]
    """
    first, second = np.triu_indices(len(runs), 1)
    apart = np.where(runs[first] == runs[second], second - first, 0)
    lags = np.unique(apart, return_inverse=True)[1]
    entries = pairs(dissimilarities)
    averaging = csr_array((1 / np.bincount(lags)[lags], (np.arange(len(lags)), lags)))
    means = (entries.reshape(-1, len(lags)) @ averaging).reshape(*entries.shape[:-1], -1)
    return from_pairs(entries - means[..., lags] + entries.mean(axis=-1, keepdims=True), len(runs))


def noise_covariances(weights: NDArray, times: NDArray, kept: NDArray, basis: NDArray) -> NDArray:
    """Kinds of noise x scenes x scenes, in one run from which an orthonormal `basis` was removed.

    `weights` is scenes x volumes, and averages the `kept` volumes of each scene.
    """
    filtered = np.zeros(weights.shape)
    filtered[:, kept] = weights[:, kept] - weights[:, kept] @ basis @ basis.T
    decays = (np.exp((times[0] - times) / memory) for memory in _MEMORIES)
    return np.array([filtered @ matmul_toeplitz(decay, filtered.T) for decay in decays])


def without_noise(squared: NDArray, covariances: NDArray) -> NDArray:
    """Squared Euclidean distances between scenes, less their fit to the `noise_covariances`.

    Scenes differ in length, so no two pairs need have the same lag. Noise adds to these distances,
    whereas it shrinks short scenes' correlations in a way that no regression undoes.
    """
    variances = np.einsum("kii->ki", covariances)
    added = pairs(variances[:, :, None] + variances[:, None] - 2 * covariances)
    basis = orthonormal((added - added.mean(axis=1, keepdims=True)).T)
    entries = pairs(squared)
    return from_pairs(entries - entries @ basis @ basis.T, squared.shape[-1])
