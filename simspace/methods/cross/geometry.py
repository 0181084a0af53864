"""Whether two levels have the same distances between conditions, in whatever voxels.

Each level's distances come from runs that the other's do not use, so their noise is independent.
Everyone's conditions are relabelled alike: two unrelated geometries of a few conditions correlate
by chance, and would do so in everyone.
"""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.methods.cross.design import Crossing, repeated
from simspace.methods.cross.scores import GEOMETRY, Comparison, Key, Null, Scores
from simspace.methods.inference import log_relabellings
from simspace.methods.inference.shared_orders import shared_orders
from simspace.methods.inference.uneven_noise import agreement_spread, pooled_noise
from simspace.methods.maps.participant import RunPatterns, run_patterns, sphere_distances
from simspace.methods.maps.sweep import Sweep
from simspace.methods.parallel import Progress, batches, in_parallel
from simspace.methods.similarity.cells import Trials
from simspace.methods.similarity.distances import region_distances
from simspace.methods.similarity.sampling import evenly_spaced
from simspace.methods.statis.agreement import mean_rv
from simspace.methods.symmetric import from_pairs, pairs, unit

UNREPEATED = (
    "conditions do not repeat across enough runs, and distances within a run are biased by timing; "
    "give --distance correlation to test them anyway"
)
_FEWEST_CONDITIONS = 3
_ENTRIES_AT_ONCE = 1e7


class Geometry(Comparison):
    def __init__(
        self,
        patterns: NDArray,
        noise: NDArray | None,
        design: Crossing,
        levels: tuple[str, str],
        distance: str,
        n_permutations: int,
        seed: int,
        rng: np.random.Generator,
    ) -> None:
        self.patterns, self.noise, self.key = patterns, noise, Key(GEOMETRY, *levels)
        self.distance, sides, conditions = _plan(design, levels, distance)
        self.reason = UNREPEATED if distance == "auto" and self.distance != "crossnobis" else ""
        self.n_conditions = n = len(conditions)
        trials = Trials.all_of(design.conditions, design.runs, design.covariances)
        self.cells = [
            trials.only(rows[np.isin(design.conditions[rows], conditions)]).cells_for(self.distance)
            for rows in sides
        ]
        """The first level's and the second's, once or twice over."""
        n_draws = 0 if self.reason else n_permutations
        self.orders = shared_orders(np.random.default_rng(seed), n_draws, 2, n)
        self.own_shuffle = rng.permutation(len(self.orders))

    def in_regions(
        self, regions: Sequence[NDArray], n_threads: int | None, progress: Progress | None
    ) -> list[Scores]:
        n = self.n_conditions
        values = np.empty(len(regions))
        draws = np.empty((len(self.orders), len(regions)), np.float32)
        for part in batches(len(regions), _ENTRIES_AT_ONCE / n**2):
            shapes = np.stack(in_parallel(self._shapes, regions[part], n_threads, progress), axis=1)
            values[part] = _correlation(shapes)
            splits = from_pairs(shapes.astype(np.float32), n).reshape(-1, 2, shapes.shape[1], n, n)
            found = [mean_rv(split, self.orders, n_threads)[1:] for split in splits]
            draws[:, part] = np.mean(found, axis=0)
        # What unequal noise adds is each person's own, so it averages out in a group.
        draws += np.float32(np.sqrt(self._spread() ** 2 - 1)) * draws[self.own_shuffle]
        null = Null(draws, log_relabellings(n), is_shared=True)
        return [Scores(self.key, values, 0.0, n, () if self.reason else (null,), self.reason)]

    def in_spheres(self, sweep: Sweep) -> list[Scores]:
        if self.reason:
            return [Scores(self.key, np.zeros(0), reason=self.reason)]
        sources = [
            RunPatterns(
                read=partial(run_patterns(self.patterns, cells, self.distance).take, axis=0),
                pooling=cells.pooling,
                distance=self.distance,
            )
            for cells in self.cells
        ]

        def work(members: NDArray) -> NDArray:
            matrices = np.array([sphere_distances(source, members) for source in sources])
            return _correlation(_standardised(matrices))

        per_voxel = max(source.per_voxel for source in sources)
        values = sweep(work, per_voxel, per_sphere=len(sources) * self.n_conditions**2)
        return [Scores(self.key, values, 0.0, self.n_conditions)]

    def _shapes(self, columns: NDArray) -> NDArray:
        matrices = [
            region_distances(self.patterns, columns, cells, self.distance, self.noise)
            for cells in self.cells
        ]
        return _standardised(np.array(matrices))

    def _spread(self) -> float:
        if self.distance != "crossnobis":
            return 1.0
        sample = self.patterns[:, evenly_spaced(self.patterns.shape[1])]
        noise = [cells.pooling.noise(cells.means(sample)) for cells in self.cells]
        return agreement_spread(pooled_noise(np.array(noise)))


def _standardised(matrices: NDArray) -> NDArray:
    """The entries, centred and of unit length; NaN where they are all the same."""
    entries = pairs(matrices)
    varies = np.ptp(entries, axis=-1, keepdims=True) > 0
    return np.where(varies, unit(entries - entries.mean(axis=-1, keepdims=True)), np.nan)


def _correlation(shapes: NDArray) -> NDArray:
    return np.vecdot(shapes[::2], shapes[1::2]).mean(axis=0)


def _plan(
    design: Crossing, levels: tuple[str, str], wanted: str
) -> tuple[str, list[NDArray], NDArray]:
    """The distance, the rows of each matrix, and the conditions that all the matrices have."""

    def best(distance: str) -> tuple[str, list[NDArray], NDArray]:
        options = [
            (distance, sides, _conditions(design, sides, distance))
            for sides in _divisions(design, levels)
        ]
        return max(options, key=lambda option: len(option[2]))

    plan = best("crossnobis" if wanted == "auto" else wanted)
    if wanted == "auto":
        plain = best("correlation")
        if len(plan[2]) < max(_FEWEST_CONDITIONS, len(plain[2]) / 2):
            plan = plain
    if len(plan[2]) < _FEWEST_CONDITIONS:
        runs = "two runs" if wanted == "crossnobis" else "a run"
        raise DataError(f"it needs three conditions that each level has in {runs} of its own")
    return plan


def _divisions(design: Crossing, levels: tuple[str, str]) -> list[list[NDArray]]:
    """Ways to give the two levels different runs. Shared ones are halved, and used both ways."""
    first, second = (design.levels == level for level in levels)
    shared = np.intersect1d(design.runs[first], design.runs[second])

    def apart(of_first: NDArray) -> list[NDArray]:
        of_second = np.setdiff1d(shared, of_first)
        return [
            np.flatnonzero(first & ~np.isin(design.runs, of_second)),
            np.flatnonzero(second & ~np.isin(design.runs, of_first)),
        ]

    halves = (shared[::2], shared[: len(shared) // 2]) if len(shared) > 1 else ()
    both_ways = [apart(half) + apart(np.setdiff1d(shared, half)) for half in halves]
    return [*both_ways, apart(shared), apart(shared[:0])]


def _conditions(design: Crossing, sides: list[NDArray], distance: str) -> NDArray:
    def usable(rows: NDArray) -> NDArray:
        conditions = design.conditions[rows]
        return repeated(conditions, design.runs[rows]) if distance == "crossnobis" else conditions

    return reduce(np.intersect1d, map(usable, sides))
