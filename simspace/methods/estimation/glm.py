"""General linear models with AR(1) noise in each voxel, from the sums of one pass.

With Q an orthonormal basis of the design and L the shift by one volume, whitening by rho needs only
Q'y, Q'(L + L')y, y'y, y'Ly and the last volume. As in nilearn, rho comes from the least-squares
residuals and is cut to two decimals, so voxels share a few dozen small systems.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.methods.estimation.streaming import Sums
from simspace.methods.linear_algebra import orthonormal
from simspace.methods.parallel import batches, in_parallel

_HIDDEN = 1e-4
"""A run says nothing of a contrast whose regressor is this much weaker than the strongest."""
_FEWEST_FREE = 3
"""Volumes that a run must have beyond its regressors, to measure its noise by."""
_VALUES_IN_CACHE = 4e4
_LEAST_RESIDUAL = 1e-6
"""As a share of a voxel's squares. Noise-free data would leave only rounding error to divide by."""
_ROUNDING = 1e-12
"""The share of its squares by which a lone trial departs from all trials together."""


class Effects(NamedTuple):
    values: NDArray
    """Targets x voxels."""
    noise: NDArray
    """The deviation of each voxel's whitened residuals."""
    errors: NDArray
    """Each target's standard error, in units of that noise, for the typical voxel."""
    covariance: NDArray
    """Of the same errors. It is huge, not zero, along contrasts that the run says nothing of."""


class Glm:
    """The effects of volumes x targets regressors, beside the `nuisance` regressors.

    If `separate`, each target has a model of its own, in which the other targets share one
    regressor (least squares separate; Mumford et al., 2012).
    """

    def __init__(self, targets: NDArray, nuisance: NDArray, separate: bool = False) -> None:
        self.separate = separate
        modelled = targets.sum(axis=1, keepdims=True) if separate else targets
        basis = orthonormal(nuisance)
        self.n_nuisance = basis.shape[1]
        basis = np.hstack([basis, orthonormal(modelled, basis)])
        self.n_modelled = basis.shape[1]
        self.basis = basis = np.hstack([basis, orthonormal(targets, basis)])
        self.targets = basis.T @ targets
        self.strength = np.linalg.norm(targets, 2)
        self.dof = len(basis) - self.n_modelled
        if self.dof < _FEWEST_FREE:
            raise DataError(
                f"the model has {self.n_modelled} regressors for {len(basis)} usable volumes. Use "
                "fewer confounds (--confounds), or --estimator lss if there are many trials"
            )
        neighbours = np.zeros_like(basis)
        neighbours[1:] += basis[:-1]
        neighbours[:-1] += basis[1:]
        self.coupling = basis.T @ neighbours
        self.operator = np.vstack([basis.T, neighbours.T])
        self.weights = np.zeros((0, len(basis)))

    def fit(self, sums: Sums, n_threads: int = 1) -> Effects:
        size, k, n_voxels = self.basis.shape[1], self.n_modelled, len(sums.last)
        step = _VALUES_IN_CACHE / size
        hundredths = np.concatenate(
            in_parallel(partial(self._correlations, sums), batches(n_voxels, step), n_threads)
        )
        effects = np.empty((n_voxels, self.targets.shape[1]), np.float32)
        residuals = np.empty(n_voxels)

        @np.errstate(all="ignore")
        def fit_group(group: NDArray) -> None:
            rho = hundredths[group[0]] / 100
            whiten, solve = self._solvers(rho)
            weights = np.hstack([whiten[:k].T, solve.T])
            for voxels in (group[part] for part in batches(len(group), step)):
                rows = sums.products.T.take(voxels, axis=0)
                last, squares = sums.last[voxels].astype(np.float64), sums.squares[0, voxels]
                h = rows[:, :size] * (1 + rho**2)
                h -= rows[:, size : 2 * size] * rho
                h -= np.outer(rho**2 * last, self.basis[-1])
                fitted, effects[voxels] = np.hsplit(h @ weights, [k])
                total = (1 + rho**2) * squares - (rho * last) ** 2 - 2 * rho * sums.lagged[voxels]
                total -= np.einsum("vk,vk->v", fitted, fitted)
                residuals[voxels] = np.maximum(total, _LEAST_RESIDUAL * squares)

        order = np.argsort(hundredths, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(hundredths[order])) + 1)
        in_parallel(fit_group, groups, n_threads)
        errors, covariance = self._uncertainty(np.median(hundredths[sums.usable] / 100))
        return Effects(effects.T, np.sqrt(residuals / self.dof), errors, covariance)

    def _uncertainty(self, rho: float) -> tuple[NDArray, NDArray]:
        whiten, solve = self._solvers(rho)
        lower = np.linalg.inv(whiten)
        errors = np.linalg.norm(solve @ lower, axis=1)
        if self.separate:  # these estimates are biased, so their covariance would not undo it
            return errors, np.diag(errors**2)
        x = (lower.T @ self.targets)[self.n_nuisance :]
        return errors, np.linalg.inv(x.T @ x + (_HIDDEN * self.strength) ** 2 * np.eye(x.shape[1]))

    @np.errstate(all="ignore")
    def _correlations(self, sums: Sums, part: slice) -> NDArray:
        """The lag-one correlation of the least-squares residuals, in whole hundredths."""
        size, k, rows = self.basis.shape[1], self.n_modelled, sums.products.T[part]
        a = rows[:, :k].astype(np.float64)
        pull = a @ (self.coupling[:k, :k] / 2)
        pull -= rows[:, size : size + k]
        lagged = sums.lagged[part] + np.einsum("vk,vk->v", a, pull)
        squares = sums.squares[0, part] - np.einsum("vk,vk->v", a, a)
        estimate = 100 * lagged / squares * len(self.basis) / (len(self.basis) - 1)
        return np.clip(np.nan_to_num(estimate), -99, 99).astype(np.int8)

    def _solvers(self, rho: float) -> tuple[NDArray, NDArray]:
        """Matrices that take Q'Wy to orthonormal whitened coordinates, and to the effects."""
        gram = (1 + rho**2) * np.eye(len(self.coupling)) - rho * self.coupling
        lower = np.linalg.cholesky(gram - rho**2 * np.outer(self.basis[-1], self.basis[-1]))
        whiten = np.linalg.inv(lower)
        # The factor is triangular, so dropping leading coordinates removes the nuisance.
        x = (lower.T @ self.targets)[self.n_nuisance :]
        if not self.separate:
            courses, sizes, contrasts = np.linalg.svd(x, full_matrices=False)
            seen = sizes > _HIDDEN * self.strength
            estimate = (contrasts[seen].T / sizes[seen]) @ courses[:, seen].T
            return whiten, estimate @ whiten[self.n_nuisance :]
        # A trial's effect is that of all trials together, plus that of its own departure from them.
        together = np.linalg.pinv(x.sum(axis=1, keepdims=True))
        own = x - x.sum(axis=1, keepdims=True) @ (together @ x)
        lengths = (own**2).sum(axis=0)
        lengths[lengths < _ROUNDING * (x**2).sum(axis=0)] = np.inf
        estimate = together + ((1 - together @ x) * own / lengths).T
        return whiten, estimate @ whiten[self.n_nuisance :]
