"""What a participant's design can estimate, going by the events and the confounds alone."""

from collections.abc import Sequence

import numpy as np

from simspace.limits import MAX_CONDITIONS
from simspace.methods.estimation.efficiency import Information, estimable
from simspace.settings import Settings
from simspace.stages.participant.estimators import ESTIMATORS
from simspace.stages.participant.estimators.regression import seen_trials
from simspace.stages.participant.stimuli import Stimuli
from simspace.stages.participant.timeline import Timeline
from simspace.values import Efficiency


def design_efficiency(
    timelines: Sequence[Timeline], stimuli: Sequence[Stimuli], settings: Settings
) -> Efficiency | None:
    """None unless there are two conditions to compare. Of too many, the repeated ones count."""
    estimator = ESTIMATORS[settings.estimator]
    lag = estimator.response_lag(settings)
    seen = [seen_trials(timeline, own, lag) for timeline, own in zip(timelines, stimuli)]
    in_runs = [np.unique(run.events.conditions[rows]) for run, rows in zip(timelines, seen)]
    names, n_runs = np.unique(np.concatenate(in_runs), return_counts=True)
    if len(names) > MAX_CONDITIONS:
        names = names[n_runs > 1]
    if not 2 <= len(names) <= MAX_CONDITIONS:
        return None
    information = Information(len(names))
    for timeline, own, present in zip(timelines, stimuli, in_runs):
        groups = timeline.condition_groups(present)
        regressors = own.regressors(groups, timeline.times, lag, settings.hrf)[timeline.kept]
        wanted = np.flatnonzero(np.isin(present, names))
        others = np.delete(regressors, wanted, axis=1)
        nuisance = np.hstack([estimator.nuisance(timeline, settings), others])
        places = np.searchsorted(names, present[wanted])
        information.add_run(places, regressors[:, wanted], nuisance)
    shares = information.efficiencies()
    kept = estimable(shares)
    if kept.sum() < 2:
        return Efficiency(mean=0.0, worst=0.0, worst_pair=(), inestimable=tuple(names.tolist()))
    first, second = np.triu_indices(kept.sum(), 1)
    pairs = shares[np.ix_(kept, kept)][first, second]
    worst = pairs.argmin()
    return Efficiency(
        mean=float(pairs.mean()),
        worst=float(pairs[worst]),
        worst_pair=tuple(names[kept][[first[worst], second[worst]]].tolist()),
        inestimable=tuple(names[~kept].tolist()),
    )


def efficiency_in_words(efficiency: Efficiency) -> str:
    if not efficiency.worst_pair:
        return "no contrast between conditions can be estimated"
    pair = " against ".join(efficiency.worst_pair)
    return f"{efficiency.mean:.0%} on average, and least for {pair} ({efficiency.worst:.1%})"
