"""What every estimator provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.methods.estimation.design import drifts
from simspace.methods.estimation.streaming import Sums
from simspace.settings import Settings
from simspace.stages.participant.stimuli import Stimuli
from simspace.stages.participant.timeline import Scan, Timeline
from simspace.values import WindowVolumes

Cite = Callable[[str], str]
"""Gives the citation of a work, by its key."""


@dataclass(frozen=True)
class Fit:
    """One run's patterns, which are `effects` over each voxel's `scale`."""

    effects: NDArray
    scale: NDArray
    errors: NDArray | None = None
    covariance: NDArray | None = None
    volumes: WindowVolumes | None = None


@dataclass(frozen=True)
class RunModel:
    """The patterns that one run will give, and how to make them from one pass over it."""

    conditions: NDArray
    """For each pattern, like `levels`, `blocks` and `spans`."""
    levels: NDArray
    blocks: NDArray
    spans: NDArray
    n_dropped: int
    regressors: NDArray
    """Usable volumes x the patterns' regressors, then those of events that give no pattern."""
    nuisance: NDArray
    """Usable volumes x drift terms and confounds."""
    operator: NDArray
    """With `weights`, what `accumulate` must sum for `fit`."""
    weights: NDArray
    fit: Callable[[Sums, int], Fit]
    """Takes the sums and a number of threads."""
    has_trends: bool = False
    """Whether `nuisance` holds the three `trends`."""


class Estimator(ABC):
    usual_lag: ClassVar[float | str]
    usual_drift_period: ClassVar[float]
    removes_trend: ClassVar[bool]
    per_trial: ClassVar[bool] = True
    """Whether a run gives a pattern for each trial or block, not just for each condition."""

    @abstractmethod
    def model(
        self, timeline: Timeline, stimuli: Stimuli, lag: float, settings: Settings
    ) -> RunModel:
        """Raises `DataError` if the run's design does not suit this estimator."""

    @abstractmethod
    def describe(self, settings: Settings, cite: Cite) -> str:
        """The sentences for a methods paragraph."""

    def check_image(self, volume: NDArray, path: str) -> None:  # noqa: B027
        """Refuse, going by one volume, images that this estimator cannot use."""

    def finish(self, patterns: NDArray) -> None:  # noqa: B027
        """Change the patterns in place, once the usable voxels are known."""

    def lag(self, settings: Settings) -> float | str:
        return self.usual_lag if settings.lag is None else settings.lag

    def first_lag(self, settings: Settings) -> float:
        """The lag until the data show a better one, if they are asked."""
        lag = self.lag(settings)
        return 0.0 if isinstance(lag, str) else lag

    def response_lag(self, settings: Settings) -> float:
        """How much later than usual that takes the response to be."""
        return self.first_lag(settings)

    def drift_period(self, settings: Settings) -> float:
        return self.usual_drift_period if settings.drift_cutoff is None else settings.drift_cutoff

    def drifts_and_confounds(self, scan: Scan, settings: Settings) -> NDArray:
        """Usable volumes x regressors."""
        period = 0 if scan.confounds.has_cosines else self.drift_period(settings)
        slow = drifts(scan.times, period, linear=self.removes_trend)
        return np.hstack([slow, scan.confounds.regressors])[scan.kept]

    def nuisance(self, scan: Scan, settings: Settings) -> NDArray:
        """Usable volumes x all that is removed from a run with trials, but for events."""
        return self.drifts_and_confounds(scan, settings)


def require_trials(conditions: NDArray) -> None:
    if not len(conditions):
        raise DataError("no trial's response falls in the usable volumes. Check the onsets")
