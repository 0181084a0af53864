"""Refusing arrays that no method can use."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.errors import DataError
from simspace.settings import MAX_CONDITIONS, MAX_PERMUTATIONS


def checked_matrix(values: ArrayLike, name: str, allow_missing: bool = False) -> NDArray:
    """A square, symmetric, finite matrix in double precision. `name` starts each message."""
    shape = np.shape(values)
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 2:
        raise DataError(f"{name} has shape {shape}; it must be conditions x conditions.")
    if shape[0] > MAX_CONDITIONS:
        raise DataError(f"{name} has {shape[0]} conditions; the limit is {MAX_CONDITIONS}.")
    matrix = np.asarray(values, np.float64)
    missing = np.isnan(matrix)
    if np.isinf(matrix).any() or (missing.any() and not allow_missing) or missing.all():
        raise DataError(f"{name} has missing or infinite entries; every entry must be finite.")
    gap = np.nan_to_num(np.abs(matrix - matrix.T))
    if gap.max() > 1e-5 * np.nanmax(np.abs(matrix)) or (missing != missing.T).any():
        row, column = np.unravel_index((gap + (missing != missing.T)).argmax(), shape)
        raise DataError(
            f"{name} is not symmetric: row {row + 1}, column {column + 1} differs from its mirror "
            "image. Fill both triangles with the same values."
        )
    return (matrix + matrix.T) / 2


def checked_group(matrices: Iterable[ArrayLike], allow_missing: bool = False) -> NDArray:
    """Participants x conditions x conditions."""
    group = [
        checked_matrix(matrix, f"Matrix {index + 1}", allow_missing)
        for index, matrix in enumerate(matrices)
    ]
    if len({matrix.shape for matrix in group}) != 1:
        raise DataError("Give one matrix for each participant, all with the same conditions.")
    return np.stack(group)


def checked_patterns(values: ArrayLike, name: str = "The patterns") -> NDArray:
    patterns = np.asarray(values)
    if patterns.ndim != 2 or not patterns.size or patterns.dtype.kind not in "fiub":
        raise DataError(f"{name} must be numbers, with a row for each trial or condition.")
    if not np.isfinite(patterns).all():
        raise DataError(f"{name} hold missing or infinite values; leave those voxels out.")
    return patterns


def check_permutations(n_permutations: int) -> None:
    if not 0 <= n_permutations <= MAX_PERMUTATIONS:
        raise DataError(f"The number of permutations must be from 0 to {MAX_PERMUTATIONS}.")


def is_constant(matrices: NDArray) -> NDArray:
    """Whether each matrix has no two different off-diagonal entries, missing ones aside."""
    entries = matrices[..., ~np.tri(matrices.shape[-1], dtype=bool)]
    top, bottom = np.fmax.reduce(entries, axis=-1), np.fmin.reduce(entries, axis=-1)
    return ~(top - bottom > 1e-13 * np.maximum(np.abs(top), np.abs(bottom)))
