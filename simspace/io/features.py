"""Arrays in .npy files, such as a network's layer, and the labels of their rows."""

import math
from collections import Counter
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io.files import check_array_bytes, damaged_arrays, existing
from simspace.io.matrices import Features, Matrices, read_condition_labels, read_model
from simspace.wording import listing

_ROUNDING = 1e-5


def row_labels_file(path: str | PathLike) -> Path:
    return Path(path).with_suffix(".txt")


def read_array(path: str | PathLike) -> tuple[NDArray, tuple[str, ...] | None]:
    """The numbers, which stay on disk until they are used, and any labels listed beside them."""
    file = Path(path)
    if file.suffix.casefold() != ".npy":
        raise DataError(
            f"{str(path)!r} is text, or the path of no file that is read here. Give numbers, or a "
            ".npy file; read a table with pandas.read_csv(path, index_col=0)."
        )
    try:
        values = np.lib.format.open_memmap(existing(file), mode="r")
    except (ValueError, EOFError, OverflowError) as error:
        raise damaged_arrays(path, error) from None
    if values.dtype.kind not in "fiub" or not values.ndim or not values.size:
        raise DataError(f"{path} holds no array of real numbers. Save one with numpy.save.")
    check_array_bytes(path, values.nbytes)
    listed = row_labels_file(file)
    if not listed.exists():
        return np.asarray(values), None
    labels = read_condition_labels(listed)
    is_condensed = values.shape == (math.comb(len(labels), 2),)
    if len(labels) != len(values) and not is_condensed:
        raise DataError(
            f"{listed} has {len(labels)} labels, but {file.name} has {len(values)} rows. List the "
            "condition of each row, one on each line."
        )
    if repeated := sorted(label for label, count in Counter(labels).items() if count > 1):
        raise DataError(f"{listed} repeats {listing(repeated)}. Give each condition one row.")
    return np.asarray(values), labels


def read_npy_model(path: str, as_features: bool) -> Features | Matrices:
    """A matrix or its pairs, or else features: a row for each condition, with any further axes."""
    values, labels = read_array(path)
    if not as_features and values.ndim == 1 and len(labels or ()) != len(values):
        from scipy.spatial.distance import is_valid_y, squareform

        if not is_valid_y(values):
            raise DataError(
                f"{path} is a list of {len(values)} numbers, which are not all pairs of any "
                "conditions. If it is one feature, give --model-kind features."
            )
        return Matrices(squareform(values.astype(np.float64))[None, None], labels or ())
    if not as_features and _holds_matrices(np.squeeze(values), path):
        return replace(read_model(path), conditions=labels or ())
    return Features(values.reshape(len(values), -1), labels or ())


def _holds_matrices(values: NDArray, path: str) -> bool:
    def is_mirrored(a: int, b: int) -> bool:
        if values.shape[a] != values.shape[b]:
            return False
        return np.allclose(values, values.swapaxes(a, b), atol=_ROUNDING, equal_nan=True)

    if values.ndim == 2 and len(values) == values.shape[1] and not is_mirrored(0, 1):
        raise DataError(
            f"{path} is square, but not symmetric. Fill both triangles or, if these are features, "
            "give --model-kind features."
        )
    return values.ndim in (2, 3) and (is_mirrored(0, 1) or is_mirrored(-2, -1))
