"""A participant's movie runs: their names, usable volumes and scenes, before any data is read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError, Problems
from simspace.io.events import read_events
from simspace.io.files import entity, stem
from simspace.io.movies import MovieRun
from simspace.io.tables import read_sheet
from simspace.methods.estimation.edges import interior, trend_degree, usual_trim
from simspace.methods.linear_algebra import orthonormal
from simspace.settings import DEFAULTS, Settings
from simspace.stages.descriptions import describe_conditions
from simspace.stages.participant.denoising import denoised_alike, notes_on_confounds
from simspace.stages.participant.estimators import ESTIMATORS
from simspace.stages.participant.roles import assign_roles, describing_columns, further_columns
from simspace.stages.participant.timeline import Scan, check_clock, read_scan
from simspace.stages.participant.voxels import check_same_space
from simspace.values import Events, Run, RunSummary
from simspace.wording import listing

USUAL_LAG = 4.5
"""Seconds by which the response follows a scene."""
_FEWEST_FREE = 10
"""Volumes that a run must have beyond its nuisance regressors."""
_MANY_CONFOUNDS = 1 / 4
"""For each volume that is kept. More remove much of any slow response by chance."""
_NAMING = ("ses", "task", "run")
_FURTHER_NAMING = ("acq", "ce", "dir")
"""These may differ between people who saw the same thing, so they count only where they must."""


@dataclass(frozen=True)
class PlannedRun:
    name: str
    scan: Scan
    trim: float
    """Seconds that are left out at the start."""
    scenes: Events | None

    @property
    def kept(self) -> NDArray:
        return self.scan.kept & interior(self.scan.times, self.trim)

    @property
    def confounds(self) -> NDArray:
        """Kept volumes x the regressors of the confounds table, without its cosines."""
        table = self.scan.confounds
        is_signal = [not name.startswith("cosine") for name in table.sources]
        return table.regressors[self.kept].compress(is_signal, axis=1)

    def without(self, volumes: NDArray) -> "PlannedRun":
        return replace(self, scan=replace(self.scan, kept=self.scan.kept & ~volumes))

    def nuisance(self, settings: Settings) -> NDArray:
        """Kept volumes x an orthonormal basis of the drift terms and the confounds."""
        scan, kept = self.scan, self.kept
        if kept.sum() >= _FEWEST_FREE:
            basis = orthonormal(self._regressors(settings))
            if len(basis) - basis.shape[1] >= _FEWEST_FREE:
                return basis
        fewer = "choose fewer --confounds, " if scan.confounds.sources else ""
        raise DataError(
            f"{scan.run.bold[0]}: only {kept.sum()} of its {len(kept)} volumes are left after "
            f"censoring and trimming, which is too few to denoise. Lower --movie-trim, {fewer}or "
            "leave the run out with --exclude-runs."
        )

    def _regressors(self, settings: Settings) -> NDArray:
        scan = replace(self.scan, kept=self.kept)
        times = scan.times[scan.kept] - scan.times.mean()
        if degree := trend_degree(float(np.ptp(scan.times)), self.trim, drift_period(settings)):
            return np.column_stack([np.vander(times, degree + 1), self.confounds])
        return np.column_stack([ESTIMATORS["glm"].drifts_and_confounds(scan, settings), times])

    def clock(self, settings: Settings) -> MovieRun:
        image = Path(self.scan.run.bold[0]).name
        run = MovieRun(self.name, image, self.scan.times, self.kept, self.nuisance(settings))
        if self.scenes is None:
            return run
        spans = np.column_stack([self.scenes.onsets, self.scenes.ends]) + scene_lag(settings)
        return replace(run, scenes=tuple(self.scenes.conditions.tolist()), spans=spans)

    def summary(self) -> RunSummary:
        scenes = [] if self.scenes is None else self.scenes.conditions.tolist()
        return replace(
            self.scan.summary(),
            counts=dict(sorted(Counter(scenes).items())),
            trimmed=int((self.scan.kept & ~self.kept).sum()),
            trim=self.trim,
        )


def drift_period(settings: Settings) -> float:
    return ESTIMATORS["glm"].drift_period(settings)


def scene_lag(settings: Settings) -> float:
    return settings.lag if isinstance(settings.lag, float) else USUAL_LAG


def plan_runs(runs: Sequence[Run], settings: Settings) -> list[PlannedRun]:
    """Raises the runs' problems together."""
    problems, planned = Problems(), []
    for name, run in zip(run_names([run.bold[0] for run in runs]), runs):
        with problems.collect():
            scan = read_scan(run, settings)
            trim = usual_trim(scan.times) if settings.movie_trim is None else settings.movie_trim
            planned.append(PlannedRun(name, scan, trim, _scenes(name, scan, settings)))
    problems.raise_any()
    alike = denoised_alike(runs, [run.scan.confounds for run in planned], settings)
    planned = [
        replace(run, scan=replace(run.scan, confounds=own)) for run, own in zip(planned, alike)
    ]
    for each in planned:
        with problems.collect():
            each.nuisance(settings)
    with problems.collect():
        check_same_space([run.scan.space for run in planned], [run.bold[0] for run in runs])
    with problems.collect():
        scene_descriptions(planned, settings)
    problems.raise_any()
    return planned


def run_names(images: Sequence[str]) -> list[str]:
    """What matches a run between people. Files without BIDS names are matched by position.

    >>> run_names(["sub-1_task-x_acq-a_run-1_bold.nii", "sub-1_task-x_acq-a_run-002_bold.nii"])
    ['task-x_run-01', 'task-x_run-02']
    >>> run_names(["first.nii", "second.nii"])
    ['run-01', 'run-02']
    """
    for keys in (_NAMING, (*_NAMING, *_FURTHER_NAMING)):
        names = [_name(image, keys) for image in images]
        if len(set(names)) == len(names):
            return names
    if twice := [image for image, name in zip(images, names) if entity(image, "task")]:
        raise DataError(
            f"{twice[0]} and the other runs do not all differ in their ses- or run- labels, by "
            "which --movie matches runs between people. Name them apart, or leave the copy out."
        )
    return [f"run-{number:02}" for number in range(1, len(images) + 1)]


def _name(image: str, keys: Sequence[str]) -> str:
    labels = {key: entity(image, key) for key in keys}
    labels["run"] = labels["run"] or "1"
    return "_".join(
        f"{key}-{int(label):02}" if label.isdecimal() else f"{key}-{label}"
        for key, label in labels.items()
        if label
    )


def _scenes(name: str, scan: Scan, settings: Settings) -> Events | None:
    """The rows that last. Those that no column tells apart are named after their onsets."""
    path = scan.run.events
    if not path or not (sheet := read_sheet(path, ["onset"])).rows:
        return None
    columns = settings.condition_column
    is_unnamed = columns == DEFAULTS["condition_column"] and not sheet.has(*columns)
    listed = read_events(path, ["onset"] if is_unnamed else columns, further_columns(settings))
    events, roles = assign_roles(listed, path, settings)
    scenes = events.only(roles.is_trial & (events.durations > 0))
    if not len(scenes.onsets):
        return None
    check_clock(scenes, scan.times, scan.run)
    if is_unnamed or len(set(scenes.conditions)) == 1 < len(scenes.onsets):
        labels = [f"{name} {clock_time(onset)}" for onset in scenes.onsets]
        return replace(scenes, conditions=np.array(labels))
    return scenes


def clock_time(seconds: float) -> str:
    """
    >>> clock_time(75.2)
    '01:15'
    """
    return "{:02}:{:02}".format(*divmod(max(round(seconds), 0), 60))


def scene_descriptions(runs: Sequence[PlannedRun], settings: Settings) -> dict[str, dict[str, str]]:
    rows = (
        (run.scan.run.events, name, str(scene), str(value))
        for run in runs
        if run.scenes is not None
        for name in describing_columns(settings)
        for scene, value in zip(run.scenes.conditions, run.scenes.columns[name])
    )
    return describe_conditions(rows, settings.class_column)


def notes_on_runs(runs: Sequence[PlannedRun]) -> list[str]:
    notes = notes_on_confounds([run.scan.confounds for run in runs])
    notes += _notes_on_short_runs(runs)
    without = [stem(run.scan.run.bold[0]) for run in runs if run.scenes is None]
    if 0 < len(without) < len(runs):
        notes.append(f"No scenes are listed for {', '.join(without)}.")
    return notes


def _notes_on_short_runs(runs: Sequence[PlannedRun]) -> list[str]:
    short = [
        f"{stem(run.scan.run.bold[0])} ({n_confounds} beside drift, for {run.kept.sum()} volumes)"
        for run in runs
        if (n_confounds := run.confounds.shape[1]) > _MANY_CONFOUNDS * run.kept.sum()
    ]
    if not short:
        return []
    return [
        f"There are many confounds for the usable volumes of {listing(short)}. They also remove "
        "part of the response, and so lower correlations between people."
    ]
