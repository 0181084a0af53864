"""How quick this machine is, beside the one that the rates in `durations` are for."""

import statistics
import timeit

import numpy as np

from simspace.methods.parallel import serial_blas

_REPEATS = 7
_PYTHON_SECONDS, _PRODUCTS_SECONDS, _MEMORY_SECONDS = 5e-3, 6e-3, 4.5e-3
"""What each of the three small jobs takes on a core that has those rates."""


def slowness() -> float:
    """The factor on every rate, measured in about a tenth of a second."""
    square, wide, long = np.ones((300, 300)), np.ones((300, 1000)), np.ones(2_000_000)
    jobs = [
        (lambda: sorted(map(str, range(30_000))), _PYTHON_SECONDS),
        (lambda: square @ wide, _PRODUCTS_SECONDS),
        (lambda: np.sqrt(long, out=long).sum(), _MEMORY_SECONDS),
    ]
    with serial_blas():
        ratios = [min(timeit.repeat(job, number=1, repeat=_REPEATS)) / usual for job, usual in jobs]
    return statistics.geometric_mean(ratios)
