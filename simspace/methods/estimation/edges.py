"""Keeping the start and the end of a scan out of a movie's series.

Everyone responds when a scan starts, and that would correlate between people whatever they saw.
Those volumes are left out before anything is fitted, since a filter would spread them.
"""

from numpy.typing import NDArray

USUAL_TRIM = 60.0
"""Seconds. The response to the first 45 s is over by then, with its undershoot."""
_LARGEST_SHARE = 1 / 3
"""Of a run, that the usual trim may take from its start."""
END_SHARE = 1 / 2
"""The trim at the end, as a share of that at the start."""
_HIGHEST_DEGREE = 3


def usual_trim(times: NDArray) -> float:
    return min(USUAL_TRIM, _LARGEST_SHARE * float(times[-1] - times[0]))


def interior(times: NDArray, trim: float) -> NDArray:
    """Marks the volumes that trimming leaves."""
    return (times >= times[0] + trim) & (times <= times[-1] - END_SHARE * trim)


def trend_degree(duration: float, trim: float, cutoff: float) -> int | None:
    """For a short run, the degree of the polynomial that takes the place of its drift terms.

    In the part that trimming leaves, a whole run's cosines can follow changes much faster than
    `cutoff`. The polynomial has a degree for each half cycle in that part, and one for the tails
    of the responses to the start and the end.

    >>> [trend_degree(duration, trim=60, cutoff=128) for duration in (180, 240, 300)]
    [2, 3, None]
    """
    if not cutoff:
        return None
    half_cycles = 2 * (duration - (1 + END_SHARE) * trim) / cutoff
    degree = max(round(half_cycles), 1) + 1
    return degree if degree <= _HIGHEST_DEGREE else None
