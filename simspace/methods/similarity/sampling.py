"""Some of the voxels: a region's, or a sample for summaries that need not read them all."""

import math

from numpy.typing import NDArray


def columns_of(values: NDArray, columns: NDArray) -> NDArray:
    """A copy. It is several times quicker from an array that is stored column by column."""
    if values.flags.f_contiguous:
        return values.T.take(columns, axis=0).T
    return values.take(columns, axis=1)


def evenly_spaced(n: int, most: int = 4096) -> slice:
    """At most `most` of `n` positions, at a constant step.

    >>> list(range(10)[evenly_spaced(10, most=4)])
    [0, 3, 6, 9]
    """
    return slice(0, n, math.ceil(n / most))
