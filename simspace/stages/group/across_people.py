"""Published trial patterns or movie series, as the comparison across people reads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io import archive
from simspace.io.trials import StoredTrials
from simspace.methods.across.comparison import Task
from simspace.methods.across.conditions import ConditionTask
from simspace.methods.across.segments import SegmentTask, segment_length
from simspace.methods.isc.shifts import run_slices
from simspace.settings import SELECTED, Settings
from simspace.stages.group.audience import open_audience
from simspace.stages.group.participant_files import one_file_each
from simspace.stages.participant.classifier_input import ClassifierInput
from simspace.stages.participant.movie_runs import drift_period
from simspace.stages.participant.repeats import classes_of
from simspace.values import ConditionPatterns, Regions, Voxels
from simspace.wording import counted


class ImpossibleError(DataError):
    """The study allows no comparison across people. Its other analyses are not at fault."""


@dataclass(frozen=True)
class AcrossScheme:
    """What was recognised."""

    what: str
    """``conditions``, ``classes`` or ``segments``."""
    unseen_items: bool = False
    segment_volumes: int = 0
    one_run: bool = False
    """Whether a movie's single run was cut in halves."""


@dataclass(frozen=True)
class Person:
    name: str
    voxels: Voxels
    regions: dict[str, NDArray]
    """The usable locations of each, ascending."""
    n_samples: int
    read: Callable[[NDArray], NDArray]
    """Gives samples x these locations."""


@dataclass(frozen=True)
class Cohort:
    people: list[Person]
    task: Task
    scheme: AcrossScheme
    notes: tuple[str, ...] = ()


def open_trials(files: Sequence[str], pattern_files: Sequence[str], settings: Settings) -> Cohort:
    """`pattern_files` give the regions. Without them, each person's voxels are one region."""
    stored = list(one_file_each(files, StoredTrials, lambda own: own.about.participant).values())
    _check_enough(len(stored))
    regions = {}
    for path in pattern_files:
        means = archive.load(path, ConditionPatterns, without=("means",))
        regions[means.participant] = means.regions
    classes: dict[str, str] = {}
    each = [classes_of(own.about, settings) for own in stored]
    for own, found in zip(stored, each):
        if any(each) and not found:
            raise DataError(f"{own.path} has no classes. Run the participant level again.")
        classes |= found or {}
    try:
        task = ConditionTask(
            conditions=[own.about.conditions for own in stored],
            runs=[own.about.runs for own in stored],
            classes=classes or None,
            unseen_items=settings.test_items == "unseen",
            n_permutations=settings.n_permutations,
            seed=settings.random_seed,
        )
    except DataError as reason:
        raise ImpossibleError(str(reason)) from None
    people = [_with_trials(own, regions.get(own.about.participant)) for own in stored]
    scheme = AcrossScheme("classes" if classes else "conditions", task.items is not None)
    return Cohort(people, task, scheme, _notes_on_conditions(stored, task))


def open_movies(files: Sequence[str], settings: Settings) -> Cohort:
    audience = open_audience(files)
    _check_enough(len(audience.people))
    clock = audience.clock
    length = segment_length(clock.repetition_time)
    try:
        task = SegmentTask(
            clock.kept,
            run_slices(clock.lengths),
            length,
            settings.n_permutations,
            settings.random_seed,
            drift_period=(drift_period(settings) or np.inf) / clock.repetition_time,
        )
    except DataError as reason:
        raise ImpossibleError(str(reason)) from None
    people = [
        Person(
            name=own.about.participant,
            voxels=own.about.voxels,
            regions=_by_name(own.regions),
            n_samples=len(clock.times),
            read=partial(audience.read, at),
        )
        for at, own in enumerate(audience.people)
    ]
    scheme = AcrossScheme("segments", segment_volumes=length, one_run=task.one_run)
    return Cohort(people, task, scheme)


def _check_enough(n_people: int) -> None:
    if n_people < 2:
        raise ImpossibleError("Leaving one person out needs at least two participants.")


def _with_trials(stored: StoredTrials, regions: Regions | None) -> Person:
    about = stored.about
    dampings = ClassifierInput(about, "lda").dampings

    def read(locations: NDArray) -> NDArray:
        patterns = stored.patterns(locations)
        for run, damp in dampings.items():
            patterns[about.runs == run] = damp @ patterns[about.runs == run]
        return patterns

    return Person(
        name=about.participant,
        voxels=about.voxels,
        regions=_by_name(regions) if regions else {about.voxels.name: about.voxels.locations},
        n_samples=len(about.runs),
        read=read,
    )


def _by_name(regions: Regions) -> dict[str, NDArray]:
    """Selected voxels were chosen with the labels of the runs that would be tested."""
    members = zip(regions.names, regions.members())
    return {name: np.sort(locations) for name, locations in members if name != SELECTED}


def _notes_on_conditions(stored: Sequence[StoredTrials], task: ConditionTask) -> tuple[str, ...]:
    if task.by_class:
        return (
            "People have few conditions in common, so they were aligned on the classes' means. "
            "After alignment, an item that a person saw twice can then pass for its class.",
        )
    everyones = {name for own in stored for name in own.about.conditions.tolist()}
    if n_lacking := len(everyones) - len(task.conditions):
        lacking = counted(n_lacking, "condition")
        return (f"Classification across participants leaves out {lacking} that someone lacks.",)
    return ()
