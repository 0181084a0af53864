"""Inter-subject correlation in every voxel, region and sphere, reading a few voxels at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from simspace.methods.averages import mean_over
from simspace.methods.inference import Significance
from simspace.methods.isc.over_time import leave_one_out
from simspace.methods.isc.patterns import PatternSums
from simspace.methods.isc.shifts import Shifts
from simspace.methods.maps.spheres import Spheres, members_of
from simspace.methods.parallel import Progress, batches, in_parallel

_VALUES_AT_ONCE = 3e6
_MOST_VOXELS_AT_ONCE = 256
_SUMS_AT_ONCE = 4e6
"""Of each kind, for one batch of spheres."""


@dataclass(frozen=True)
class RegionalIsc:
    """Inter-subject correlation in regions or spheres.

    Attributes
    ----------
    values : ndarray of shape (n_participants, n_regions)
        Each person's correlation over time with the others' mean, averaged over voxels.
    pattern_values : ndarray of shape (n_participants, n_regions)
        Their correlation over the voxels that everyone has, averaged over time.
    test : Significance
        Of the first against circular shifts, corrected across the regions.
    pattern_test : Significance
        The same of the second.
    """

    values: NDArray
    pattern_values: NDArray
    test: Significance
    pattern_test: Significance


@dataclass(frozen=True)
class Source:
    """Series that are z-scored within runs."""

    read: Callable[[NDArray], NDArray]
    """Gives a new array of people x time x these columns, in single precision."""
    kept: NDArray
    """People x time."""
    is_complete: NDArray
    """For each column: whether everyone has it."""

    def pieces(self, columns: NDArray) -> list[NDArray]:
        size = min(_VALUES_AT_ONCE / self.kept.size, _MOST_VOXELS_AT_ONCE)
        return [columns[part] for part in batches(len(columns), size)]


def _in_memory(shape: tuple[int, int]) -> NDArray:
    return np.empty(shape, np.float32)


class IscStudy:
    """Measures every voxel once. Regions and spheres then add up their voxels' nulls.

    `allocate` makes room for voxels x draws, which may be on disk.
    """

    def __init__(
        self,
        source: Source,
        shifts: Shifts,
        n_threads: int | None = None,
        progress: Progress | None = None,
        allocate: Callable[[tuple[int, int]], NDArray] = _in_memory,
    ) -> None:
        self._source, self._shifts, self._allocate = source, shifts, allocate
        self._n_threads, self._progress = n_threads, progress
        n_voxels = len(source.is_complete)
        self.values = np.empty((len(source.kept), n_voxels))
        """People x voxels."""
        self._draws = allocate((n_voxels, shifts.n_draws))
        in_parallel(self._measure, source.pieces(np.arange(n_voxels)), n_threads, progress)

    def test(self) -> Significance:
        """Of every voxel."""
        return self._shifts.test(self._draws, self.values)

    def in_regions(self, regions: Sequence[NDArray]) -> RegionalIsc:
        """Each region is given by its columns."""
        alone = [np.array([index]) for index in range(len(regions))]
        return self._in_sets(regions.__getitem__, alone)

    def in_spheres(self, spheres: Spheres) -> RegionalIsc:
        members = partial(members_of, spheres)
        most = max(1, int(_SUMS_AT_ONCE / self._source.kept.size))
        return self._in_sets(members, _neighbourhoods(members, len(spheres), most))

    def _measure(self, columns: NDArray) -> None:
        series = self._source.read(columns)
        self.values[:, columns] = leave_one_out(series)
        if self._shifts.n_draws:
            self._draws[columns] = self._shifts.draws(_filled(series))

    def _in_sets(self, members: Callable[[int], NDArray], groups: list[NDArray]) -> RegionalIsc:
        n_sets = sum(map(len, groups))
        values, patterns = np.empty((2, len(self.values), n_sets))
        draws, pattern_draws = (self._allocate((n_sets, self._shifts.n_draws)) for _ in range(2))

        def measure(group: NDArray) -> None:
            sets = [members(index) for index in group.tolist()]
            for index, columns in zip(group, sets):
                values[:, index] = mean_over(self.values[:, columns].T)
            patterns[:, group], draws[group], pattern_draws[group] = self._summed(sets)

        in_parallel(measure, groups, self._n_threads, self._progress)
        return RegionalIsc(
            values=values,
            pattern_values=patterns,
            test=self._shifts.test(draws, values),
            pattern_test=self._shifts.test(pattern_draws, patterns),
        )

    def _summed(self, sets: list[NDArray]) -> tuple[NDArray, NDArray, NDArray]:
        """The sets' pattern correlations, and their draws over time and of patterns."""
        sums = PatternSums(self._source.kept, len(sets))
        draws, pattern_draws = np.zeros((2, len(sets), self._shifts.n_draws))
        union = np.unique(np.concatenate(sets))
        membership = np.zeros((len(union), len(sets)), np.float32)
        for column, own in zip(membership.T, sets):
            column[np.searchsorted(union, own)] = 1
        for piece in self._source.pieces(np.arange(len(union))):
            columns, inside = union[piece], membership[piece]
            complete = np.where(self._source.is_complete[columns, None], inside, 0)
            sums.add(_filled(self._source.read(columns)), complete)
            draws += inside.T @ self._draws[columns]
            pattern_draws += complete.T @ self._draws[columns]
        # What people share in a set's mean series is no pattern.
        pattern_draws -= self._shifts.draws(sums.own) / sums.sizes.clip(1)[:, None]
        return sums.correlations(), draws, pattern_draws


def _filled(series: NDArray) -> NDArray:
    """In place, with each run's mean where a value is missing."""
    np.copyto(series, 0, where=np.isnan(series))
    return series


def _neighbourhoods(members: Callable[[int], NDArray], n_centres: int, most: int) -> list[NDArray]:
    """The centres in compact groups, whose spheres share most of their voxels."""
    is_free, groups = np.ones(n_centres, bool), []
    for seed in range(n_centres):
        if is_free[seed]:
            near = np.concatenate([members(centre) for centre in members(seed)[:most].tolist()])
            group = np.union1d(seed, near[is_free[near]])[:most]
            is_free[group] = False
            groups.append(group)
    return groups
