"""Refusing arrays that no method can use."""

from collections.abc import Iterable, Mapping
from datetime import date
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.errors import DataError
from simspace.limits import MAX_CONDITIONS, MAX_PERMUTATIONS
from simspace.methods.symmetric import pairs

_ASYMMETRY = 1e-5
"""As a share of the largest entry. It allows for single precision, and for rounded text files."""
_ROUNDING = 1e-13
_NO_LABEL = ("nan", "<NA>", "n/a")
"""A missing value once it is text: in NumPy, in pandas and in BIDS."""


def checked_numbers(values: ArrayLike, name: str) -> NDArray:
    """An array of real numbers, in the precision given. Masked entries become NaN."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise DataError(f"{name}: the rows differ in length. Give a rectangular array.") from None
    if array.dtype == object and all(isinstance(item, Real | np.bool_) for item in array.flat):
        array = array.astype(np.float64)
    if array.dtype.kind not in "fiub":
        raise DataError(
            f"{name}: there is text, a gap or something else that is no real number. Give numbers "
            "alone, in rows of one length; a DataFrame's labels belong in its index (index_col=0)."
        )
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, array)
    return array


def checked_labels(values: ArrayLike, name: str) -> NDArray:
    """One label for each row, all text or all numbers, and none missing."""
    # NumPy would turn a NaN in a list of text into the text "nan".
    labels = np.asarray(values, None if hasattr(values, "dtype") else object)
    if labels.ndim != 1:
        raise DataError(f"{name} must be one flat list, with a label for each row.")
    if labels.dtype == object:
        missing = np.array([not _is_label(item) for item in labels], bool)
    else:
        missing = np.isin(labels, _NO_LABEL) if labels.dtype.kind == "U" else labels != labels
    if missing.any():
        raise DataError(
            f"{name} lack a value in {missing.sum()} of {len(labels)} rows, first in row "
            f"{missing.argmax() + 1}. Give each a number or a name, or leave those rows out."
        )
    return np.array(labels.tolist()) if labels.dtype == object else labels


def _is_label(item: object) -> bool:
    if isinstance(item, str):
        return item not in _NO_LABEL
    return isinstance(item, bytes | Real | np.bool_ | date) and bool(item == item)


def checked_matrix(values: ArrayLike, name: str, allow_missing: bool = False) -> NDArray:
    """A square, symmetric, finite matrix in double precision. `name` starts each message."""
    return checked_group([values], allow_missing, name)[0]


def checked_group(
    matrices: Iterable[ArrayLike], allow_missing: bool = False, name: str = ""
) -> NDArray:
    """Participants x conditions x conditions, each checked as by `checked_matrix`."""
    listed = [np.asarray(matrix) for matrix in matrices]
    if len({matrix.shape for matrix in listed}) != 1:
        raise DataError("Give one matrix for each participant, all with the same conditions.")

    def called(index: int) -> str:
        return name or f"Matrix {index + 1}"

    shape = listed[0].shape
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 2:
        raise DataError(f"{called(0)} has shape {shape}; it must be conditions x conditions.")
    if shape[0] > MAX_CONDITIONS:
        raise DataError(f"{called(0)} has {shape[0]} conditions; the limit is {MAX_CONDITIONS}.")
    group = values = np.array(listed, np.float64)
    finite = np.isfinite(group)
    if not finite.all():
        tolerated = ~np.isinf(group) if allow_missing else finite
        usable = tolerated.all(axis=(1, 2)) & finite.any(axis=(1, 2))
        if len(bad := np.flatnonzero(~usable)):
            raise DataError(
                f"{called(bad[0])} has missing or infinite entries; every entry must be finite."
            )
        values = np.where(finite, group, 0)
    if np.array_equal(group, group.mT):
        return group
    reach = np.abs(values).max(axis=(1, 2), keepdims=True)
    uneven = (np.abs(values - values.mT) > _ASYMMETRY * reach) | (finite != finite.mT)
    if uneven.any():
        index, row, column = np.argwhere(uneven)[0]
        raise DataError(
            f"{called(index)} is not symmetric: row {row + 1}, column {column + 1} differs "
            "from its mirror image. Fill both triangles with the same values."
        )
    return (group + group.mT) / 2


def checked_patterns(values: ArrayLike, name: str = "The patterns") -> NDArray:
    patterns = np.asarray(values)
    if patterns.ndim != 2 or not patterns.size or patterns.dtype.kind not in "fiub":
        raise DataError(f"{name} must be numbers, with a row for each trial or condition.")
    if not np.isfinite(patterns).all():
        raise DataError(f"{name} hold missing or infinite values; leave those voxels out.")
    return patterns


def checked_noise(values: ArrayLike | None, n_voxels: int) -> NDArray | None:
    if values is None:
        return None
    samples = checked_patterns(np.asarray(values, order="C"), "The noise samples")
    if samples.shape[1] != n_voxels:
        raise DataError("The noise samples and the patterns must have the same voxels.")
    return samples.astype(np.result_type(samples, np.float32), copy=False)


def checked_regions(regions: Mapping[str, ArrayLike], n_voxels: int) -> list[NDArray]:
    return [checked_columns(own, n_voxels, f"Region {name!r}") for name, own in regions.items()]


def checked_columns(given: ArrayLike | slice, n: int, name: str) -> NDArray:
    """Positions below `n`: from positions, a slice, or a mask of booleans or of 0 and 1."""
    if isinstance(given, slice):
        return np.arange(n)[given]
    picked = checked_numbers(given, name)
    is_whole = picked.dtype.kind in "iu"
    could_be_positions = is_whole and n <= 2 and picked.tolist() in ([0], [0, 1], [1, 0])
    if picked.shape == (n,) and np.isin(picked, (0, 1)).all() and not could_be_positions:
        return np.flatnonzero(picked)
    if picked.shape[:-1] in ((), (1,)):  # numpy.nonzero gives a tuple of one array
        picked = picked.ravel()
    if not picked.size:
        return np.arange(0)
    if picked.ndim == 1 and is_whole and -n <= picked.min() <= picked.max() < n:
        positions = picked.astype(np.intp) % n
        if (np.diff(np.sort(positions)) > 0).all():
            return positions
    raise DataError(
        f"{name} must list positions below {n}, each once, or be a mask of {n} booleans, or of as "
        "many zeros and ones."
    )


def check_permutations(n_permutations: int) -> None:
    if not isinstance(n_permutations, Integral) or not 0 <= int(n_permutations) <= MAX_PERMUTATIONS:
        raise DataError(
            f"The number of permutations must be an integer from 0 to {MAX_PERMUTATIONS}."
        )


def is_constant(matrices: NDArray) -> NDArray:
    """Whether each matrix has no two different off-diagonal entries, missing ones aside."""
    entries = pairs(matrices)
    top, bottom = np.fmax.reduce(entries, axis=-1), np.fmin.reduce(entries, axis=-1)
    return ~(top - bottom > _ROUNDING * np.maximum(np.abs(top), np.abs(bottom)))
