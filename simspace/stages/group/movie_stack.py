"""Everyone's matrices over a movie's scenes, or over the same stretches of its time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from simspace.io import archive
from simspace.io.movies import MovieRun
from simspace.methods.differences.lags import FEWEST_SCENES
from simspace.methods.isc.spaces import MOST_TESTED
from simspace.methods.parallel import Progress, in_parallel
from simspace.methods.similarity.sampling import evenly_spaced
from simspace.settings import Settings
from simspace.stages.group.audience import open_audience
from simspace.stages.group.stack import StackResult, stack_matrices
from simspace.stages.movie_spaces import (
    FEWEST_MOMENTS,
    Moments,
    noise_of,
    patterns_over,
    scenes_of,
    spaces_of,
    stretches_of,
)
from simspace.values import MomentNoise
from simspace.wording import counted, listing

_EUCLIDEAN = Settings(distance="euclidean")


def stack_movies(
    files: Sequence[str],
    folder: Path,
    settings: Settings,
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> tuple[StackResult, list[str]]:
    """The stack, and a file in `folder` of each participant's patterns for its conditions.

    Participants' own matrices cannot serve, as the stretches depend on everyone's runs.
    """
    audience = open_audience(files)
    notes = list(audience.notes)
    listed = {scene for own in audience.people for run in own.about.runs for scene in run.scenes}
    moments = [scenes_of(person.about.runs) for person in audience.people]
    people, shared = _with_most_in_common(moments)
    if len(shared) < FEWEST_MOMENTS or 2 * len(people) <= len(moments):
        if listed:
            notes.append("The events give no set of scenes that people share, so time was used.")
        moments = stretches_of(audience.clock)
        people, shared = _with_most_in_common(moments)
    elif unseen := listed.difference(*moments):
        notes.append(f"Left out, with no volume after trimming: {listing(sorted(unseen))}.")
    if others := [who for i, who in enumerate(audience.participants) if i not in people]:
        notes.append(f"STATIS leaves out {listing(others)}, with too little of the movie.")
    if n_lacked := len({name for i in people for name in moments[i]} - shared):
        parts = counted(n_lacked, "part")
        least = audience.participants[min(people, key=lambda i: len(moments[i]))]
        notes.append(
            f"STATIS leaves out {parts} of the movie for which someone has no volume; {least} has "
            "fewest."
        )

    def save_spaces(i: int) -> tuple[str, str, str]:
        own = {name: volumes for name, volumes in moments[i].items() if name in shared}
        means, movie = patterns_over(own, audience.people[i], n_threads=1), audience.people[i].about
        result = spaces_of(means, movie, settings, n_threads=1)
        euclidean = ""
        if result.spaces.over == "scenes" and len(shared) >= FEWEST_SCENES:
            spaces = spaces_of(means, movie, _EUCLIDEAN, n_threads=1).spaces
            euclidean = str(archive.save(folder / f"euclidean-{i}.npz", spaces))
        return (
            str(archive.save(folder / f"similarity-{i}.npz", result.spaces)),
            str(archive.save(folder / f"patterns-{i}.npz", result.patterns)),
            euclidean,
        )

    similarities, patterns, euclidean = zip(*in_parallel(save_spaces, people, n_threads, progress))
    stack = stack_matrices(similarities, settings, n_threads=n_threads).stack
    stacked = [audience.participants.index(who) for who in stack.participants]
    viewings = [
        (
            {name: moments[i][name] for name in stack.shared_conditions},
            audience.people[i].about.runs,
        )
        for i in stacked
    ]
    stack = replace(stack, moment_noise=moment_noise(viewings))
    if all(euclidean):
        stack = replace(
            stack,
            scene_distances=stack_matrices(euclidean, _EUCLIDEAN).stack.dissimilarities,
            scene_noise=np.divide(sum(noise_of(*own) for own in viewings), len(viewings)),
        )
    return StackResult(replace(stack, notes=(*notes, *stack.notes))), list(patterns)


def moment_noise(viewings: Sequence[tuple[Moments, Sequence[MovieRun]]]) -> MomentNoise:
    """From each participant's runs, and their volumes of the same moments."""
    moments, runs = viewings[0]
    names, firsts = list(moments), np.array([volumes[0] for volumes in moments.values()])
    places = np.argsort(firsts, kind="stable")[evenly_spaced(len(names), MOST_TESTED)]
    covariances = [
        noise_of({names[at]: own[names[at]] for at in places}, own_runs)
        for own, own_runs in viewings
    ]
    spacing = runs[0].repetition_time * np.ptp(firsts) / max(len(places) - 1, 1)
    return MomentNoise(places, float(spacing), np.array(covariances))


def _with_most_in_common(moments: Sequence[Moments]) -> tuple[list[int], set[str]]:
    """The people to compare, and the moments that they all have.

    Those who have least are left out while the rest would share under a third of the usual amount.
    """
    people = sorted(range(len(moments)), key=lambda i: -len(moments[i]))
    wanted = max(FEWEST_MOMENTS, float(np.median([len(own) for own in moments])) / 3)
    while True:
        shared = set.intersection(*(set(moments[i]) for i in people))
        if len(shared) >= wanted or len(people) == 1:
            return sorted(people), shared
        people.pop()
