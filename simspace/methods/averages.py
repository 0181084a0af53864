"""Averages that pass over missing values."""

import numpy as np
from numpy.typing import NDArray


def mean_over(values: NDArray, axis: int = 0) -> NDArray:
    """The mean of the values that are there, and NaN where none is."""
    counts = np.isfinite(values).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(counts, counts, np.nan)
