"""A participant's runs with their models, once they are known to fit together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from simspace.errors import DataError, Problems
from simspace.io.files import stem
from simspace.io.spellings import check_spellings
from simspace.settings import WINDOW_ESTIMATORS, Settings
from simspace.stages.descriptions import describe_conditions
from simspace.stages.participant.denoising import denoised_alike, notes_on_confounds
from simspace.stages.participant.efficiency import design_efficiency
from simspace.stages.participant.estimators import ESTIMATORS, RunModel
from simspace.stages.participant.levels import check_levels, levels_in_names
from simspace.stages.participant.roles import describing_columns
from simspace.stages.participant.stimuli import Stimuli, stimuli_of
from simspace.stages.participant.timeline import Timeline, read_timeline
from simspace.stages.participant.voxels import check_same_space
from simspace.values import Efficiency, EventCounts, Run, RunSummary
from simspace.wording import counted, listing, unused_rows

_NAMES_OF_REST = ("rest", "fixation", "baseline")


@dataclass(frozen=True)
class ModelledRun:
    timeline: Timeline
    stimuli: Stimuli
    model: RunModel

    def summary(self) -> RunSummary:
        conditions = self.timeline.trials.conditions.tolist()
        return replace(
            self.timeline.summary(),
            dropped=self.model.n_dropped,
            counts=dict(sorted(Counter(conditions).items())),
            order=f"{crc32(repr(conditions).encode()):08x}",
            trends=self.model.has_trends,
        )


@dataclass(frozen=True)
class Models:
    runs: list[ModelledRun]
    unused: list[Run]
    """Those that have no trial to analyse."""
    efficiency: Efficiency | None
    events: EventCounts

    def at_lag(self, lag: float, settings: Settings) -> "Models":
        pairs = [(run.timeline, run.stimuli) for run in self.runs]
        return replace(self, runs=_modelled(pairs, lag, settings))


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Name the file in errors from the methods, which know of no files."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{path}: {error}.") from None


def model_runs(runs: Sequence[Run], settings: Settings) -> Models:
    """Models at the stated lag, or at 0. Raises the runs' problems together, as far as it can."""
    timelines = _read_timelines(runs, settings)
    estimator = ESTIMATORS[settings.estimator]
    stimuli, counts = stimuli_of(timelines, settings)
    efficiency = design_efficiency(timelines, stimuli, settings)
    if settings.estimator in WINDOW_ESTIMATORS:
        counts = EventCounts(counts.unselected, nuisance=counts.nuisance, rest=counts.rest)
    elif efficiency and efficiency.inestimable:
        timelines = [timeline.without(efficiency.inestimable) for timeline in timelines]
        if not efficiency.worst_pair:
            raise DataError(
                f"{runs[0].events} and any other runs cannot tell the conditions "
                f"{listing(efficiency.inestimable)} from each other or from the confounds. Check "
                "for simultaneous onsets, --modulators that only follow the conditions, and blocks "
                "too long for --drift-cutoff."
            )
    pairs = [pair for pair in zip(timelines, stimuli) if pair[0].roles.is_trial.any()]
    modelled = _modelled(pairs, estimator.first_lag(settings), settings)
    used = [run.timeline.run for run in modelled]
    return Models(modelled, [run for run in runs if run not in used], efficiency, counts)


def _read_timelines(runs: Sequence[Run], settings: Settings) -> list[Timeline]:
    problems, timelines = Problems(), []
    for run, level in zip(runs, levels_in_names(runs, settings)):
        with problems.collect():
            timeline = read_timeline(run, settings, level)
            if timeline.roles.is_trial.any():
                timelines.append(timeline)
            elif settings.cross_column and not any(timeline.roles.levels):
                raise DataError(
                    f"{run.events} gives no trial a {settings.cross_column!r}. Fill the column "
                    "in, or leave the run out with --exclude-runs."
                )
            elif not settings.trials:
                raise DataError(
                    f"{run.events} has no trials. Check --condition-column and the file. If "
                    "everyone saw or heard the same movie or story, give --movie."
                )
    with problems.collect():
        check_spellings(
            (c, t.run.events) for t in timelines for c in np.unique(t.trials.conditions)
        )
    with problems.collect():
        check_levels([(str(v), t.run.events) for t in timelines for v in t.levels], settings)
    with problems.collect():
        used, own = [t.run for t in timelines], [t.confounds for t in timelines]
        alike = denoised_alike(used, own, settings)
        timelines = [replace(t, confounds=shared) for t, shared in zip(timelines, alike)]
    with problems.collect():
        _check_crossing(timelines, settings)
    with problems.collect():
        check_same_space([t.space for t in timelines], [t.run.bold[0] for t in timelines])
    with problems.collect():
        descriptions_of(timelines, settings)
    problems.raise_any()
    if not timelines:
        raise DataError(
            f"No trial of {runs[0].events} or of any other run passes --trials "
            f"{' '.join(settings.trials)}. Check the filters; a trial must pass all of them."
        )
    return timelines


def _check_crossing(timelines: Sequence[Timeline], settings: Settings) -> None:
    parts_of: dict[str, list[str]] = {}
    for timeline in timelines:
        trials = timeline.trials
        columns = [trials.columns[name].tolist() for name in settings.condition_column]
        for label, *parts in zip(trials.conditions.tolist(), *columns):
            if (other := parts_of.setdefault(label, parts)) != parts:
                raise DataError(
                    f"{timeline.run.events}: {other} and {parts} would both be called {label!r}. "
                    "Rename one, or name the columns in another order."
                )


def _modelled(
    runs: Sequence[tuple[Timeline, Stimuli]], lag: float, settings: Settings
) -> list[ModelledRun]:
    problems, modelled = Problems(), []
    for timeline, stimuli in runs:
        with problems.collect(), blaming(timeline.run.events):
            model = ESTIMATORS[settings.estimator].model(timeline, stimuli, lag, settings)
            modelled.append(ModelledRun(timeline, stimuli, model))
    problems.raise_any()
    return modelled


def descriptions_of(timelines: Sequence[Timeline], settings: Settings) -> dict[str, dict[str, str]]:
    rows = (
        (timeline.run.events, name, str(condition), str(value))
        for timeline in timelines
        for name in describing_columns(settings)
        for condition, value in zip(timeline.trials.conditions, timeline.trials.columns[name])
    )
    return describe_conditions(rows, settings.class_column)


def notes_on(models: Models, settings: Settings) -> list[str]:
    timelines, notes = [run.timeline for run in models.runs], []
    is_regression = settings.estimator not in WINDOW_ESTIMATORS
    if models.unused:
        names = listing(stem(run.bold[0]) for run in models.unused)
        notes.append(f"Left out, as they have no trial to analyse: {names}.")
    if models.efficiency and (names := listing(models.efficiency.inestimable)):
        note = f"The design cannot estimate contrasts between {names} and the other conditions."
        notes.append(f"{note} They were modelled, but not analysed." if is_regression else note)
    if dropped := sum(run.model.n_dropped for run in models.runs):
        notes.append(
            f"Dropped {counted(dropped, 'trial')} whose response falls outside the usable volumes."
        )
    notes += unused_rows(
        "the events files", sum((t.roles.passed_over for t in timelines), Counter())
    )
    amplitudes = np.concatenate([timeline.trials.amplitudes for timeline in timelines])
    if is_regression and (unknown := int(np.isnan(amplitudes).sum())):
        notes.append(f"The modulation is missing for {counted(unknown, 'trial')}, and taken as 1.")
    if is_regression and (silent := int((amplitudes == 0).sum())):
        notes.append(f"Left out {counted(silent, 'trial')} whose modulation is 0.")
    if not is_regression and (amplitudes != 1).any():
        notes.append(f"The modulation column is not used: {settings.estimator} fits no model.")
    notes += notes_on_confounds([timeline.confounds for timeline in timelines])
    for label in sorted({str(c) for t in timelines for c in t.trials.conditions}):
        if label.casefold() in _NAMES_OF_REST:
            notes.append(f"{label!r} is analysed as a condition. If it is rest, give --baseline.")
    if all(map(_may_count_volumes, timelines)):
        notes.append(
            "Every onset is a whole number in the first half of its run. Are they volumes?"
        )
    return notes


def _may_count_volumes(timeline: Timeline) -> bool:
    onsets = timeline.events.onsets
    return bool(onsets.max() < timeline.times[-1] / 2 and not (onsets % 1).any())
