"""Estimators that fit a model of the response: glm, lsa and lss."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from simspace.methods.estimation.design import trends
from simspace.methods.estimation.glm import Glm
from simspace.methods.estimation.streaming import Sums
from simspace.methods.estimation.windows import within
from simspace.settings import Settings
from simspace.stages.participant.estimators.base import (
    Cite,
    Estimator,
    Fit,
    RunModel,
    require_trials,
)
from simspace.stages.participant.stimuli import Stimuli
from simspace.stages.participant.timeline import RESPONSE_TAIL, Scan, Timeline

_RISE, _FALL = 3.0, 8.0
"""A response is strong from so many seconds after an event's onset to so many after its end."""
_SHAPES = {"spm": "SPM's", "glover": "Glover's"}


def seen_trials(timeline: Timeline, stimuli: Stimuli, lag: float) -> NDArray:
    """Marks the trials that have a response, and a usable volume while it is strong."""
    times, onsets = timeline.times, stimuli.onsets + lag
    ends = np.maximum(onsets + stimuli.durations + _FALL, onsets + _RISE + np.diff(times).max())
    seen = within(times[timeline.kept], onsets + _RISE, ends).any(axis=1)
    return seen & timeline.roles.is_trial & (stimuli.amplitudes != 0)


class Regression(Estimator):
    usual_lag = "auto"
    usual_drift_period = 128.0
    removes_trend = False
    separate: ClassVar[bool] = False

    @abstractmethod
    def targets(self, timeline: Timeline, seen: NDArray) -> tuple[NDArray, NDArray]:
        """Each event's pattern or -1, and each pattern's block. `seen` marks the usable trials."""

    @abstractmethod
    def unit(self, cite: Cite) -> str:
        """What has a pattern of its own."""

    def has_trends(self, scan: Scan, settings: Settings) -> bool:
        """A cutoff of 0, or one raised beyond the run, is meant to keep blocks as slow as those."""
        length = scan.times[-1] - scan.times[0]
        return bool(0 < self.drift_period(settings) <= max(self.usual_drift_period, length))

    def nuisance(self, scan: Scan, settings: Settings) -> NDArray:
        usual = self.drifts_and_confounds(scan, settings)
        if not self.has_trends(scan, settings):
            return usual
        return np.hstack([trends(scan.times)[scan.kept], usual])

    def model(
        self, timeline: Timeline, stimuli: Stimuli, lag: float, settings: Settings
    ) -> RunModel:
        conditions, seen = timeline.events.conditions, seen_trials(timeline, stimuli, lag)
        require_trials(conditions[seen])
        groups, blocks = self.targets(timeline, seen)
        regressors = stimuli.regressors(groups, timeline.times, lag, settings.hrf)[timeline.kept]
        wanted, unwanted = np.hsplit(regressors, [len(blocks)])
        nuisance = self.nuisance(timeline, settings)
        glm = Glm(wanted, np.hstack([nuisance, unwanted]), self.separate)

        def fit(sums: Sums, n_threads: int) -> Fit:
            effects = glm.fit(sums, n_threads)
            return Fit(effects.values, effects.noise, effects.errors, effects.covariance)

        onsets = stimuli.onsets + lag
        ends = onsets + stimuli.durations
        targets = [np.flatnonzero(groups == group) for group in range(len(blocks))]
        spans = [(onsets[rows[0]], ends[rows].max() + RESPONSE_TAIL) for rows in targets]
        first = [rows[0] for rows in targets]
        return RunModel(
            conditions=conditions[first],
            levels=timeline.roles.levels[first],
            blocks=blocks,
            spans=np.array(spans),
            n_dropped=int((timeline.roles.is_trial & ~seen & (stimuli.amplitudes != 0)).sum()),
            regressors=regressors,
            nuisance=nuisance,
            operator=glm.operator,
            weights=glm.weights,
            fit=fit,
            has_trends=self.has_trends(timeline, settings),
        )

    def describe(self, settings: Settings, cite: Cite) -> str:
        return (
            f"A pattern was estimated for each {self.unit(cite)} by a general linear model with"
            f" a double-gamma response of {_SHAPES[settings.hrf]} shape and AR(1) noise, and each"
            " voxel was divided by its residual standard deviation."
        )


class ByCondition(Regression):
    per_trial = False

    def targets(self, timeline: Timeline, seen: NDArray) -> tuple[NDArray, NDArray]:
        """A condition has a pattern for each level, and those form one block."""
        by_condition = timeline.condition_groups(np.unique(timeline.events.conditions[seen]))
        levels, by_level = np.unique(timeline.roles.levels, return_inverse=True)
        cells = by_condition * len(levels) + by_level
        wanted = np.unique(cells[seen])
        groups = np.where(np.isin(cells, wanted), np.searchsorted(wanted, cells), -1)
        return groups, wanted // len(levels)

    def unit(self, cite: Cite) -> str:
        return "condition and run"


class ByTrial(Regression):
    def targets(self, timeline: Timeline, seen: NDArray) -> tuple[NDArray, NDArray]:
        blocks = timeline.blocks()[seen[timeline.roles.is_trial]]
        return np.where(seen, np.cumsum(seen) - 1, -1), blocks

    def unit(self, cite: Cite) -> str:
        return f"trial, all in one model {cite('mumford')}"


class EachTrialAlone(ByTrial):
    separate = True

    def unit(self, cite: Cite) -> str:
        return f"trial, each in a model of its own {cite('mumford')}"
