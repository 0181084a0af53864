"""General linear models with AR(1) noise in each voxel, from the sums of one pass.

With Q an orthonormal basis of the design and L the shift by one volume, whitening by rho needs only
Q'y, Q'(L + L')y, y'y, y'Ly and the last volume. As in nilearn, rho comes from the least-squares
residuals and is cut to two decimals, so voxels share a few dozen small systems.
"""

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.methods.parallel import batches
from simspace.methods.streaming import Sums, orthonormal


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
        self.dof = len(basis) - self.n_modelled
        self._check(targets)
        neighbours = np.zeros_like(basis)
        neighbours[1:] += basis[:-1]
        neighbours[:-1] += basis[1:]
        self.coupling = basis.T @ neighbours
        self.operator = np.vstack([basis.T, neighbours.T])
        self.weights = np.zeros((0, len(basis)))

    def _check(self, targets: NDArray) -> None:
        n_volumes, n_targets = targets.shape
        if self.dof < 3:
            raise DataError(
                f"the model has {self.n_modelled} regressors for {n_volumes} usable volumes. Use "
                "fewer confounds (--confounds), or --estimator lss if there are many trials"
            )
        if self.separate:
            return
        # Without rest, only differences between targets can be told from the constant: enough.
        _, sizes, directions = np.linalg.svd(self.targets[self.n_nuisance :])
        hidden = directions[np.count_nonzero(sizes > 1e-6 * np.linalg.norm(targets, 2)) :]
        if len(hidden) and (np.ptp(hidden, axis=1).max() > 1e-3 or n_targets == 1):
            raise DataError(
                "some trials or conditions cannot be told from each other or from the confounds. "
                "Check the events for simultaneous onsets, or use --estimator lss"
            )

    def fit(self, sums: Sums) -> tuple[NDArray, NDArray, NDArray]:
        """Targets x voxels effects, each voxel's noise, and each target's standard error.

        The noise is the whitened residuals' deviation; the errors are in its units, for the
        typical voxel.
        """
        size, k, n_volumes = self.basis.shape[1], self.n_modelled, len(self.basis)
        plain, shifted = sums.products[:size], sums.products[size : 2 * size]
        hundredths = np.zeros(plain.shape[1], int)
        with np.errstate(all="ignore"):
            for part in batches(plain.shape[1], 8192):
                a = plain[:k, part].astype(np.float64)
                pull = self.coupling[:k, :k] @ a / 2 - shifted[:k, part]
                lagged = sums.lagged[part] + np.einsum("kv,kv->v", a, pull)
                squares = sums.squares[0, part] - np.einsum("kv,kv->v", a, a)
                rho = lagged / squares * n_volumes / (n_volumes - 1)
                hundredths[part] = np.clip(np.nan_to_num(100 * rho), -99, 99)
            effects = np.empty((self.targets.shape[1], plain.shape[1]), np.float32)
            residuals = np.empty(plain.shape[1])
            order = np.argsort(hundredths.astype(np.int8), kind="stable")
            for group in np.split(order, np.flatnonzero(np.diff(hundredths[order])) + 1):
                rho = hundredths[group[0]] / 100
                whiten, estimate = self._solvers(rho)
                for voxels in (group[batch] for batch in batches(len(group), 4096)):
                    last = sums.last[voxels].astype(np.float64)
                    h = (1 + rho**2) * plain.take(voxels, axis=1)
                    h -= rho * shifted.take(voxels, axis=1)
                    h -= np.outer(rho**2 * self.basis[-1], last)
                    effects[:, voxels] = estimate @ h
                    total = (1 + rho**2) * sums.squares[0, voxels] - (rho * last) ** 2
                    fitted = whiten[:k, :k] @ h[:k]
                    residuals[voxels] = total - 2 * rho * sums.lagged[voxels] - (fitted**2).sum(0)
            # Noise-free data would leave only rounding error to divide by.
            noise = np.sqrt(np.maximum(residuals, 1e-6 * sums.squares[0]) / self.dof)
        whiten, estimate = self._solvers(np.median(hundredths[sums.usable]) / 100)
        return effects, noise, np.linalg.norm(estimate @ np.linalg.inv(whiten), axis=1)

    def _solvers(self, rho: float) -> tuple[NDArray, NDArray]:
        """Matrices that take Q'Wy to orthonormal whitened coordinates, and to the effects."""
        gram = (1 + rho**2) * np.eye(len(self.coupling)) - rho * self.coupling
        lower = np.linalg.cholesky(gram - rho**2 * np.outer(self.basis[-1], self.basis[-1]))
        whiten = np.linalg.inv(lower)
        # The factor is triangular, so dropping leading coordinates removes the nuisance.
        x = (lower.T @ self.targets)[self.n_nuisance :]
        if not self.separate:
            return whiten, np.linalg.pinv(x, rtol=1e-7) @ whiten[self.n_nuisance :]
        # A trial's effect is that of all trials together, plus that of its own departure from them.
        together = np.linalg.pinv(x.sum(axis=1, keepdims=True))
        own = x - x.sum(axis=1, keepdims=True) @ (together @ x)
        lengths = (own**2).sum(axis=0)
        lengths[lengths < 1e-12 * (x**2).sum(axis=0)] = np.inf
        estimate = together + ((1 - together @ x) * own / lengths).T
        return whiten, estimate @ whiten[self.n_nuisance :]
