"""Regressors for one run. Response and drift models are nilearn's."""

import warnings

import numpy as np
from numpy.typing import NDArray

from simspace.methods.streaming import orthonormal

RESPONSE_LAGS = np.arange(-6.0, 26.0, 2.0)
"""The edges, in seconds after onset, of the bins of the event-locked response."""


def response(onsets: NDArray, durations: NDArray, times: NDArray, hrf: str) -> NDArray:
    """The predicted signal of these events at the acquisition `times`."""
    from nilearn.glm.first_level import compute_regressor

    inside = onsets < times[-1]
    if not inside.any():
        return np.zeros(len(times))
    events = np.array([onsets[inside], durations[inside], np.ones(inside.sum())])
    with warnings.catch_warnings(action="ignore"):
        earliest = min(-24.0, onsets.min() - times[0])
        return compute_regressor(events, hrf, times, min_onset=earliest)[0][:, 0]


def drifts(times: NDArray, cutoff: float, linear: bool) -> NDArray:
    """Volumes x regressors: a constant, any trend, and cosines slower than `cutoff` seconds."""
    columns = [np.ones(len(times)), *[times - times.mean()] * linear]
    if cutoff:
        from nilearn.signal import create_cosine_drift

        even = np.linspace(times[0], times[-1], len(times))
        with warnings.catch_warnings(action="ignore"):
            cosines = create_cosine_drift(1 / cutoff, even)[:, :-1]
        columns += [np.interp(times, even, cosine) for cosine in cosines.T]
    return np.column_stack(columns)


def event_locked(sample: NDArray, onsets: NDArray, times: NDArray, nuisance: NDArray) -> NDArray:
    """Bins x voxels: the response around onsets, with no shape assumed, in noise units."""
    width = RESPONSE_LAGS[1] - RESPONSE_LAGS[0]
    since = times[:, None] - onsets
    # Triangular bins stay estimable whatever the repetition time; the ridge covers empty ones.
    bins = np.stack([np.maximum(1 - abs(since - lag) / width, 0).sum(1) for lag in RESPONSE_LAGS])
    basis = orthonormal(nuisance)
    x, y = (m - basis @ (basis.T @ m) for m in (bins.T, np.nan_to_num(sample.astype(np.float64))))
    y /= np.maximum(y.std(axis=0), 1e-3)
    gram = x.T @ x
    return np.linalg.solve(
        gram + np.eye(len(gram)) * (0.05 * np.trace(gram) / len(gram) + 1e-9), x.T @ y
    )


def typical_response(responses: NDArray) -> NDArray:
    """The one time course that best describes bins x voxels, with its largest swing upwards."""
    shape = np.linalg.eigh(responses @ responses.T)[1][:, -1]
    return shape / shape[np.abs(shape).argmax()]
