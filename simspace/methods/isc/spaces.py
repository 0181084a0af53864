"""Whether people's spaces over a movie's moments agree, beyond what slow noise gives everyone.

Noise makes close moments alike, and denoising leaves its mark on distant ones, much the same in
every person. So close pairs are left out, and the others lose their fit to each person's expected
noise. What remains is tested like a series, by shifting each person's moments circularly.
"""

import numpy as np
from numpy.typing import NDArray

from simspace.lazy_matrices import MatrixStack
from simspace.methods.inference import Significance, untested
from simspace.methods.isc.shifts import Shifts
from simspace.methods.linear_algebra import orthonormal
from simspace.methods.parallel import in_parallel
from simspace.methods.symmetric import scalar_products
from simspace.values import MomentNoise

FEWEST_TESTED = 10
"""Moments. Fewer have hardly a distant pair beyond those that the noise is fitted to."""
MOST_TESTED = 200
"""Of more moments an even sample is tested, which bounds the memory."""
_CLOSE = 15.0
"""Seconds within which noise, and any change in it during a run, dominates a similarity."""
_MISFIT = 0.05
"""The share of the fitted noise's agreement that may have escaped the fit. Without this allowance,
a region of many voxels would be precise enough to show the fit's errors."""


def shifted_agreement(
    products: MatrixStack,
    noise: MomentNoise,
    n_permutations: int,
    seed: int,
    n_threads: int | None = None,
) -> Significance:
    """Test each region of participants x regions x moments x moments cross-products."""
    n_people, n_regions = products.shape[:2]
    n = len(noise.places)
    if n < FEWEST_TESTED:
        return untested(n_regions, f"it needs {FEWEST_TESTED} scenes or stretches of the movie")
    later = _distant_moments(n, noise.spacing)
    bases = [_noise_basis(own, later) for own in noise.covariances]
    shifts = Shifts(np.ones((n_people, n), bool), [slice(0, n)], n_permutations, seed)

    def in_region(region: int) -> tuple[NDArray, NDArray]:
        matrices = products[:, region][:, noise.places[:, None], noise.places]
        entries = _by_lag(matrices.astype(np.float64), later)
        fits = np.array([basis @ (own @ basis) for own, basis in zip(entries, bases)])
        sizes = np.linalg.norm(entries - fits, axis=1, keepdims=True)
        sizes[sizes == 0] = np.nan
        residuals, fits = np.nan_to_num((entries - fits) / sizes), np.nan_to_num(fits / sizes)
        draws = shifts.draws(residuals.reshape(n_people, *later.shape)).sum(axis=0)
        draws[:1] -= _MISFIT * max(np.triu(fits @ fits.T, 1).sum(), 0)
        return draws, sizes[:, 0]

    draws, sizes = map(np.array, zip(*in_parallel(in_region, range(n_regions), n_threads)))
    is_shared = np.isfinite(sizes).sum(axis=1) > 1
    return shifts.test(draws, np.where(is_shared, sizes.T, np.nan))


def _distant_moments(n: int, spacing: float) -> NDArray:
    """Moments x lags: the moment that much later, around the circle. Each pair occurs once.

    >>> _distant_moments(10, spacing=30)[8].tolist()
    [0, 1, 2]
    """
    lags = np.arange(2, (n + 1) // 2)
    lags = lags[(lags * spacing >= _CLOSE) | (lags >= n // 4)]
    return (np.arange(n)[:, None] + lags) % n


def _noise_basis(covariances: NDArray, later: NDArray) -> NDArray:
    """Patterns may have been scaled before they were centred, as by the correlation distance."""
    return orthonormal(_by_lag(np.concatenate([covariances, _correlations(covariances)]), later).T)


def _by_lag(products: NDArray, later: NDArray) -> NDArray:
    """For each matrix, flattened: the cosines of centred moments, less the mean at their lag."""
    cosines = _correlations(scalar_products(-products))[:, np.arange(len(later))[:, None], later]
    return (cosines - cosines.mean(axis=1, keepdims=True)).reshape(len(products), -1)


def _correlations(covariances: NDArray) -> NDArray:
    with np.errstate(invalid="ignore", divide="ignore"):
        deviations = np.sqrt(np.einsum("mii->mi", covariances))
        return covariances / (deviations[:, :, None] * deviations[:, None])
