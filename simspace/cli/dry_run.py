"""The dry run's account of what would be analysed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from simspace.running.changes import replacements
from simspace.running.planning import Agenda
from simspace.running.shares import Resources, Share
from simspace.wording import counted, listing

if TYPE_CHECKING:
    from simspace.stages.preflight import Preview

_CONDITIONS_NAMED = 200


def describe(agenda: Agenda) -> str:
    survey = agenda.survey
    lines = []
    for participant, seen in survey.previews.items():
        job, work = survey.jobs.get(participant), seen.work
        state = " (up to date)" if job and job.is_done() else ""
        lines.append(
            f"{participant}{state}: {counted(work.n_runs, 'run')}, {work.n_patterns} patterns,"
            f" {work.n_voxels} voxels"
        )
        lines += [f"  {line}" for line in _details(seen)]
        lines += [f"  note: {note}" for note in survey.notes_on(participant)]
    lines += [f"note: {note}" for note in agenda.reuse.notes()]
    again = [each.job for each in agenda.reuse.reanalyses.values()]
    lines += [f"note: {note}" for note in replacements([*survey.jobs.values(), *again])]
    lines += [f"excluded: {reason}" for reason in survey.excluded.values()]
    return "\n".join(lines)


def describe_cost(
    agenda: Agenda, resources: Resources, share: Share, for_group: Share | None
) -> str:
    """`share` is each participant's, and `for_group` is None at the participant level."""
    from simspace.running.durations import study_seconds
    from simspace.running.pace import slowness

    if not agenda.workloads:
        return "estimate: none, as no participant's images or patterns are here to be sized"
    done = {who for who, job in agenda.survey.jobs.items() if job.is_done()}
    names = [*agenda.stale, *agenda.reuse.reanalyses]
    people = [work for who, work in zip(names, agenda.workloads) if who not in done]
    memory = share.memory * share.n_processes if people else 0
    group, n_threads = None, 1
    if for_group:
        group = agenda.group_size
        memory, n_threads = max(memory, for_group.memory), for_group.n_threads
    elif not people:
        return "estimate: nothing to compute"
    steps = study_seconds(people, group, agenda.used, share, n_threads)
    total, longest = sum(steps.values()), max(steps, key=steps.__getitem__)
    expected = _duration(total * slowness())
    return (
        f"estimate: about {expected} on {counted(resources.cores, 'core')}, and"
        f" {memory / 2**30:.1f} GB of memory\n"
        f"longest step: {longest} ({steps[longest] / total:.0%} of the time)"
    )


def _duration(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return counted(round(seconds / size), unit)
    return counted(round(seconds), "second")


def _details(seen: "Preview") -> Iterator[str]:
    for run in seen.runs:
        n_events = sum(run.counts.values())
        contents = f"{n_events} trials, {run.dropped} dropped"
        if seen.movie_runs:
            contents = f"{run.trimmed} trimmed, {counted(n_events, 'scene')}"
        yield (
            f"{run.run}: {run.volumes} volumes of {run.repetition_time:g} s,"
            f" {run.excluded} excluded, {contents}"
        )
    if seen.efficiency:
        from simspace.stages.participant.efficiency import efficiency_in_words

        yield f"efficiency of the contrasts: {efficiency_in_words(seen.efficiency)}"
    if seen.counts:
        counts = (f"{name} ({n})" for name, n in seen.counts.items())
        yield f"conditions: {listing(counts, _CONDITIONS_NAMED)}"
    if seen.levels:
        levels = (f"{name} ({counted(n, 'run')})" for name, n in seen.levels.items())
        yield f"levels: {', '.join(levels)}"
    regions = [f"{name} ({size})" for name, size in seen.regions.items()]
    yield f"regions: {', '.join(regions) or 'the whole brain only'}"
