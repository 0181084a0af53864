"""Regressors for one run.

They equal nilearn's to rounding error. Importing its own would cost 1.5 s and 80 MB.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TICKS_PER_VOLUME = 50
_LEAD = 24.0
"""Seconds before the first volume at which the fine clock starts."""
_RESPONSE_SECONDS = 32
_DOUBLE_GAMMAS = {"spm": (6, 16, 1.0, 0.167), "glover": (6, 12, 0.9, 0.48)}
"""The delays of the peak and the undershoot, their dispersion, and the undershoot's share."""
_SETTLING = 15.0
"""Seconds. Beside a quadratic, this one decay stands in for any from about 10 s upwards."""


def event_responses(onsets: NDArray, durations: NDArray, times: NDArray, hrf: str) -> Any:
    """Sparse volumes x events: the predicted signal of each event at the acquisition `times`.

    Each event switches a step response on and then off, at ticks of a fine clock. An impulse has
    the area of an event of one second, whatever the repetition time.
    """
    from scipy.sparse import csc_array

    start = times[0] + min(-_LEAD, onsets.min(initial=np.inf) - times[0])
    end = times[-1] * (1 + 1 / (len(times) - 1))
    rate = (len(times) - 1) / (times[-1] - times[0])
    clock = np.linspace(start, end, round(rate * ((end - start) * _TICKS_PER_VOLUME) + 1))
    on = np.searchsorted(clock, onsets)
    off = np.maximum(np.searchsorted(clock, onsets + durations), on + 1)
    tick = float(np.diff(times).min()) / _TICKS_PER_VOLUME
    step = _step_response(hrf, tick)
    before = np.searchsorted(clock, times, side="right") - 1
    past_it = (times - clock[before]) / (clock[1] - clock[0])

    first = np.searchsorted(before, on - 1)
    counts = np.searchsorted(before, off + len(step)) - first
    starts = np.cumsum([0, *counts])
    event = np.repeat(np.arange(len(onsets)), counts)
    volume = first[event] + np.arange(len(event)) - starts[event]
    earlier, later = (
        step.take(at - on[event] + 1, mode="clip") - step.take(at - off[event] + 1, mode="clip")
        for at in (before[volume], before[volume] + 1)
    )
    values = earlier + past_it[volume] * (later - earlier)
    values[durations[event] == 0] /= tick
    return csc_array((values, volume, starts), (len(times), len(onsets)))


def peak_response(duration: float, hrf: str) -> float:
    times = np.arange(0, _RESPONSE_SECONDS, 0.25)
    return float(event_responses(np.zeros(1), np.array([duration]), times, hrf).max())


def summed_by_group(responses: Any, amplitudes: NDArray, groups: NDArray) -> NDArray:
    """Volumes x groups, from `event_responses`. Events of group -1 are left out."""
    n_groups = groups.max(initial=-1) + 1
    event = np.repeat(np.arange(len(groups)), np.diff(responses.indptr))
    used = groups[event] >= 0
    cells = (responses.indices * n_groups + groups[event])[used]
    values = (responses.data * amplitudes[event])[used]
    n_volumes = responses.shape[0]
    return np.bincount(cells, values, n_volumes * n_groups).reshape(n_volumes, n_groups)


@lru_cache(maxsize=16)
def _step_response(hrf: str, tick: float) -> NDArray:
    """From 0 just before a lasting stimulus starts, to 1 once the response has settled."""
    peak, undershoot, dispersion, share = _DOUBLE_GAMMAS[hrf]
    x = (
        np.maximum(np.linspace(0, _RESPONSE_SECONDS, round(_RESPONSE_SECONDS / tick)) - tick, 0)
        / dispersion
    )
    first, second = (
        x ** (delay / dispersion - 1) * np.exp(-x) / math.gamma(delay / dispersion)
        for delay in (peak, undershoot)
    )
    step = np.cumsum([0, *(first - share * second)])
    return step / step[-1]


def drifts(times: NDArray, cutoff: float, linear: bool) -> NDArray:
    """Volumes x regressors: a constant, any trend, and cosines slower than `cutoff` seconds."""
    n = len(times)
    columns = [np.ones(n)]
    if linear:
        columns.append(times - times.mean())
    if cutoff:
        count = min(n - 1, int(2 * n * (1 / cutoff) * ((times[-1] - times[0]) / (n - 1))))
        even, phases = np.linspace(times[0], times[-1], n), np.pi / n * (np.arange(n) + 0.5)
        cosines = (math.sqrt(2 / n) * np.cos(phases * (k + 1)) for k in range(count))
        columns += [np.interp(times, even, cosine) for cosine in cosines]
    return np.column_stack(columns)


def trends(times: NDArray) -> NDArray:
    """Volumes x a line, a parabola and a decay from the start.

    Cosines are flat at both ends of a run, so they leave any drift that is not. Where every run
    has that drift and one order, it would pass for a response to the first and last conditions.
    """
    elapsed = times - times[0]
    line = 2 * elapsed / elapsed[-1] - 1
    return np.column_stack([line, line**2, np.exp(-elapsed / _SETTLING)])
