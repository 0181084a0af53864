"""Whether each participant, on their own, shares the others' geometry."""

import math

import numpy as np
from numpy.typing import NDArray

from simspace.methods.inference import relabellings
from simspace.methods.inference.uneven_noise import template_spread
from simspace.methods.parallel import batches
from simspace.methods.symmetric import unit

_MOST_DRAWS = 499
"""These p-values are not corrected, so more draws would resolve nothing that is used."""
_ENTRIES = 5e6
"""Of all the rotations together. Past it they are used again, on shuffled eigenvalues."""
_ENTRIES_AT_ONCE = 1e5
_ROUNDING = 1e-9


class OwnTest:
    """Each participant's space against the others' mean, and against that when it is rotated.

    Relabelling would not do: two classes of three conditions have only ten relabellings, so nobody
    could show such a geometry. `noise` is the conditions' noise covariance, if it is known.
    """

    def __init__(
        self, n_conditions: int, n_permutations: int, seed: int, noise: NDArray | None = None
    ) -> None:
        size = n_conditions - 1
        self._n_draws = min(n_permutations, _MOST_DRAWS) if size > 1 else 0
        n_rotations = min(self._n_draws, math.ceil(_ENTRIES / max(size, 1) ** 2))
        rng = np.random.default_rng(seed)
        self._squared_rotations = np.empty((n_rotations, size, size))
        for part in batches(n_rotations, _ENTRIES_AT_ONCE / max(size, 1) ** 2):
            own = self._squared_rotations[part]
            own[:] = np.linalg.qr(rng.normal(size=own.shape))[0] ** 2
        n_rounds = math.ceil(self._n_draws / max(n_rotations, 1))
        self._shuffles = relabellings(rng, n_rounds, 2, size) if n_rounds > 1 else None
        self._noise = None if noise is None else _among_contrasts(noise)

    def p_values(self, products: NDArray) -> NDArray:
        """For each of participants x conditions x conditions cross-products."""
        if not self._n_draws or len(products) < 2:
            return np.full(len(products), np.nan)
        shapes = _shapes(products)
        templates = shapes.sum(axis=0) - shapes
        observed = np.einsum("gij,gij->g", shapes, templates)
        null = self._null(np.linalg.eigvalsh(shapes), np.linalg.eigvalsh(templates))
        null *= template_spread(templates, self._noise)
        return (1 + (null >= observed - _ROUNDING).sum(axis=0)) / (1 + self._n_draws)

    def _null(self, own: NDArray, others: NDArray) -> NDArray:
        """Draws x participants. With eigenvalues s and t, trace(T Q S Q') is t' (Q * Q) s."""
        n_participants, size = own.shape
        if self._shuffles is not None:
            own = own[:, self._shuffles[:, 0]].swapaxes(0, 1).reshape(-1, size)
            others = others[:, self._shuffles[:, 1]].swapaxes(0, 1).reshape(-1, size)
        turned = (self._squared_rotations.reshape(-1, size) @ own.T).reshape(-1, size, len(own))
        null = np.einsum("dig,gi->dg", turned, others)
        return null.reshape(-1, n_participants)[: self._n_draws]


def _shapes(products: NDArray) -> NDArray:
    """Among contrasts, at unit length, less the part that spaces conditions equally."""
    shapes = _among_contrasts(products)
    shapes = unit(shapes.reshape(len(shapes), -1)).reshape(shapes.shape)
    diagonals = np.einsum("gii->gi", shapes)
    diagonals -= diagonals.mean(axis=1, keepdims=True)
    return shapes


def _among_contrasts(matrices: NDArray) -> NDArray:
    """C M C', for the orthonormal contrasts that Householder's reflection of the constant gives."""
    n = matrices.shape[-1]
    normal = np.ones(n)
    normal[-1] += math.sqrt(n)
    normal = unit(normal)
    along = matrices @ normal
    across = 2 * normal[0] * (along - (along @ normal)[..., None] * normal)[..., :-1]
    return matrices[..., :-1, :-1] - across[..., :, None] - across[..., None, :]
