"""A movie's scenes, or stretches of its time, as the conditions of a similarity space."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from simspace.io.movies import MovieRun, MovieSeries, StoredMovie
from simspace.limits import MAX_CONDITIONS
from simspace.methods.differences.lags import noise_covariances
from simspace.methods.parallel import batches, in_parallel
from simspace.settings import Settings
from simspace.stages.movie_clock import MISSING, Clock, common_clock
from simspace.stages.participant.movie_runs import clock_time
from simspace.stages.participant.similarity import SimilarityResult, similarity_spaces
from simspace.values import TrialPatterns

Moments = dict[str, NDArray]
"""By name, the places among one participant's volumes of a scene or a stretch."""
MOST_STRETCHES = 96
FEWEST_MOMENTS = 3
_SHORTEST_STRETCH = 6.0
"""Seconds. The response changes little within it."""
_VALUES_AT_ONCE = 1e6


def scenes_of(runs: Sequence[MovieRun]) -> Moments:
    """Those that have a usable volume; or none, if they are too few or too many for a matrix."""
    volumes: dict[str, list[int]] = defaultdict(list)
    first = 0
    for run in runs:
        for scene, (start, end) in zip(run.scenes, run.spans):
            inside = np.flatnonzero(run.kept & (run.times >= start) & (run.times < end))
            volumes[scene] += (first + inside).tolist()
        first += len(run.times)
    scenes = {scene: np.unique(own) for scene, own in volumes.items() if own}
    return scenes if FEWEST_MOMENTS <= len(scenes) <= MAX_CONDITIONS else {}


def stretches_of(clock: Clock) -> list[Moments]:
    """Each participant's share of equal stretches, named after their run and their start."""
    n_times = len(clock.times)
    shortest = min(round(_SHORTEST_STRETCH / clock.repetition_time), n_times // FEWEST_MOMENTS)
    size = max(shortest, math.ceil(n_times / MOST_STRETCHES))
    in_every_name = set.intersection(*(set(name.split("_")) for name in clock.runs))
    people: list[Moments] = [{} for _ in clock.participants]
    for name, run in zip(clock.runs, np.split(np.arange(n_times), np.cumsum(clock.lengths)[:-1])):
        parts = [part for part in name.split("_") if part not in in_every_name]
        for stretch in np.array_split(run, max(1, len(run) // size)):
            label = " ".join([*parts, clock_time(clock.times[stretch[0]])])
            for moments, volumes in zip(people, clock.volumes[:, stretch]):
                if (volumes != MISSING).any():
                    moments[label] = volumes[volumes != MISSING]
    return people


def runs_of_stretches(names: Sequence[str]) -> NDArray:
    return np.array([name.rpartition(" ")[0] for name in names])


def moments_of(participant: str, runs: Sequence[MovieRun]) -> Moments:
    """One participant's scenes, or else stretches of their own runs."""
    return scenes_of(runs) or stretches_of(common_clock({participant: runs}))[0]


def noise_of(moments: Moments, runs: Sequence[MovieRun]) -> NDArray:
    """Kinds of noise x moments x moments. Runs have independent noise."""
    ends = np.cumsum([len(run.times) for run in runs])
    by_run = zip(np.split(_averaging(moments, runs), ends[:-1], axis=1), runs)
    return np.sum(
        [noise_covariances(own, run.times, run.kept, run.nuisance) for own, run in by_run], axis=0
    )


def _averaging(moments: Moments, runs: Sequence[MovieRun]) -> NDArray:
    """Moments x volumes."""
    weights = np.zeros((len(moments), sum(len(run.times) for run in runs)), np.float32)
    for row, volumes in zip(weights, moments.values()):
        row[volumes] = 1 / len(volumes)
    return weights


def patterns_over(moments: Moments, stored: StoredMovie, n_threads: int | None) -> TrialPatterns:
    """A moment's pattern is the mean of its volumes."""
    movie = stored.about
    weights = _averaging(moments, movie.runs)
    n_voxels, n_volumes = len(movie.voxels.locations), weights.shape[1]
    used = weights.any(axis=0)

    def means(part: slice) -> NDArray:
        rows = stored.rows(np.arange(part.start, part.stop)).compress(used, axis=1)
        return weights[:, used] @ rows.astype(np.float32).T

    pieces = batches(n_voxels, _VALUES_AT_ONCE / n_volumes)
    return TrialPatterns(
        participant=movie.participant,
        voxels=movie.voxels,
        patterns=np.hstack(in_parallel(means, pieces, n_threads)),
        conditions=np.array(list(moments)),
        runs=np.zeros(len(moments), int),
        sessions=("",),
        descriptions=movie.descriptions if _are_scenes(moments, movie.runs) else {},
        notes=movie.notes,
        design=movie.design,
    )


def spaces_of(
    patterns: TrialPatterns, movie: MovieSeries, settings: Settings, n_threads: int | None
) -> SimilarityResult:
    described = set(patterns.descriptions)
    own_settings = Settings(
        distance="correlation" if settings.distance == "auto" else settings.distance,
        class_column=settings.class_column,
        model_column=[name for name in settings.model_column if name in described],
    )
    result = similarity_spaces(patterns, movie.regions, own_settings, n_threads)
    over = "scenes" if _are_scenes(patterns.conditions, movie.runs) else "time"
    return replace(result, spaces=replace(result.spaces, over=over))


def _are_scenes(names: Iterable[str], runs: Sequence[MovieRun]) -> bool:
    return set(names) <= {scene for run in runs for scene in run.scenes}
