"""How much memory a job needs. `python -m benchmarks.estimates` checks it against real peaks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simspace.io import archive
from simspace.lazy_matrices import PIECE_BYTES, is_large
from simspace.limits import MAX_ACROSS_VALUES
from simspace.settings import Settings
from simspace.values import Similarities

if TYPE_CHECKING:
    from simspace.stages.workload import Workload

_PROCESS_BYTES = 340_000_000
"""Python with its libraries and compiled code."""
_REPORT_BYTES = 90_000_000
_GROUP_REPORT_BYTES = 150_000_000
"""For each process that draws."""
_THREAD_BYTES = 40_000_000
"""The blocks of volumes or of voxels that a thread has in hand."""
_SINGLE, _DOUBLE = 4, 8
_FURTHER_SUMS = 16
"""The values that a pass keeps for each voxel, beside its products."""
_BYTES_PER_LABEL = 30
"""Of each trial under each permutation: its class, its share of the score, and its class's sum."""
_BYTES_PER_CENTRE = 24
_BYTES_PER_ACROSS_VALUE = 16
"""Across people, each thread holds about four copies of everyone's data in one region."""
_BYTES_PER_ROW = 300
"""In the tables that have a row for each participant, region and condition."""
_COPIES_OF_A_STACK = 6
_COPIES_OF_A_REGION = 8
_LANE_BYTES = 2**27
"""The most that the test of agreement holds of the matrices."""


@dataclass(frozen=True)
class Need:
    """Bytes, for a job and for each of its threads."""

    base: int
    per_thread: int
    most_threads: int = 2**16
    """More than this would have nothing of their own to hold."""

    def on(self, n_threads: int) -> int:
        return self.base + self.per_thread * min(n_threads, self.most_threads)


@dataclass(frozen=True)
class GroupSize:
    n_participants: int = 0
    n_regions: int = 0
    n_conditions: int = 0
    has_sessions: bool = False
    n_centres: int = 0
    n_pattern_values: int = 0
    """These two are totals over the participants."""
    plain_bytes: int = 0
    """Of users' own matrices, which are read whole."""

    @classmethod
    def expected(cls, people: Sequence["Workload"], settings: Settings) -> "GroupSize":
        """Before anyone has been computed."""
        n_values = sum(own.n_patterns * own.n_voxels for own in people)
        has_maps = settings.searchlight or settings.movie
        return cls(
            n_participants=len(people),
            n_regions=1 + max(len(own.region_sizes) for own in people),
            n_conditions=max(len(own.conditions) for own in people),
            has_sessions=any(own.n_sessions > 1 for own in people),
            n_centres=sum(own.n_voxels for own in people) if has_maps else 0,
            n_pattern_values=MAX_ACROSS_VALUES if settings.movie else n_values,
        )

    @classmethod
    def of_files(cls, inputs: dict[str, Any]) -> "GroupSize":
        """From the files of the group's graph."""
        by_centre = [(path, "locations") for path in inputs.get("searchlight_files", [])]
        by_centre += [(path, "series") for path in inputs.get("series_files", [])]
        patterns = [*inputs.get("trial_patterns_files", []), *inputs.get("series_files", [])]
        size = cls(
            n_centres=sum(archive.StoredRows(*stored).shape[0] for stored in by_centre),
            n_pattern_values=sum(map(_bytes_of_numbers, patterns)) // 2,  # or fewer
        )
        paths = inputs.get("similarity_files", [])
        if not paths or not all(archive.holds(path, Similarities) for path in paths):
            return replace(size, plain_bytes=sum(map(_bytes_of_numbers, paths)))
        n_regions, n_conditions, _ = archive.StoredRows(paths[0], "matrices").shape
        return replace(
            size,
            n_participants=len(paths),
            n_regions=n_regions,
            n_conditions=n_conditions,
            has_sessions=archive.StoredRows(paths[0], "session_matrices").shape[0] > 0,
        )


def participant_need(work: "Workload", settings: Settings) -> Need:
    """That of the hungriest step. All but the report hold the patterns."""
    row, reading = _SINGLE * work.n_voxels, work.reading
    per_run = _THREAD_BYTES + row * (reading.sums_per_voxel + _FURTHER_SUMS)
    if settings.movie:
        series = np.float16().nbytes * work.n_voxels * reading.n_volumes
        return Need(_PROCESS_BYTES + series, per_run, reading.n_runs)
    held = row * (work.n_patterns + work.n_noise)
    steps = [
        Need(2 * held, per_run, reading.n_runs or 1),
        _similarity_need(work, held),
        _classification_need(work, settings, held),
        Need(_REPORT_BYTES, 0),
    ]
    if settings.searchlight or settings.cross_column:
        steps.append(Need(4 * held, _THREAD_BYTES + 6 * _DOUBLE * work.n_classified**2))
    return _most(steps)


def _similarity_need(work: "Workload", held: int) -> Need:
    matrix = _DOUBLE * len(work.conditions) ** 2
    means = 2 * _SINGLE * work.n_voxels * len(work.conditions)
    subset = held * work.n_entering // work.n_patterns if work.n_entering < work.n_patterns else 0
    in_memory = 2 * min(PIECE_BYTES, matrix * (1 + len(work.region_sizes)))
    return Need(held + subset + means + in_memory + 6 * matrix, 2 * _THREAD_BYTES + 6 * matrix)


def _classification_need(work: "Workload", settings: Settings, held: int) -> Need:
    """All the voxels together are the largest region, and only one thread has that."""
    n = work.n_classified

    def in_region(n_voxels: int) -> int:
        eigenvectors = 0 if work.n_noise else 4 * _DOUBLE * min(n, n_voxels) ** 2
        copies = 2 * _SINGLE * n_voxels * (n + work.n_noise)
        return copies + max(eigenvectors, 4 * _SINGLE * n**2)

    labels = _BYTES_PER_LABEL * (1 + settings.n_permutations) * n
    usual = in_region(max(work.region_sizes, default=0))
    damped = held if work.n_noise else 0
    return Need(held + damped + labels // 2 + in_region(work.n_voxels) - usual, usual + labels)


def group_need(size: GroupSize, settings: Settings) -> Need:
    shape = (size.n_participants, size.n_regions, size.n_conditions, size.n_conditions)
    region = _DOUBLE * size.n_participants * size.n_conditions**2
    stack = region * size.n_regions
    compares_people = settings.group_column or settings.covariate
    has_models = settings.model or settings.model_column
    is_whole = compares_people or has_models or settings.unlabelled or size.has_sessions
    held, while_stacking = _COPIES_OF_A_STACK * stack, 0
    if is_large(shape, np.float64) and not is_whole and settings.statis != "patterns":
        held = 0
        if not is_large(shape[1:], np.float32):  # such files are read whole
            while_stacking = min(2 * stack, 2 * PIECE_BYTES * size.n_participants)
    rows = _BYTES_PER_ROW * size.n_participants * size.n_regions * size.n_conditions
    always = held + 4 * size.plain_bytes + _BYTES_PER_CENTRE * size.n_centres
    across = 0
    if settings.across_participants:
        across = _BYTES_PER_ACROSS_VALUE * min(size.n_pattern_values, MAX_ACROSS_VALUES)
    steps = [
        Need(always + while_stacking + 3 * min(stack, PIECE_BYTES), 0),
        Need(always + min(stack, _LANE_BYTES + 2 * PIECE_BYTES), _THREAD_BYTES),
        Need(always + rows // 4, _COPIES_OF_A_REGION * region),
        Need(always, across),
        Need(always + rows, _GROUP_REPORT_BYTES),
    ]
    return _most(steps)


def _most(steps: Sequence[Need]) -> Need:
    """Exact on one thread, and enough on more."""
    per_thread = max(step.per_thread for step in steps)
    return Need(_PROCESS_BYTES + max(step.on(1) for step in steps) - per_thread, per_thread)


def _bytes_of_numbers(path: str) -> int:
    size = Path(path).stat().st_size
    if path.endswith((".npz", ".npy", ".mat")):
        return size
    return size // 2  # text takes at least twice the room of the numbers in it
