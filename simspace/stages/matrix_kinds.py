"""Users' similarities and dissimilarities, brought to one form."""

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.methods.checks import checked_matrix
from simspace.methods.symmetric import scalar_products

_ONE_WITHIN = 1e-4
"""Correlations are often saved with four decimals."""
_ZERO_WITHIN = 1e-6
"""As a share of the largest entry: the rounding of single precision."""
_NEARLY_EUCLIDEAN = 0.02
"""The share of negative eigenvalues that rounded or rated distances easily have."""
_SKEW_BY_CHANCE = 6
"""Over the squared number of conditions: what distances between random points seldom exceed."""
_SKEW_OF_NOISE = 10
"""Over the number of conditions to the power 1.5: four deviations of independent entries' skew."""
_CLEAR_STRUCTURE = 1.5
"""A first eigenvalue that correlations have, and that small distances around 0 do not."""


def as_dissimilarity(
    matrix: NDArray, kind: str | None, name: str, gaps: bool, option: str = "--kind"
) -> tuple[NDArray, str]:
    """A checked matrix with a zero diagonal, and its kind, inferred if the diagonal settles it."""
    on_diagonal = np.eye(len(matrix), dtype=bool)
    diagonal = matrix[on_diagonal & np.isfinite(matrix)]
    seen = (np.isfinite(matrix) & ~on_diagonal).any(axis=1)
    values = checked_matrix(np.where(on_diagonal, 0, matrix), name, allow_missing=gaps)
    kind = kind or _inferred_kind(diagonal, values, name, option)
    if kind == "similarity":
        values = max(diagonal.mean() if len(diagonal) else 1, np.nanmax(values)) - values
    np.fill_diagonal(values, np.where(seen, 0, np.nan))
    return values, kind


def _inferred_kind(diagonal: NDArray, values: NDArray, name: str, option: str) -> str:
    if len(diagonal):
        if np.allclose(diagonal, 1, atol=_ONE_WITHIN) and np.nanmax(values) <= 1 + _ONE_WITHIN:
            return "similarity"
        if np.abs(diagonal).max() <= _ZERO_WITHIN * np.nanmax(np.abs(values)):
            return "dissimilarity"
    raise DataError(
        f"{name}: its diagonal is neither all 1 nor all 0, so it may hold similarities or "
        f"dissimilarities. Say which with {option}."
    )


def may_be_similarities(values: NDArray) -> bool:
    """Whether a matrix with a zero diagonal has the structure of similarities.

    About their mean, distances have a few large positive eigenvalues and many small negative ones,
    and similarities the reverse. Among few conditions that is no proof, unless they are also far
    from Euclidean. Conditions that lie at one point, as in a model of categories, show distances.
    """
    n, negative_share = len(values), _negative_share(values)
    if np.count_nonzero(values == 0) > n and negative_share <= _ZERO_WITHIN:
        return False
    is_euclidean = negative_share <= _NEARLY_EUCLIDEAN
    return _skew(values) < -(_SKEW_BY_CHANCE / n**2 if is_euclidean else _ZERO_WITHIN)


def is_skewed_beyond_noise(values: NDArray) -> bool:
    """Whether it is more like similarities than a matrix of independent entries can be."""
    return _skew(values) < -_SKEW_OF_NOISE / len(values) ** 1.5


def _skew(values: NDArray) -> float:
    """Of the eigenvalues, about the mean entry. 0 if the entries are all equal."""
    n = len(values)
    deviations = values - values.sum() / (n * (n - 1)) * (1 - np.eye(n))
    if np.allclose(deviations, 0, atol=_ZERO_WITHIN * np.abs(values).max()):
        return 0.0
    eigenvalues = np.linalg.eigvalsh(scalar_products(deviations))
    return float((eigenvalues**3).sum() / (eigenvalues**2).sum() ** 1.5)


def may_be_correlations(values: NDArray) -> bool:
    """The same of data, where noisy cross-validated distances must pass."""
    if not (np.abs(values) <= 1).all():
        return False
    eigenvalues = np.linalg.eigvalsh(values + np.eye(len(values)))
    is_valid = eigenvalues[0] > -_NEARLY_EUCLIDEAN * eigenvalues[-1]
    return is_valid and eigenvalues[-1] > _CLEAR_STRUCTURE and may_be_similarities(values)


def _negative_share(dissimilarities: NDArray) -> float:
    """0 for squared Euclidean distances."""
    eigenvalues = np.linalg.eigvalsh(scalar_products(dissimilarities))
    return float(-eigenvalues[eigenvalues < 0].sum() / (np.abs(eigenvalues).sum() or 1))
