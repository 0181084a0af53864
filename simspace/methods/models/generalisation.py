"""Whether mean fits, and their differences, would hold in new participants and new conditions.

Without signal, crossnobis distances average zero but are skewed, and most widely for rare
conditions. Their ranks and correlations then favour some models in everyone alike. So each test
here also requires the same result of the fit's contrast, which is linear in the distances.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simspace.methods.inference import (
    ALPHA,
    Significance,
    false_discovery,
    significance,
    too_few,
    untested,
)
from simspace.methods.inference.p_values import NO_DATA

FEWEST_CONDITIONS = 6
"""For a bootstrap of conditions."""
_ALONE = "one participant allows no claim about others"
_TINY = 1e-300
_ROUNDING = 1e-9
"""A difference between two fits that is smaller is none."""


@dataclass(frozen=True)
class Generalisation:
    """The mean over participants of a fit, or of a difference, as an estimate for a population.

    Attributes
    ----------
    test : Significance
        Against no fit, on one side; or against no difference, on both.
    standard_error : ndarray
        NaN, like the bounds, where it cannot be estimated.
    lower : ndarray
        The lower bound of the 95% confidence interval, uncorrected.
    upper : ndarray
        Its upper bound.
    """

    test: Significance
    standard_error: NDArray
    lower: NDArray
    upper: NDArray


@dataclass(frozen=True)
class Sample:
    """Participants x regions x fits or differences. Someone who lacks a region has NaN there."""

    values: NDArray
    contrasts: NDArray
    two_sided: bool
    chance: NDArray | float = 0.0
    """Of the values. That of the contrasts is zero."""

    @property
    def counts(self) -> NDArray:
        return np.isfinite(self.values).sum(axis=0)

    @property
    def size(self) -> NDArray:
        """`counts`, with NaN where participants are too few to have a variance."""
        return np.where(self.counts > 1, self.counts, np.nan)

    @property
    def mean(self) -> NDArray:
        return self.mean_and_error(self.values)[0]

    @property
    def direction(self) -> NDArray | float:
        """The side on which the evidence must lie."""
        if not self.two_sided:
            return 1.0
        return np.where(np.abs(self.mean) > _ROUNDING, np.sign(self.mean), 0)

    def mean_and_error(self, values: NDArray) -> tuple[NDArray, NDArray]:
        n = self.size
        mean = np.nansum(values, axis=0) / n
        return mean, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (n * (n - 1)))


def to_new_participants(sample: Sample, signs: NDArray) -> Generalisation:
    """Tested by permutations x participants `signs`, with Student's interval."""
    free_signs = sample.counts - 1 if sample.two_sided else sample.counts
    reasons = np.where(sample.counts, too_few(free_signs * math.log(2), "participants"), NO_DATA)

    def flipped(values: NDArray) -> Significance:
        values = np.nan_to_num(values)
        null = np.tensordot(signs.astype(np.float64), values, axes=1)
        if sample.two_sided:
            np.abs(null, out=null)
        return significance(sample.direction * values.sum(axis=0), null, reasons)

    test = flipped(sample.values - sample.chance).requiring(flipped(sample.contrasts))
    return _with_interval(test, sample, *sample.mean_and_error(sample.values), sample.size - 1)


def to_new_conditions(
    sample: Sample, mean: NDArray, variance: NDArray, n_conditions: int
) -> Generalisation:
    """By Student's t, for a `mean` whose `variance` is over participants and conditions."""
    from scipy.special import stdtr

    def tail(estimate: NDArray, error: NDArray, freedom: NDArray) -> NDArray:
        p_value = stdtr(freedom, -sample.direction * estimate / np.maximum(error, _ROUNDING))
        return np.clip(2 * p_value if sample.two_sided else p_value, _TINY, 1)

    count = sample.counts
    reasons = np.select([count > 1, count == 1], ["", _ALONE], NO_DATA).astype(object)
    error = np.sqrt(variance)
    freedom = np.minimum(sample.size, n_conditions) - 1
    p_value = np.maximum(
        tail(mean, error, freedom), tail(*sample.mean_and_error(sample.contrasts), sample.size - 1)
    )
    test = Significance(p_value, _holm(p_value), false_discovery(p_value), reasons)
    return _with_interval(test, sample, mean, error, freedom)


def without_interval(test: Significance) -> Generalisation:
    nothing = np.full(test.p_value.shape, np.nan)
    return Generalisation(test, nothing, nothing, nothing)


def not_generalised(sample: Sample, reason: str) -> Generalisation:
    return without_interval(untested(sample.values.shape[1:], reason))


def _with_interval(
    test: Significance, sample: Sample, mean: NDArray, error: NDArray, freedom: NDArray
) -> Generalisation:
    from scipy.special import stdtrit

    reach = stdtrit(freedom, 1 - ALPHA / 2) * error
    most = 2 if sample.two_sided else 1  # of a difference between fits, and of a fit
    lower, upper = np.clip([mean - reach, mean + reach], -most, most)
    return Generalisation(test, error, lower, upper)


def _holm(p_values: NDArray) -> NDArray:
    """Family-wise p-values, whatever the tests' dependence. NaN is passed over."""
    tested = np.flatnonzero(np.isfinite(p_values))
    order = tested[np.argsort(p_values.ravel()[tested])]
    adjusted = np.full(p_values.size, np.nan)
    adjusted[order] = np.maximum.accumulate(p_values.ravel()[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).reshape(p_values.shape)
