"""Finding out, before any heavy work, what there is to do and what is wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from simspace.dataset.regions import for_participant
from simspace.dataset.study import Study
from simspace.errors import DataError, NothingMatchedError, SimspaceError, combined
from simspace.io.spellings import check_spellings
from simspace.running.absence import wanted_task
from simspace.running.attempts import attempt_each
from simspace.running.jobs import Job, participant_job
from simspace.values import ParticipantFiles

if TYPE_CHECKING:
    from simspace.stages.preflight import Preview

_WORTH_A_PROCESS = 30
"""Participants whose files are found in about the time that a process takes to import pybids."""


@dataclass
class Survey:
    """By participant. Each is in at most one of `jobs`, `failures` and `excluded`."""

    jobs: dict[str, Job] = field(default_factory=dict)
    failures: dict[str, SimspaceError] = field(default_factory=dict)
    excluded: dict[str, SimspaceError] = field(default_factory=dict)
    """Those who have no runs that match."""
    files: dict[str, ParticipantFiles] = field(default_factory=dict)
    previews: dict[str, "Preview"] = field(default_factory=dict)

    def fail(self, participant: str, error: SimspaceError) -> None:
        self.jobs.pop(participant, None)
        self.failures[participant] = error

    def forget(self, participant: str) -> None:
        """Drop the reason why someone could not be computed."""
        self.failures.pop(participant, None)
        self.excluded.pop(participant, None)

    def raise_failures(self) -> None:
        if self.failures:
            error = combined(list(self.failures.values()))
            raise type(error)(f"No results for {', '.join(self.failures)}.\n{error}")

    def notes_on(self, participant: str) -> list[str]:
        return [*self.files[participant].notes, *self.previews[participant].notes]


def find_jobs(
    study: Study,
    output: Path,
    participants: Sequence[str],
    everyone: list[str],
    cores: int,
    meanwhile: Iterator[object] | None,
) -> Survey:
    """Look for these participants' files in other processes, so that no worker inherits pybids."""
    tasks = {who: partial(_find_job, study, output, who, everyone) for who in participants}
    n_processes = min(cores, 1 + len(tasks) // _WORTH_A_PROCESS)
    found = dict(attempt_each(tasks, n_processes, meanwhile, isolated=cores > 1))
    survey = Survey()
    for participant in participants:
        result = found[participant]
        if not isinstance(result, SimspaceError):
            survey.files[participant], survey.jobs[participant] = result
        elif isinstance(result, NothingMatchedError) and not study.settings.participant_label:
            survey.excluded[participant] = result
        else:
            survey.failures[participant] = result
    if study.settings.cross_column == "task":
        _name_by_all_tasks(survey, wanted_task(study.settings))
    return survey


def _name_by_all_tasks(survey: Survey, wanted: str) -> None:
    """Someone who lacks a task is still part of this analysis, and of no other."""
    tasks = {task for job in survey.jobs.values() for task in job.publication.task.split("+")}
    name = wanted or "+".join(sorted(tasks))
    for who, job in survey.jobs.items():
        survey.jobs[who] = replace(job, publication=replace(job.publication, task=name))


def _find_job(
    study: Study, output: Path, participant: str, everyone: list[str]
) -> tuple[ParticipantFiles, Job]:
    files = study.files(participant)
    own = for_participant(study.settings, files, everyone)
    own = replace(
        own, surface_mesh=own.surface_mesh or study.meshes(files), participant_label=(participant,)
    )
    return files, participant_job(files, own, output, study.sources.record(files))


def inspect(
    survey: Survey,
    participants: Sequence[str],
    cores: int,
    meanwhile: Iterator[object] | None,
    *,
    reading_betas: bool,
) -> None:
    """Preview these participants, and move those with problems to the failures."""
    if not participants:
        return
    from simspace.stages.participant.names import check_names, with_other_participants
    from simspace.stages.preflight import preview

    events_files = [
        run.events for files in survey.files.values() for run in files.runs if run.events
    ]
    check_names(with_other_participants(events_files), survey.jobs[participants[0]].settings)
    tasks = {
        who: partial(preview, survey.files[who], survey.jobs[who].settings, reading_betas)
        for who in participants
    }
    found = dict(attempt_each(tasks, cores, meanwhile))
    for participant in participants:
        result = found[participant]
        if isinstance(result, SimspaceError):
            survey.fail(participant, result)
        else:
            survey.previews[participant] = result
    try:
        check_spellings(
            (label, f"{who}'s events")
            for who, seen in survey.previews.items()
            for label in seen.counts
        )
    except DataError as error:
        for participant in survey.previews:
            survey.fail(participant, error)
